// Draws each chart when it nears the screen, and again when the page's version changes.

import { call } from "./api.js";
import { element } from "./form.js";

const hovers = matchMedia("(hover: hover)").matches;
const CONFIG = {
  displayModeBar: hovers && "hover",
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  showTips: false,
};
const trainer = (section) => ("ofTrainer" in section.dataset && new URLSearchParams(location.search).get("trainer")) || "";
const version = (section) => document.querySelector("[data-version]").dataset.version + trainer(section);
const charts = [...document.querySelectorAll("[data-chart]")].map((section) => ({ section }));
const plotly = new Promise((resolve, reject) => {
  const src = new URL("plotly.min.js", import.meta.url);
  const onerror = () => reject(new Error("Plotly did not load."));
  document.head.append(Object.assign(element("script"), { src, onload: resolve, onerror }));
});

function themed(layout, narrow) {
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
  const axis = { gridcolor: colour("--line"), zeroline: false, automargin: true };
  const above = { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" };
  return {
    paper_bgcolor: colour("--card"),
    plot_bgcolor: colour("--card"),
    font: { color: colour("--muted"), family: getComputedStyle(document.body).fontFamily },
    hovermode: "closest",
    // A finger that starts on a chart scrolls the page.
    dragmode: hovers && "zoom",
    modebar: { bgcolor: colour("--card"), color: colour("--muted"), activecolor: colour("--text") },
    showlegend: true,
    legend: above,
    uirevision: "kept",
    ...layout,
    annotations: layout.annotations?.map((label) => ({ bgcolor: `${colour("--card")}d0`, ...label })),
    // Wide enough for most labels, since Plotly draws again each time that it must widen one.
    margin: { l: narrow ? 56 : 80, r: 12, t: layout.showlegend === false ? 12 : 28, b: 56, pad: 4, ...layout.margin },
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
}

function openTrial({ points: [{ customdata: number }], event }) {
  // A finger has no hover, so its tap only shows the label.
  if (number === undefined || !hovers) return;
  const url = `${location.pathname}/trials/${number}`;
  if (event.ctrlKey || event.metaKey) open(url);
  else location.assign(url);
}

const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const drawn = target.querySelector("svg")?.getAttribute("width");
    if (drawn && Math.abs(drawn - target.clientWidth) > 1) Plotly.Plots.resize(target);
  }
});

async function draw(section, { figures, note }) {
  const holder = section.querySelector(".figures");
  section.querySelector(".note").textContent = note;
  while (holder.children.length > figures.length) {
    Plotly.purge(holder.lastChild);
    holder.lastChild.remove();
  }
  while (holder.children.length < figures.length) holder.append(element("div"));
  for (const [i, { data, layout, width = 0 }] of figures.entries()) {
    const plot = holder.children[i];
    const first = !plot.data;
    const narrow = holder.clientWidth < 500;
    // On a phone the legend takes a line for each entry or two.
    const legend = narrow && !("showlegend" in layout) ? 12 * data.length : 0;
    Object.assign(plot.style, { minWidth: `${width}px`, height: `${layout.height + legend}px` });
    await Plotly.react(plot, data, themed({ ...layout, height: undefined }, narrow), CONFIG);
    if (first) plot.on("plotly_click", openTrial);
    resizer.observe(plot);
    await new Promise((resolve) => setTimeout(resolve));
  }
}

const stale = (chart) => chart.near && chart.version !== version(chart.section);

async function update(chart) {
  const { section } = chart;
  // The first chart gets the server and the browser to itself, and the slowest comes after all.
  const ahead = "last" in section.dataset ? charts : charts.slice(0, 1);
  const waits = ahead.some((other) => other.loading && !other.section.dataset.drawn);
  if (chart.loading || chart.resting || waits || !stale(chart)) return;
  const start = performance.now();
  Object.assign(chart, { loading: true, version: version(section) });
  try {
    const query = trainer(section) && `?${new URLSearchParams({ trainer: trainer(section) })}`;
    const [response] = await Promise.all([call(section.dataset.chart + query), plotly]);
    await draw(section, await response.json());
    section.dataset.drawn = chart.version;
  } catch (error) {
    section.querySelector(".note").textContent = `This chart could not be drawn. ${error.message}`;
    chart.version = null;
  }
  // Resting for longer than it took keeps a live page from using up the browser or the server.
  const rest = chart.version ? Math.min(4 * (performance.now() - start), 10000) : 10000;
  Object.assign(chart, { loading: false, resting: true });
  setTimeout(() => update(Object.assign(chart, { resting: false })), rest);
  updateAll();
}

const updateAll = () => charts.forEach(update);

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      charts.find((chart) => chart.section === target).near = isIntersecting;
    }
    updateAll();
  },
  { rootMargin: "300px" },
);
for (const { section } of charts) watcher.observe(section);
addEventListener("refreshed", updateAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of charts) update(Object.assign(chart, { version: null }));
});
