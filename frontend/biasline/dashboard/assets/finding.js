// A finding's chart, drawn from what was pinned and from nothing else.
(() => {
  let drawing = null;

  function draw() {
    const plot = document.getElementById("pinned");
    if (!plot || !drawing || !window.Plotly) return;
    Biasline.charts.draw(plot, structuredClone(drawing.figure), { width: plot.clientWidth, height: drawing.height });
  }

  window.dash_clientside.biasline.pinned = (pinned) => {
    drawing = pinned;
    requestAnimationFrame(draw);
    return window.dash_clientside.no_update;
  };
  addEventListener("resize", draw);
  document.getElementById("plotly").addEventListener("load", draw);
})();
