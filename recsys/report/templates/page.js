const config = { displayModeBar: false, showSendToCloud: false };
// On a touch screen, dragging should scroll the page.
const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
for (const [name, figure] of Object.entries(figures)) {
  Plotly.newPlot(`chart-${name}`, figure.data, { ...figure.layout, dragmode }, config);
}

const tables = [...document.querySelectorAll(".scroll table")];
for (const table of tables) {
  const names = [...table.querySelectorAll("th")].map((cell) => cell.textContent);
  if (names.length) table.createTHead().append(table.rows[0]); // So that print repeats it on each page.
  for (const cell of table.querySelectorAll("td:not([colspan], :first-child)")) {
    if (names.length) cell.dataset.label = names[cell.cellIndex];
  }
}

function fit() {
  for (const table of tables) {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth);
  }
  for (const chart of document.querySelectorAll(".js-plotly-plot")) {
    const width = chart.clientWidth;
    if (width && width !== chart.layout.width) Plotly.relayout(chart, { width });
  }
}

let openedForPrint = [];
function setPaper(isPaper) {
  if (isPaper === document.body.classList.contains("paper")) return;
  document.body.classList.toggle("paper", isPaper);
  if (isPaper) openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const part of openedForPrint) part.open = isPaper;
  fit();
}

const printing = matchMedia("print");
printing.addEventListener("change", () => setPaper(printing.matches));
addEventListener("beforeprint", () => setPaper(true));
addEventListener("afterprint", () => setPaper(false));
addEventListener("resize", fit);
addEventListener("toggle", fit, true);
setPaper(printing.matches);
fit();
