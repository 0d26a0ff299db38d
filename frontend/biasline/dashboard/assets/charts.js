// Puts figures on the page. It calls Plotly itself, since a change through Dash takes 100 ms more.
(() => {
  const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: "autosize", showTips: false, showAxisRangeEntryBoxes: false };
  const plots = new Set();

  if (!window.Plotly) document.getElementById("plotly").addEventListener("load", () => Biasline.redraw?.()); // it can load before study.js

  // The cursor lies over the chart, because Plotly redraws everything to move a shape.
  function placeCursor(plot) {
    const cursor = plot.parentNode.querySelector(".cursor");
    if (!cursor) return;
    const { xaxis, _size: area } = plot._fullLayout ?? {};
    const x = xaxis && cursor.dataset.x ? xaxis.d2p(Number(cursor.dataset.x)) : NaN;
    cursor.hidden = !(x >= -0.5 && x <= xaxis._length + 0.5);
    if (!cursor.hidden) Object.assign(cursor.style, { translate: `${xaxis._offset + x}px ${area.t}px`, height: `${area.h}px` });
  }

  function moveCursor(plot, x) {
    plot.parentNode.querySelector(".cursor").dataset.x = x ?? "";
    placeCursor(plot);
  }

  // `listeners` are by the names of Plotly's events, and are given only what a person does.
  function draw(plot, figure, size, listeners = {}) {
    figure.data.push(...Biasline.labelTraces(figure, size));
    // At another width it starts afresh, or the legend would keep its old place.
    const isNew = plot.layout?.width !== size.width;
    Plotly[isNew ? "newPlot" : "react"](plot, figure.data, { ...figure.layout, ...size }, CONFIG);
    if (!isNew) return;
    plots.add(plot);
    plot.on("plotly_afterplot", () => placeCursor(plot));
    for (const [name, listener] of Object.entries(listeners)) plot.on(`plotly_${name}`, listener);
  }

  function forget() {
    for (const plot of plots) Plotly.purge(plot);
    plots.clear();
  }

  Biasline.charts = { draw, moveCursor, forget };
})();
