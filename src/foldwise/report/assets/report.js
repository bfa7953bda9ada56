// Draws the figures one by one, so that the page can be read at once, and fits them to screen or paper.
"use strict";

const plots = [...document.querySelectorAll(".plot")];
const root = document.documentElement;
const unfolder = document.getElementById("unfold");
const touch = matchMedia("(any-pointer: coarse)").matches;
let openedForPrint = [];

const specOf = (plot) => JSON.parse(plot.nextElementSibling.textContent);

// Draw a figure at the width of its frame. One that needs more room scrolls, or on paper shrinks.
function draw(plot) {
  const room = plot.parentElement.clientWidth;
  if (!room) return null;
  const width = Math.max(room, Number(plot.dataset.leastWidth));
  plot.style.zoom = root.classList.contains("printing") ? room / width : 1;
  plot.closest("figure").classList.toggle("scrolls", width > room);
  if (plot.layout) return plot.layout.width === width ? null : Plotly.relayout(plot, { width });
  const { data, layout } = specOf(plot);
  // A swipe must scroll. Plotly's Sankey diagram takes every touch for a drag, so it is given none.
  if (data[0].type === "sankey") plot.addEventListener("touchstart", (event) => event.stopPropagation(), true);
  const dragging = touch ? { dragmode: false } : {};
  return Plotly.newPlot(plot, data, { ...layout, ...dragging, width }, { displayModeBar: false });
}

function redraw() {
  plots.filter((plot) => plot.layout).forEach(draw);
}

// Keep the names of a wide figure's rows in view, on a white ground, as it scrolls sideways.
function pinNames(frame) {
  const names = frame.querySelector(".yaxislayer-above:has(.ytick)");
  if (!names) return;
  names.querySelector(".ground")?.remove();
  names.setAttribute("transform", `translate(${frame.scrollLeft},0)`);
  if (!frame.scrollLeft) return;
  const { x, y, width, height } = names.getBBox();
  const ground = document.createElementNS(names.namespaceURI, "rect");
  const look = { class: "ground", fill: "white", x: 0, y: y - 8, width: x + width + 4, height: height + 16 };
  Object.entries(look).forEach(([name, value]) => ground.setAttribute(name, value));
  names.prepend(ground);
}

// Save a figure as SVG, with its title above it and in the file's name.
function save(figure) {
  const plot = figure.querySelector(".plot");
  const { data, layout } = specOf(plot);
  const title = { text: plot.dataset.title, x: 0, y: 1, yanchor: "top", pad: { t: 14, l: 8 }, font: { size: 15 } };
  const margin = { ...layout.margin, t: layout.margin.t + 60 };
  const name = plot.getAttribute("aria-label").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["plot"];
  const size = { width: Math.max(720, Number(plot.dataset.leastWidth)), height: layout.height + 60 };
  const options = { format: "svg", filename: name.join("-").slice(0, 80), ...size };
  return Plotly.downloadImage({ data, layout: { ...layout, title, margin } }, options);
}

const closedFolds = () => [...document.querySelectorAll("details:not([open])")];

function setOpen(folds, open) {
  folds.forEach((details) => (details.open = open));
  unfolder.textContent = closedFolds().length ? "Open all details" : "Close all details";
}

async function drawInTurn() {
  for (const plot of plots) {
    await draw(plot);
    await new Promise((resume) => setTimeout(resume));
  }
  root.classList.add("drawn");
}

addEventListener("resize", redraw);
addEventListener("beforeprint", () => {
  root.classList.add("printing");
  setOpen((openedForPrint = closedFolds()), true);
  plots.forEach(draw);
});
addEventListener("afterprint", () => {
  root.classList.remove("printing");
  setOpen(openedForPrint, false);
  redraw();
});
addEventListener(
  "toggle",
  (event) => {
    event.target.querySelectorAll(".plot").forEach(draw);
    setOpen([], true);
  },
  true,
);
unfolder.addEventListener("click", () => setOpen(document.querySelectorAll("details"), closedFolds().length > 0));
for (const plot of plots) {
  const figure = plot.closest("figure");
  plot.parentElement.addEventListener("scroll", () => pinNames(plot.parentElement));
  figure.querySelector(".save").addEventListener("click", () => save(figure));
}
drawInTurn();
