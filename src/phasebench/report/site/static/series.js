// What the pages that are drawn in the browser share: a series' data, and the choices in the address.
"use strict";

const form = document.getElementById("choices");
const drawn = document.getElementById("drawn");
const notice = document.getElementById("notice");
const PHASE_ORDER = JSON.parse(form.querySelector("[data-phases]").dataset.phases);
const requests = new Map();

// Each data file calls this.
function received(name, content) {
  requests.get(name).resolve(content);
}

function load(name) {
  if (!requests.has(name)) {
    const request = {};
    request.promise = new Promise((resolve, reject) => {
      request.resolve = resolve;
      const onerror = () => (requests.delete(name), reject(new Error(`${name} could not be loaded`)));
      document.head.append(Object.assign(document.createElement("script"), { src: name, onerror }));
    });
    requests.set(name, request);
  }
  return requests.get(name).promise;
}

const loadBlock = (series, position) => load(`${series.folder}/${Math.floor(position / series.block)}.js`);

// Options that stay are left alone, or the browser would forget the letters typed so far.
function fill(select, options, chosen) {
  const present = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(present) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  }
  if (select.value !== chosen) select.value = chosen;
}

const spaced = (phase) => phase.replaceAll("_", " ");
const byName = new Intl.Collator("en", { numeric: true }).compare;
const rank = (phase) => (PHASE_ORDER.includes(phase) ? PHASE_ORDER.indexOf(phase) : PHASE_ORDER.length);
const inOrder = (phases) => [...new Set(phases)].sort((a, b) => rank(a) - rank(b) || byName(a, b));

// What one commit has for a phase of a cell: a value and its line, or else how it ended, or nothing.
function entryAt(block, position, cell, phase) {
  const row = block.cells[cell]?.[phase];
  const entry = row?.entries[block.positions.indexOf(position)] ?? null;
  if (entry === null) return null;
  if (typeof entry === "string") return { ending: block.endings[entry] };
  return { value: entry, unit: row.unit, line: row.lines.findLast(([start]) => start <= position)[1] };
}

function commitLink(series, commit) {
  const label = make("code", { className: "hash" }, commit.label);
  return series.url ? make("a", { href: series.url + commit.hash }, label) : label;
}

// `prepare` loads what it needs, and returns what shows it. Only the latest choice is ever shown,
// and nothing stays on the page under a choice that it does not belong to.
function follow(prepare) {
  const inAddress = () => Object.fromEntries(new URLSearchParams(location.search));
  let chosen = inAddress();
  // A choice made while this script was loading wins over the address.
  if (form.series.selectedIndex > 0) chosen.series = form.series.value;
  let latest = 0;
  // Changes that are typed into one field, one after another, are one step for Back.
  let typing = {};
  const address = () => `?${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value))}`;
  async function update() {
    const turn = ++latest;
    drawn.replaceChildren();
    notice.textContent = "Loading.";
    const known = [...form.series.options].some((option) => option.value === chosen.series);
    const replaced = chosen.series && !known ? "That series is not on this site, so another is shown. " : "";
    chosen.series = known ? chosen.series : form.series.options[0].value;
    if (form.series.value !== chosen.series) form.series.value = chosen.series;
    linkHeaderTo(chosen.series);
    try {
      const show = await prepare(await load(`series/${chosen.series}/index.js`), { ...chosen });
      if (turn !== latest) return;
      notice.textContent = "";
      Object.assign(chosen, show());
      notice.prepend(replaced);
      history.replaceState(null, "", address());
    } catch (error) {
      if (turn === latest) notice.textContent = `${error.message}. Reload the page to try again.`;
    }
  }
  function choose(name, value) {
    chosen[name] = value;
    history[typing.name === name && typing.hasStep ? "replaceState" : "pushState"](null, "", address());
    typing = typing.name === name ? { name, hasStep: true } : {};
    update();
  }
  form.addEventListener("keydown", ({ target: { name } }) => (typing = typing.name === name ? typing : { name }));
  form.addEventListener("pointerdown", () => (typing = {}));
  form.addEventListener("input", ({ target }) => choose(target.name, target.value));
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("popstate", () => ((chosen = inAddress()), (typing = {}), update()));
  update();
  return choose;
}
