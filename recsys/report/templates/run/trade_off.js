const tradeOff = document.getElementById("chart-trade_off");
if (tradeOff) {
  const [across, up] = document.querySelectorAll(".axes select");
  let shown = [across.value, up.value];
  for (const select of [across, up]) {
    select.addEventListener("change", () => {
      if (across.value === up.value) [up.value, across.value] = shown;
      shown = [across.value, up.value];
      const view = structuredClone(views[across.value][up.value]);
      Plotly.update(tradeOff, view.points, view.axes);
    });
  }
  tradeOff.on("plotly_click", ({ points: [{ customdata: [method, at] }] }) => showDot(dots[method][at]));
}

function showDot(dot) {
  const panel = document.getElementById("dot");
  const texts = {
    h3: dot.title,
    small: `${dot.setting}. On validation data.`,
    p: dot.misses && `It is ${dot.misses}.`,
    pre: dot.command,
  };
  for (const [tag, text] of Object.entries(texts)) {
    Object.assign(panel.querySelector(tag), { textContent: text, hidden: !text });
  }
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  panel.querySelector(".figures").replaceChildren(
    ...dot.metrics.map(([name, change, value]) => {
      const [row, figure] = [Object.assign(element("div"), { className: "figure" }), element("span")];
      figure.append(element("b", change), element("small", value));
      row.append(element("span", name), figure);
      return row;
    }),
  );
  panel.hidden = false;
  panel.scrollIntoView({ block: "nearest" });
}
