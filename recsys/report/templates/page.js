const config = { responsive: true, displayModeBar: false, showSendToCloud: false };
// On a touch screen, dragging should scroll the page.
const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
for (const [name, figure] of Object.entries(figures)) {
  Plotly.newPlot(`chart-${name}`, figure.data, { ...figure.layout, dragmode }, config);
}

const [across, up] = document.querySelectorAll(".axes select");
if (across) {
  let shown = [across.value, up.value];
  for (const select of [across, up]) {
    select.addEventListener("change", () => {
      if (across.value === up.value) [up.value, across.value] = shown;
      shown = [across.value, up.value];
      const view = structuredClone(views[across.value][up.value]);
      Plotly.update("chart-trade_off", view.points, view.axes);
    });
  }
}
