// Puts figures on the page. It calls Plotly itself, since a change through Dash takes 100 ms more.
(() => {
  const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: "autosize", showTips: false, showAxisRangeEntryBoxes: false };
  const NARROW = 560;
  const LETTER = 6.4; // about the width of one in an axis's title
  const plots = new Set();

  // Labels are measured as they are placed, so the typeface has to be there first.
  const library = window.Plotly ?? new Promise((resolve) => document.getElementById("plotly").addEventListener("load", resolve));
  const ready = Promise.allSettled([library, document.fonts.load("12px Inter")]);

  // The lines of a text, none longer than `most` by the `length` of it.
  function wrap(text, most, length = (line) => line.length) {
    const lines = [];
    for (const word of text.split(" ").filter(Boolean)) {
      if (lines.length && length(`${lines.at(-1)} ${word}`) <= most) lines.push(`${lines.pop()} ${word}`);
      else lines.push(word);
    }
    return lines;
  }

  // The height that a chart wants. In a narrow place its legend takes several rows.
  function heightOf({ layout, narrow }, traces, width, usual) {
    if (width >= NARROW) return usual;
    const names = traces.filter((trace) => layout.showlegend !== false && trace.name && trace.showlegend !== false);
    const entries = names.map(({ name }) => "-".repeat(name.length + 7)).join(" ");
    return (narrow.height ?? usual) + 19 * Math.max(0, wrap(entries, (width - 70) / LETTER).length - 1);
  }

  // On a short axis with ticks of our own, a label gives way to the one before it.
  function thinTicks(axis, pixels) {
    const [from, to] = axis.range;
    let edge = -Infinity;
    axis.ticktext = axis.ticktext.map((label, index) => {
      const [middle, half] = [(pixels * (axis.tickvals[index] - from)) / (to - from), (LETTER * label.length) / 2 + 2];
      if (middle - half < edge) return "";
      edge = middle + half;
      return label;
    });
  }

  // Makes a figure fit a size: its layout for narrow places, its axes' ticks and titles, and its labels.
  function fit(figure, size) {
    const { layout } = figure;
    for (const [key, change] of Object.entries((size.width < NARROW && figure.narrow) || {})) {
      layout[key] = change.constructor === Object ? { ...layout[key], ...change } : change;
    }
    for (const [name, axis] of Object.entries(layout).filter(([name, axis]) => /^[xy]axis/.test(name) && axis.title)) {
      const [from, to] = axis.domain ?? [0, 1];
      const room = ((name[0] === "x" ? size.width - 60 : size.height - 70) * (to - from)) / LETTER;
      const isMap = figure.data.some((trace) => trace.type === "heatmap"); // its names and its scale take room
      if (axis.tickangle === 0 && axis.ticktext && axis.range) thinTicks(axis, (size.width - (isMap ? 180 : 80)) * (to - from));
      const parts = axis.title.text.length > room ? axis.title.text.split(/ (?=\()/) : [axis.title.text];
      axis.title.text = parts.flatMap((part) => wrap(part, Math.min(room, part.length / Math.ceil(part.length / room) + 6))).join("<br>");
    }
    figure.data.push(...Biasline.labelTraces(figure, size));
    return { data: figure.data, layout: { ...layout, ...size } };
  }

  // The cursor lies over the chart, because Plotly redraws everything to move a shape.
  function placeCursor(plot) {
    const [cursor, area] = [plot.parentNode.querySelector(".cursor"), plot.querySelector("[data-subplot=xy]")];
    if (!cursor) return;
    const [from, to] = plot.layout?.xaxis.range ?? [];
    const share = (Number.parseFloat(cursor.dataset.x) - from) / (to - from);
    cursor.hidden = !(area && share >= 0 && share <= 1);
    if (cursor.hidden) return;
    const [x, y, width, height] = ["x", "y", "width", "height"].map((name) => Number(area.getAttribute(name)));
    Object.assign(cursor.style, { translate: `${x + share * width}px ${y}px`, height: `${height}px` });
  }

  function moveCursor(plot, x) {
    plot.parentNode.querySelector(".cursor").dataset.x = x ?? "";
    placeCursor(plot);
  }

  // `listeners` are by the names of Plotly's events, and are given only what a person does.
  function draw(plot, figure, size, listeners = {}) {
    const { data, layout } = fit(figure, size);
    // At another width it starts afresh, or the legend would keep its old place.
    const isNew = plot.layout?.width !== size.width;
    Plotly[isNew ? "newPlot" : "react"](plot, data, layout, CONFIG);
    if (!isNew) return;
    plots.add(plot);
    plot.on("plotly_afterplot", () => placeCursor(plot));
    for (const [name, listener] of Object.entries(listeners)) plot.on(`plotly_${name}`, listener);
  }

  function forget() {
    for (const plot of plots) Plotly.purge(plot);
    plots.clear();
  }

  Biasline.charts = { NARROW, ready, wrap, heightOf, fit, draw, moveCursor, forget };
})();
