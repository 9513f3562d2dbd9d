// The series picker, the filters, the links from figures to their history, and how amounts are written.
"use strict";

const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const BYTE_UNITS = [[2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]];

// In the largest of the units that it fills.
function scaled(value, units) {
  const [scale, name] = units.find(([size]) => value >= size) ?? units.at(-1);
  return `${(value / scale).toLocaleString("en", { maximumSignificantDigits: 3 })} ${name}`;
}

function quantity(value, unit) {
  if (unit === "error") return value.toExponential(1);
  if (unit === "bytes" || unit === "seconds") return scaled(value, unit === "bytes" ? BYTE_UNITS : TIME_UNITS);
  return `${value.toLocaleString("en", { maximumSignificantDigits: 3 })} ${unit === "unit" ? "" : unit}`.trim();
}

// For the pages at the root, where the series is one of the choices.
function linkHeaderTo(series) {
  for (const link of document.querySelectorAll("header nav a")) {
    const page = link.textContent.toLowerCase();
    if (page === "answers") link.href = series ? `series/${encodeURIComponent(series)}/index.html` : "index.html";
    else link.href = `${page}.html${series ? `?${new URLSearchParams({ series })}` : ""}`;
  }
}

for (const picker of document.querySelectorAll("select[data-navigate]")) {
  const current = picker.querySelector("[selected]").value;
  const go = () => picker.value !== current && location.assign(picker.value);
  picker.addEventListener("change", go);
  addEventListener("pageshow", (event) => event.persisted && (picker.value = current));
  // It may have been used while this script was loading.
  go();
}

// Children are added as text, so that nobody's words can become markup.
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const withReason = (text, reason) =>
  make("details", { className: "reason" }, make("summary", {}, text), make("span", {}, reason));

for (const table of document.querySelectorAll("table.figures")) {
  const reasons = JSON.parse(table.dataset.reasons);
  const address = table.closest("[data-history]").dataset.history;
  const headings = table.tHead.rows[0].cells;
  for (const cell of table.querySelectorAll("tbody :is(th, td)")) {
    const { textContent, dataset } = headings[cell.cellIndex];
    // A phone has no room for columns, so there each entry is named beside it.
    cell.dataset.label = textContent.trim();
    if (!dataset.phase) continue;
    const text = cell.textContent.trim();
    const query = new URLSearchParams({ cell: cell.parentElement.dataset.cell, phase: dataset.phase });
    const reason = reasons[cell.dataset.why];
    cell.replaceChildren(reason ? withReason(text, reason) : make("a", { href: `${address}&${query}` }, text));
  }
}

const filters = document.getElementById("filters");
if (filters) {
  const changes = [...document.querySelectorAll(".change")];
  const apply = () => {
    const { text, ...chosen } = Object.fromEntries(new FormData(filters));
    for (const change of changes) {
      const words = `${change.querySelector(".words").textContent} ${change.dataset.names}`.toLowerCase();
      const fits = Object.entries(chosen).every(([key, value]) => !value || change.dataset[key] === value);
      change.hidden = !(fits && text.toLowerCase().split(/\s+/).every((word) => words.includes(word)));
    }
    for (const section of document.querySelectorAll("section")) {
      section.hidden = !section.querySelector(".change:not([hidden])");
    }
    const shown = changes.filter((change) => !change.hidden).length;
    document.getElementById("count").textContent = `Showing ${shown} of ${changes.length} steps.`;
    linkHeaderTo(chosen.series || document.getElementById(location.hash.slice(1))?.dataset.series);
  };
  const update = () => {
    const state = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
    history.replaceState(null, "", (state.size ? `?${state}` : location.pathname) + location.hash);
    apply();
  };
  // A choice made while this script was loading wins over the URL.
  const saved = new URLSearchParams(location.search);
  for (const field of filters.elements) field.value ||= saved.get(field.name) ?? "";
  filters.addEventListener("input", update);
  filters.addEventListener("submit", (event) => event.preventDefault());
  update();
} else if (location.pathname.endsWith("changes.html")) {
  linkHeaderTo(new URLSearchParams(location.search).get("series"));
}
