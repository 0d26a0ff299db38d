// A finding's chart, drawn from what was pinned and from nothing else.
(() => {
  let drawing = null;

  async function draw() {
    await Biasline.charts.ready;
    const plot = document.getElementById("pinned");
    if (!plot || !drawing) return;
    const [figure, width] = [{ narrow: {}, ...structuredClone(drawing.figure) }, plot.clientWidth];
    Biasline.charts.draw(plot, figure, { width, height: Biasline.charts.heightOf(figure, figure.data, width, drawing.height) });
  }

  window.dash_clientside.biasline.pinned = (pinned) => {
    drawing = pinned;
    requestAnimationFrame(draw);
    return window.dash_clientside.no_update;
  };
  addEventListener("resize", draw);
})();
