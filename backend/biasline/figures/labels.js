// Places point labels so that none covers another label or a point. For the dashboard and reports.
window.Biasline ??= {};
(() => {
  const SIZE = 11;
  const HEIGHT = 13;
  const DIRECTIONS = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];
  const GAPS = [8, 18, 30, 44];
  const ruler = document.createElement("canvas").getContext("2d");

  const overlap = (a, b) =>
    Math.abs(a.x - b.x) * 2 < a.width + b.width && Math.abs(a.y - b.y) * 2 < a.height + b.height;

  Biasline.escape = (text) =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  // Returns traces for the `meta.labels` ([word, x, y, bold]) of the figure's traces. Earlier
  // labels choose first; one that fits nowhere is left to the hover text.
  Biasline.labelTraces = ({ data, layout }, size) => {
    const labelled = data.filter((trace) => trace.meta?.labels);
    if (!labelled.length) return [];
    const width = size.width - layout.margin.l - layout.margin.r;
    const height = size.height - layout.margin.t - layout.margin.b;
    const [[x0, x1], [y0, y1]] = [layout.xaxis.range, layout.yaxis.range];
    const toPixels = (x, y) => ({ x: ((x - x0) / (x1 - x0)) * width, y: ((y1 - y) / (y1 - y0)) * height });
    const toData = ({ x, y }) => [x0 + (x / width) * (x1 - x0), y1 - (y / height) * (y1 - y0)];
    const inside = (box) =>
      box.x * 2 >= box.width && box.y * 2 >= box.height &&
      box.x + box.width / 2 <= width && box.y + box.height / 2 <= height;
    const taken = labelled.flatMap((trace) =>
      trace.x.map((x, i) => ({ ...toPixels(x, trace.y[i]), width: 9, height: 9 })),
    );
    // Whiskers come as level or upright segments, each ended by a null.
    const segments = data.filter((trace) => trace.name === "intervals");
    const whiskers = { x: segments.flatMap(({ x }) => x), y: segments.flatMap(({ y }) => y) };
    for (let i = 0; i < whiskers.x.length; i += 3) {
      const [a, b] = [i, i + 1].map((end) => toPixels(whiskers.x[end], whiskers.y[end]));
      const [width, height] = [Math.abs(a.x - b.x) + 2, Math.abs(a.y - b.y) + 2];
      taken.push({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, width, height });
    }
    const quiet = { type: "scatter", hoverinfo: "skip", showlegend: false };
    const leaders = { ...quiet, mode: "lines", x: [], y: [], line: { color: "#8a909b", width: 0.6 } };
    const texts = { ...quiet, mode: "text", x: [], y: [], text: [], textfont: { size: SIZE } };

    for (const [word, x, y, bold] of labelled.flatMap((trace) => trace.meta.labels)) {
      const point = toPixels(x, y);
      if (!inside({ ...point, width: 0, height: 0 })) continue;
      ruler.font = `${bold ? "bold " : ""}${SIZE}px ${layout.font.family}`;
      const shape = { width: ruler.measureText(word).width + 4, height: HEIGHT };
      const options = GAPS.flatMap((gap) =>
        DIRECTIONS.map(([dx, dy]) => {
          const reach = dx && dy ? gap * 0.7 : gap;
          const edge = { x: point.x + dx * reach, y: point.y + dy * reach };
          return { ...shape, gap, edge, x: edge.x + (dx * shape.width) / 2, y: edge.y + (dy * HEIGHT) / 2 };
        }),
      );
      const box = options.find((option) => inside(option) && !taken.some((t) => overlap(option, t)));
      if (!box) continue;
      taken.push(box);
      const [textX, textY] = toData(box);
      texts.x.push(textX);
      texts.y.push(textY);
      texts.text.push(bold ? `<b>${Biasline.escape(word)}</b>` : Biasline.escape(word));
      if (box.gap > GAPS[0]) {
        const [edgeX, edgeY] = toData(box.edge);
        leaders.x.push(x, edgeX, null);
        leaders.y.push(y, edgeY, null);
      }
    }
    return [leaders, texts];
  };
})();
