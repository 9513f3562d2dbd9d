// Draws each chart with Plotly, from the JSON beside it, when it comes near the screen.
"use strict";

// Okabe and Ito's palette for the usual backends, and mostly Paul Tol's colours for the rest.
// Each also has a shape, so that colour is never the only clue.
const BACKENDS = {
  numpy: ["#8a8a8a", "circle", "●"],
  scipy: ["#009e73", "square", "■"],
  "jax-eager": ["#56b4e9", "triangle-down", "▼"],
  "jax-jit": ["#0072b2", "triangle-up", "▲"],
  "nabla-eager": ["#e69f00", "cross", "✚"],
  "nabla-eager-graph": ["#cc79a7", "x", "✖"],
  "nabla-compile": ["#d55e00", "diamond", "◆"],
  "nabla25-eager": ["#999933", "pentagon", "⬟"],
  "nabla25-jit": ["#a6611a", "hexagon", "⬢"],
  "torch-eager": ["#ee8866", "hourglass", "⧗"],
  "torch-compile": ["#cc3311", "bowtie", "⧓"],
  "jax-eager-gpu": ["#44aa99", "triangle-left", "◀"],
  "jax-jit-gpu": ["#8877dd", "triangle-right", "▶"],
  "nabla-compile-gpu": ["#aa4499", "star", "★"],
};
// In a cell's history, the colours tell its phases apart.
const PHASES = {
  steady: ["#0072b2", "circle", "●"],
  compile: ["#d55e00", "square", "■"],
  setup: ["#009e73", "diamond", "◆"],
  cached: ["#e69f00", "triangle-up", "▲"],
  lower: ["#cc79a7", "triangle-down", "▼"],
  first_call: ["#56b4e9", "cross", "✚"],
  new_length: ["#56b4e9", "cross", "✚"],
  transfer: ["#999933", "x", "✖"],
  peak_memory: ["#0072b2", "circle", "●"],
  program_memory: ["#d55e00", "square", "■"],
};
// Greys, because the colours belong to the backends.
const PARTS = ["#c9d1da", "#9aa5b1", "#6b7785", "#3f4954"];
const DASHES = [["solid", ""], ["dash", "6 4"], ["dot", "2 3"]];
const LOG_AXES = { sweep: "xy", totals: "xy", ranking: "x", decay: "y", history: "y" };
const TICK_UNITS = { seconds: TIME_UNITS, bytes: BYTE_UNITS };
// For a plug-in's backend, or a method of the user's own.
const OTHERS = ["#117733", "#882255", "#332288", "#997700"];
const dark = matchMedia("(prefers-color-scheme: dark)");

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
// Plotly reads a few tags in its labels.
const asText = (value) =>
  typeof value === "string" ? value.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`) : value;
function look({ backend }) {
  const known = [BACKENDS, PHASES].find((table) => Object.hasOwn(table, backend));
  if (known) return known[backend];
  const hash = [...backend].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
  return backend ? [OTHERS[hash % OTHERS.length], "circle", "●"] : [colour("faint"), "circle", ""];
}

// What hovering over a point says.
function inWords(chart, x, y) {
  if (y === null) return "";
  if (chart.kind === "ranking") return quantity(x, chart.x_title);
  const place = chart.labels[x] ?? `${chart.x_title} = ${x.toLocaleString("en")}`;
  return `${place}: ${quantity(y, chart.y_title)}`;
}

function trace(chart, curve, index) {
  const [color, symbol] = look(curve);
  const common = { name: asText(curve.name), x: curve.x.map(asText), y: curve.y.map(asText) };
  if (chart.kind === "parts") {
    const marker = { color: PARTS[index], line: { color: colour("paper"), width: 1 } };
    return { ...common, type: "bar", orientation: "h", marker, hovertemplate: "%{x:.1f}%" };
  }
  const along = chart.kind === "ranking" ? "x" : "y";
  const bars = {
    array: curve.ranges.map(([, high], at) => high - curve[along][at]),
    arrayminus: curve.ranges.map(([low], at) => curve[along][at] - low),
    visible: curve.ranges.length > 0,
    color,
    thickness: 1,
    width: 2,
  };
  const points = ["sweep", "ranking", "step", "history"].includes(chart.kind);
  return {
    ...common,
    text: curve.x.map((x, at) => asText(inWords(chart, x, curve.y[at]))),
    hoverinfo: "text+name",
    mode: points ? "lines+markers" : "lines",
    line: { color, dash: DASHES[curve.variant % DASHES.length][0], width: points || chart.kind === "totals" ? 2 : 1.3 },
    marker: { color, symbol, size: { ranking: 12 }[chart.kind] ?? (curve.x.length > 40 ? 3 : 8) },
    [`error_${along}`]: bars,
    cliponaxis: false,
  };
}

// Plotly would write a thousand seconds as "1ks", and leave the unit off some ticks.
function logTicks(values, multiples, units) {
  const [base] = units.find(([size]) => Math.max(...values) >= size) ?? units.at(-1);
  const [least, most] = [Math.min(...values), Math.max(...values)].map((value) => Math.log10(value / base));
  const tickvals = [];
  for (let power = Math.floor(least) - 1; power <= most + 1; power++) {
    tickvals.push(...multiples.map((multiple) => Number(`${multiple}e${power}`) * base));
  }
  return { tickmode: "array", tickvals, ticktext: tickvals.map((value) => scaled(value, units)) };
}

// From zero, in round amounts of the largest unit that the values fill.
function linearTicks(values, units) {
  const most = Math.max(...values) || 1;
  const [base] = units.find(([size]) => most >= size) ?? units.at(-1);
  const power = 10 ** Math.floor(Math.log10(most / base / 4)) * base;
  const step = [1, 2, 5, 10].map((multiple) => multiple * power).find((each) => most / each <= 6);
  const tickvals = Array.from({ length: 8 }, (_, count) => count * step);
  return { tickmode: "array", tickvals, ticktext: tickvals.map((value) => (value ? scaled(value, units) : "0")) };
}

// As many as fit, counted from the marked commit, or else from the latest.
function commitAxis(chart, width) {
  const { labels, marks } = chart;
  const each = 8 * Math.max(...labels.slice(-50).map((label) => label.length)) + 24;
  const every = Math.ceil(labels.length / Math.max(1, Math.floor((width - 100) / each)));
  const anchor = marks.at(-1)?.x ?? labels.length - 1;
  const tickvals = labels.map((_, at) => at).filter((at) => (at - anchor) % every === 0);
  const range = [-0.5 - labels.length / 50, labels.length * 1.04 - 0.5];
  const ticks = { tickvals, ticktext: tickvals.map((at) => asText(labels[at])), tickangle: 0, ticks: "outside" };
  return { ...ticks, range, type: "linear", showgrid: false, zeroline: false, automargin: true, fixedrange: true };
}

// Only what is certain gets a ring.
function marked({ marks }) {
  const symbol = marks.map((mark) => (mark.unsure ? "square-open" : "circle-open"));
  const marker = { symbol, size: 18, color: colour("ink"), line: { width: 2 } };
  const [x, y, text] = ["x", "y", "text"].map((name) => marks.map((mark) => asText(mark[name])));
  return { x, y, text, marker, mode: "markers", hoverinfo: "text", cliponaxis: false };
}

function axis(chart, letter, title) {
  const values = chart.curves.flatMap((curve) => curve[letter]).filter((value) => value !== null);
  const spread = Math.max(...values) / Math.min(...values);
  const units = Object.hasOwn(TICK_UNITS, title) && TICK_UNITS[title];
  // Amounts that lie close together are drawn from zero, so that noise does not look like a change.
  const isWide = (LOG_AXES[chart.kind]?.includes(letter) && !(units && spread < 3)) || (chart.kind === "step" && spread > 20);
  // A log axis has no place for zero.
  const log = isWide && Math.min(...values) > 0;
  const found = { gridcolor: colour("rule"), zeroline: false, automargin: true, fixedrange: true };
  if (typeof values[0] === "string") {
    const order = letter === "y" ? { autorange: "reversed" } : { nticks: 6, showgrid: false };
    return { ...found, type: "category", ...order };
  }
  Object.assign(found, { type: log ? "log" : "linear", title: { text: asText(title), standoff: 6 } });
  if (log) found.dtick = spread > (letter === "x" ? 15 : 200) ? 1 : "D2";
  if (log && spread < 3) Object.assign(found, { dtick: null, nticks: letter === "x" ? 4 : 6 });
  if ((units || chart.kind === "step") && !log) found.rangemode = "tozero";
  if (units) {
    const ticks = log ? logTicks(values, found.dtick === 1 ? [1] : [1, 2, 5], units) : linearTicks(values, units);
    return { ...found, ...ticks, title: {} };
  }
  if (chart.kind === "sweep") return { ...found, tickvals: [...new Set(values)], tickformat: ",~g" };
  return { ...found, tickformat: chart.kind === "totals" ? "~s" : ",~r" };
}

function element(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

// In the page rather than in the plot, where it would squeeze the plot on a phone.
function legend(chart) {
  const list = document.createElement("ul");
  list.className = "legend";
  chart.curves.forEach((curve, index) => {
    const [color, , shape] = look(curve);
    const bar = chart.kind === "parts";
    const line = { x1: 0, x2: 32, y1: 8, y2: 8, "stroke-dasharray": DASHES[curve.variant % DASHES.length][1] };
    const stroke = { stroke: bar ? PARTS[index] : color, "stroke-width": bar ? 12 : 2 };
    const mark = { x: 16, y: 12, fill: color, "font-size": 11, "text-anchor": "middle" };
    const sample = [element("line", { ...line, ...stroke }), element("text", mark, shape)];
    const item = list.appendChild(document.createElement("li"));
    item.append(element("svg", { width: 32, height: 16, "aria-hidden": true }, ...sample), curve.name);
  });
  return list;
}

// Below the plot, where no label can cover a curve.
function key(chart) {
  const lines = chart.marks.map((mark) => `${mark.unsure ? "□" : "◯"} ${mark.text}`);
  if (chart.curves.some((curve) => curve.ranges.length)) lines.push("A bar shows the range of its figure.");
  return make("ul", { className: "key" }, ...[...new Set(lines)].map((line) => make("li", {}, line)));
}

function draw(figure) {
  const chart = figure.chart ?? JSON.parse(figure.querySelector("script").textContent);
  const plot = figure.querySelector(".plot");
  const layout = {
    height: { ranking: 64 + 32 * chart.curves.length, step: 176 }[chart.kind] ?? 256,
    margin: { l: 8, r: 20, t: 10, b: 8 },
    font: { color: colour("ink"), family: "system-ui, sans-serif", size: 12 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    barmode: "stack",
    dragmode: false,
    hoverlabel: { namelength: -1 },
    xaxis: chart.labels.length ? commitAxis(chart, plot.clientWidth) : axis(chart, "x", chart.x_title),
    yaxis: axis(chart, "y", chart.y_title),
  };
  figure.querySelectorAll(".legend, .key").forEach((each) => each.remove());
  if (!["ranking", "step"].includes(chart.kind)) figure.append(legend(chart));
  figure.append(key(chart));
  const traces = chart.curves.map((curve, index) => trace(chart, curve, index));
  if (chart.marks.length) traces.push(marked(chart));
  Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
  plot.removeAllListeners("plotly_click");
  plot.on("plotly_click", ({ points: [{ x, y }] }) => {
    const href = chart.marks.find((mark) => mark.x === x && mark.y === y)?.href;
    if (href) location.assign(href);
  });
}

const figures = [...document.querySelectorAll("figure.chart")];
const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearby.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "1500px" },
);
figures.forEach((figure) => nearby.observe(figure));
const redraw = (selector) => document.querySelectorAll(`${selector}:has(.main-svg)`).forEach(draw);
dark.addEventListener("change", () => redraw("figure.chart"));
addEventListener("resize", () => redraw("figure:is(.step, .history)"));
addEventListener("beforeprint", () => figures.forEach(draw));
