// Saves a card as SVG, PNG or CSV. Pictures are light, and are set for the page of a paper.
(() => {
  const { actions, element } = Biasline;
  // At these widths a chart's type is 7 to 8 pt, and a PNG has over 400 dots an inch.
  const SIZES = { column: { width: 370, inches: 3.3, scale: 5 }, wide: { width: 770, inches: 6.9, scale: 4 } };
  const FONT = "Helvetica, Arial, sans-serif"; // a picture cannot load the page's typeface
  const MARGIN = 4;
  const ruler = element("canvas").getContext("2d");

  // Text that a spreadsheet would run as a formula gets an apostrophe; numbers stay numbers.
  function cell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function csv(chart, scene, stamp, about) {
    const rows = scene.rows.map((row) => [...chart.columns.map((_, index) => row[index]), stamp, about]);
    const lines = [[...chart.columns, "source", "about"], ...rows].map((row) => row.map(cell).join(","));
    return new Blob([lines.join("\r\n"), "\r\n"], { type: "text/csv;charset=utf-8" });
  }

  // SVG for a text that starts at `top`, and where it ends.
  function paragraph(text, top, width, size, weight, colour) {
    ruler.font = `${weight} ${size}px ${FONT}`;
    const lines = Biasline.charts.wrap(text, width - 2 * MARGIN, (line) => ruler.measureText(line).width);
    const spans = lines.map((line, n) => `<tspan x="${MARGIN}" y="${top + size * (1 + 1.25 * n)}">${Biasline.escape(line)} </tspan>`);
    const style = `font-family="${FONT}" font-size="${size}" font-weight="${weight}" fill="${colour}"`;
    return [`<text ${style}>${spans.join("")}</text>`, Math.ceil(top + 1.25 * size * lines.length)];
  }

  // The chart, with its title above it and its caption below.
  async function picture(figure, tall, { width, inches }, title, caption) {
    const usual = width < Biasline.charts.NARROW && tall <= 400 ? Math.min(tall, 280) : tall;
    const size = { width, height: Biasline.charts.heightOf(figure, figure.data, width, usual) };
    figure.layout.font.family = FONT;
    const url = await Plotly.toImage(Biasline.charts.fit(figure, size), { format: "svg", ...size });
    const [heading, top] = paragraph(title, MARGIN, width, 13, "bold", "#22252b");
    const [footing, bottom] = paragraph(caption, top + size.height, width, 9.5, "normal", "#50565f");
    const height = bottom + MARGIN;
    const frame = `width="${inches}in" height="${((inches * height) / width).toFixed(3)}in" viewBox="0 0 ${width} ${height}"`;
    const chart = decodeURIComponent(url.slice(url.indexOf(",") + 1));
    const paper = `<rect width="${width}" height="${height}" fill="#fff"/>`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${frame}>${paper}${heading}<g transform="translate(0 ${top})">${chart}</g>${footing}</svg>`;
    return { blob: new Blob([svg], { type: "image/svg+xml" }), width, height };
  }

  async function png({ blob, width, height }, scale) {
    const image = element("img", { src: URL.createObjectURL(blob) });
    await image.decode();
    const canvas = new OffscreenCanvas(scale * width, scale * height);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob();
  }

  // `kind` is like csv, svg or "png wide".
  actions.download = async (kind, button) => {
    const [format, wide] = kind.split(" ");
    const card = button.closest("[data-card]");
    const key = card.dataset.card;
    const { content, stop } = Biasline.study();
    const [chart, caption] = [content.charts[key], content.captions[key]];
    const scene = Biasline.cards.sceneAt(chart, stop?.step);
    const title = Biasline.cards.titleOf(card, chart).replace("the chosen checkpoint", stop?.name);
    const stamp = (dated) => caption.start + (dated && caption.dated ? `; ${stop.name}` : "") + caption.end;
    const caution = content.caution || (chart.scenes && stop.withinChance ? "The probe is within chance at this checkpoint, so embedding biases may be noise." : "");
    const about = [scene.note, caution].filter(Boolean).join(" ");
    let blob;
    if (format === "csv") {
      blob = csv(chart, scene, stamp(!chart.columns.includes("step")), `${title}. ${about}`.trim()); // its rows may be of several steps
    } else {
      const size = SIZES[wide ?? "column"];
      const drawn = await picture(Biasline.cards.figureOf(key, chart, scene), chart.height ?? Number(card.dataset.height), size, title, `${about} Source: ${stamp(true)}.`);
      blob = format === "svg" ? drawn.blob : await png(drawn, size.scale);
    }
    const axis = content.choices.axis?.data.find(({ value }) => value === content.axis)?.label;
    const parts = [content.name, axis, content.page, content.choices.word?.value, key, caption.runs, caption.dated && `step ${stop.step}`, wide];
    const name = parts.filter(Boolean).join(" ").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
    const link = element("a", { href: URL.createObjectURL(blob), download: `${name}.${format}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };
})();
