// Draws each figure at the width of a printed page, or of a screen that is narrower.
const PAGE = 700;
let drawnAt = null;

function draw(width = Math.min(PAGE, document.querySelector("main").clientWidth)) {
  if (width === drawnAt) return;
  drawnAt = width;
  for (const holder of document.querySelectorAll("[data-figure]")) {
    const figure = JSON.parse(holder.dataset.figure);
    const { height = Number(holder.dataset.height), ...narrow } = (width < 560 && figure.narrow) || {};
    for (const [key, change] of Object.entries(narrow)) figure.layout[key] = change.constructor === Object ? { ...figure.layout[key], ...change } : change;
    const size = { width, height };
    holder.style.height = `${height}px`;
    figure.data.push(...Biasline.labelTraces(figure, size));
    Plotly.newPlot(holder, figure.data, { ...figure.layout, ...size }, { staticPlot: true });
  }
}

draw();
addEventListener("beforeprint", () => draw(PAGE));
for (const type of ["resize", "afterprint"]) addEventListener(type, () => draw());
document.getElementById("print").onclick = () => print();
