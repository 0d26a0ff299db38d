// Draws each figure once, at the width of a printed page.
for (const holder of document.querySelectorAll("[data-figure]")) {
  const figure = JSON.parse(holder.dataset.figure);
  const size = { width: 700, height: Number(holder.dataset.height) };
  figure.data.push(...Biasline.labelTraces(figure, size));
  Plotly.newPlot(holder, figure.data, { ...figure.layout, ...size }, { staticPlot: true });
}
document.getElementById("print").onclick = () => print();
