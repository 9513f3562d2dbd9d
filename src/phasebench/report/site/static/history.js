// One cell over commits or releases, with its confirmed steps marked.
"use strict";

const SHOWN = 200;
const everything = document.getElementById("all");
const TITLES = { seconds: "Time", bytes: "Memory" };

// The curve breaks at an ending without a figure, and wherever another line starts.
function curve(entries, phase) {
  const found = { name: spaced(phase), backend: phase, x: [], y: [], ranges: [], variant: 0, breaks: 0 };
  let line;
  entries.forEach((entry, index) => {
    if (!entry) return;
    if (!entry.ending && line !== undefined && entry.line !== line) {
      found.x.push(index);
      found.y.push(null);
      found.breaks++;
    }
    line = entry.line ?? line;
    found.unit ??= entry.unit;
    found.x.push(index);
    found.y.push(entry.value ?? null);
  });
  return found;
}

function figureOf(title, unit, curves, commits, points) {
  const marks = points.flatMap(({ phase, position, ...mark }) => {
    const own = curves.find((each) => each.backend === phase);
    const x = commits.findIndex((commit) => commit.position === position);
    const y = own?.y[own.x.lastIndexOf(x)] ?? null;
    return y === null ? [] : [{ x, y, ...mark }];
  });
  const labels = commits.map((commit) => commit.label);
  const chart = { title, x_title: "", y_title: unit, curves, kind: "history", labels, marks };
  const plot = make("div", { className: "plot", role: "img", ariaLabel: `Chart: ${title}` });
  return make("figure", { className: "chart history", chart }, make("figcaption", {}, title), plot);
}

function around(series, focus, all) {
  if (all) return series.commits;
  const end = focus ? series.commits.indexOf(focus) + SHOWN / 2 : series.commits.length;
  return series.commits.slice(0, Math.max(end, SHOWN)).slice(-SHOWN);
}

function listSteps(series, steps) {
  const items = steps.map((step) => {
    const commit = series.commits.find((each) => each.position === step.position);
    const link = make("a", { href: `changes.html#${step.anchor}` }, `${step.what} is ${step.size}`);
    return make("li", {}, "At ", commitLink(series, commit), ", ", link, `. ${step.why}`);
  });
  drawn.append(make("h2", {}, "Confirmed steps"));
  drawn.append(items.length ? make("ul", {}, ...items) : make("p", {}, "There is none here."));
}

function listGaps(series, commits, entries) {
  const gaps = commits.flatMap((commit, index) => {
    const ended = [...entries].filter(([, own]) => own[index]?.ending);
    const byEnding = Map.groupBy(ended, ([, own]) => own[index].ending);
    return [...byEnding].map(([ending, own]) => {
      const phases = own.map(([phase]) => spaced(phase)).join(", ");
      return make("li", {}, commitLink(series, commit), ` ${phases}: ${ending}`);
    });
  });
  if (gaps.length) drawn.append(make("h2", {}, "The latest gaps"), make("ul", {}, ...gaps.slice(-10).reverse()));
}

const choose = follow(async (series, chosen) => {
  const focus = chosen.commit && series.commits.find((each) => each.hash.startsWith(chosen.commit));
  const commits = around(series, focus, chosen.all);
  const blocks = await Promise.all(commits.map((commit) => loadBlock(series, commit.position)));
  return () => {
    const distinct = [...new Set(blocks)];
    const cells = [...new Set(distinct.flatMap((block) => Object.keys(block.cells)))].sort(byName);
    everything.hidden = commits.length === series.commits.length;
    everything.textContent = `Show all ${series.commits.length}`;
    const cell = [chosen.cell, series.steps[0]?.cell, cells[0]].find((name) => cells.includes(name));
    fill(form.cell, cells.map((name) => [name, name]), cell);
    if (!cell) {
      notice.textContent = "Every cell was skipped here.";
      return {};
    }
    if (chosen.cell && cell !== chosen.cell) {
      notice.textContent = `${chosen.cell} has no figures here, so another cell is shown.`;
    }
    const measured = inOrder(distinct.flatMap((block) => Object.keys(block.cells[cell] ?? {})));
    const only = measured.includes(chosen.phase) ? chosen.phase : "";
    fill(form.phase, [["", "All"], ...measured.map((phase) => [phase, spaced(phase)])], only);
    const entriesOf = (phase) => commits.map(({ position }, at) => entryAt(blocks[at], position, cell, phase));
    const entries = new Map((only ? [only] : measured).map((phase) => [phase, entriesOf(phase)]));
    const steps = series.steps.filter((step) => step.cell === cell && entries.has(step.phase));
    const points = steps.map(({ phase, position, what, size, anchor }) => {
      return { phase, position, text: `a confirmed step: ${what} is ${size}`, href: `changes.html#${anchor}` };
    });
    for (const phase of focus ? entries.keys() : []) {
      if (points.some((point) => point.phase === phase && point.position === focus.position)) continue;
      points.push({ phase, position: focus.position, text: `the commit ${focus.label}`, unsure: true });
    }
    const curves = [...entries].map(([phase, own]) => curve(own, phase)).filter((each) => each.unit !== undefined);
    for (const [unit, own] of Map.groupBy(curves, (each) => each.unit)) {
      const title = Object.hasOwn(TITLES, unit) ? TITLES[unit] : own.map((each) => each.name).join(", ");
      draw(drawn.appendChild(figureOf(title, unit, own, commits, points)));
    }
    if (curves.some((each) => each.breaks)) {
      const text = "A new line starts where the inputs, the version or the measuring method changed.";
      drawn.append(make("p", { className: "note" }, text));
    }
    listSteps(series, steps);
    listGaps(series, commits, entries);
    return { cell, phase: only };
  };
});
everything.addEventListener("click", () => choose("all", "1"));
