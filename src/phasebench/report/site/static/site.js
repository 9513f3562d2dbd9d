// The pickers, the filters, and the links from figures to asv's graphs.
"use strict";

// Arrow keys change a closed select at every press, so by keyboard it takes Enter to go.
for (const picker of document.querySelectorAll("select[data-navigate]")) {
  const current = picker.querySelector("[selected]").value;
  let browsing = false;
  const go = () => picker.value !== current && location.assign(picker.value);
  picker.addEventListener("keydown", (event) => {
    browsing = event.key !== "Enter";
    if (!browsing) go();
  });
  picker.addEventListener("pointerdown", () => (browsing = false));
  picker.addEventListener("change", () => browsing || go());
  addEventListener("pageshow", () => (picker.value = current));
  // It may have been used while this script was loading.
  go();
}

for (const table of document.querySelectorAll("[data-viewer] table")) {
  const { viewer, machine } = table.closest("[data-viewer]").dataset;
  const names = ["backend", ...JSON.parse(table.dataset.axes)];
  const methods = [...table.querySelectorAll("[data-method]")].map((cell) => cell.dataset.method);
  for (const row of table.tBodies[0].rows) {
    const query = new URLSearchParams({ machine });
    row.dataset.params.split("\n").forEach((value, at) => query.append(`p-${names[at]}`, value));
    row.querySelectorAll("td").forEach((cell, at) => {
      if (!cell.textContent.trim()) return;
      const link = document.createElement("a");
      link.href = `${viewer}#${encodeURIComponent(`${table.dataset.workload}.${methods[at]}`)}?${query}`;
      link.textContent = cell.textContent.trim();
      cell.replaceChildren(link);
    });
  }
}

const filters = document.getElementById("filters");
if (filters) {
  const changes = [...document.querySelectorAll(".change")];
  const apply = () => {
    const { text, ...chosen } = Object.fromEntries(new FormData(filters));
    for (const change of changes) {
      const words = change.querySelector(".words").textContent.toLowerCase();
      const fits = Object.entries(chosen).every(([key, value]) => !value || change.dataset[key] === value);
      change.hidden = !(fits && words.includes(text.trim().toLowerCase()));
    }
    for (const section of document.querySelectorAll("section")) {
      section.hidden = !section.querySelector(".change:not([hidden])");
    }
    const shown = changes.filter((change) => !change.hidden).length;
    document.getElementById("count").textContent = `Showing ${shown} of ${changes.length} steps.`;
  };
  const update = () => {
    const state = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
    history.replaceState(null, "", state.size ? `?${state}` : location.pathname);
    apply();
  };
  // A choice made while this script was loading wins over the URL.
  const saved = new URLSearchParams(location.search);
  for (const field of filters.elements) field.value ||= saved.get(field.name) ?? "";
  filters.addEventListener("input", update);
  filters.addEventListener("submit", (event) => event.preventDefault());
  update();
}
