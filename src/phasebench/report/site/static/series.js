// What the pages that are drawn in the browser share: a series' data, and the choices in the address.
"use strict";

const form = document.getElementById("choices");
const drawn = document.getElementById("drawn");
const notice = document.getElementById("notice");
const UNITS = JSON.parse(form.querySelector("[data-units]").dataset.units);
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

// Children are added as text, so that nobody's words can become markup.
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fill(select, options, chosen) {
  select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  select.value = chosen;
}

function commitLink(series, commit) {
  const label = make("code", {}, commit.label);
  return series.url ? make("a", { href: series.url + commit.hash }, label) : label;
}

function quantity(value, unit) {
  if (unit === "error") return value.toExponential(1);
  return scaled(value, unit === "bytes" ? [[2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]] : TIME_UNITS);
}

// `prepare` loads what it needs, and returns what shows it. Only the latest choice is ever shown,
// and nothing stays on the page under a choice that it does not belong to.
function follow(prepare) {
  const chosen = Object.fromEntries(new URLSearchParams(location.search));
  // A choice made while this script was loading wins over the address.
  if (form.series.selectedIndex > 0) chosen.series = form.series.value;
  let latest = 0;
  async function update() {
    const turn = ++latest;
    drawn.replaceChildren();
    notice.textContent = "Loading.";
    const known = [...form.series.options].some((option) => option.value === chosen.series);
    chosen.series = form.series.value = known ? chosen.series : form.series.options[0].value;
    try {
      const show = await prepare(await load(`series/${chosen.series}/index.js`), { ...chosen });
      if (turn !== latest) return;
      notice.textContent = "";
      Object.assign(chosen, show());
      const kept = Object.entries(chosen).filter(([, value]) => value);
      history.replaceState(null, "", `?${new URLSearchParams(kept)}`);
    } catch (error) {
      if (turn === latest) notice.textContent = `${error.message}. Reload the page to try again.`;
    }
  }
  const choose = (name, value) => ((chosen[name] = value), update());
  form.addEventListener("change", ({ target }) => choose(target.name, target.value));
  update();
  return choose;
}
