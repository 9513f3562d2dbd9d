// One cell over commits or releases, with its phases together and its confirmed steps marked.
"use strict";

const RECENT = 200;
const everything = document.getElementById("all");

function curve(blocks, commits, cell, phase) {
  const points = blocks.flatMap((block) =>
    (block.cells[cell]?.[phase] ?? []).map((value, at) => [block.positions[at], value]),
  );
  const known = new Map(points.filter(([, value]) => value !== null));
  // An ending without a figure breaks the line.
  const x = commits.map((_, index) => index).filter((index) => known.has(commits[index].position));
  const y = x.map((index) => known.get(commits[index].position)).map((v) => (v > 0 ? v : null));
  return { name: phase.replaceAll("_", " "), backend: phase, x, y, ranges: [], variant: 0 };
}

function figureOf(title, unit, curves, commits, steps) {
  const marks = steps.flatMap((step) => {
    const own = curves.find((each) => each.backend === step.phase);
    const x = commits.findIndex((commit) => commit.position === step.position);
    const y = own?.y[own.x.indexOf(x)];
    return y ? [{ x, y, text: `${step.what} is ${step.size}`, href: `changes.html#${step.anchor}` }] : [];
  });
  const labels = commits.map((commit) => commit.label);
  const chart = { title, x_title: "", y_title: unit, curves, kind: "history", labels, marks };
  const plot = make("div", { className: "plot", role: "img", ariaLabel: `Chart: ${title}` });
  return make("figure", { className: "chart history", chart }, make("figcaption", {}, title), plot);
}

function endingsOf(blocks, commits, cell) {
  const found = new Map();
  for (const block of blocks) {
    for (const row of Object.values(block.cells[cell] ?? {})) {
      row.forEach((value, at) => value < 0 && found.set(block.positions[at], block.endings[-value - 1]));
    }
  }
  return commits.filter((commit) => found.has(commit.position)).map((c) => [c, found.get(c.position)]);
}

const choose = follow(async (series, chosen) => {
  const commits = chosen.all ? series.commits : series.commits.slice(-RECENT);
  const blocks = [...new Set(await Promise.all(commits.map((c) => loadBlock(series, c.position))))];
  return () => {
    const cells = [...new Set(blocks.flatMap((block) => Object.keys(block.cells)))];
    cells.sort(new Intl.Collator("en", { numeric: true }).compare);
    everything.hidden = commits.length === series.commits.length;
    everything.textContent = `Show all ${series.commits.length}`;
    const cell = [chosen.cell, series.steps[0]?.cell, cells[0]].find((name) => cells.includes(name));
    fill(form.cell, cells.map((name) => [name, name]), cell);
    if (!cell) {
      notice.textContent = "Only plain asv benchmarks were measured here. They are in asv's own pages.";
      return {};
    }
    if (chosen.cell && cell !== chosen.cell) {
      notice.textContent = `${chosen.cell} has no figures here, so another cell is shown.`;
    }
    const steps = series.steps.filter((step) => step.cell === cell);
    for (const [title, unit] of [["Time", "seconds"], ["Memory", "bytes"]]) {
      const phases = Object.keys(UNITS).filter((phase) => UNITS[phase] === unit);
      const curves = phases.map((phase) => curve(blocks, commits, cell, phase));
      const measured = curves.filter((each) => each.y.some(Boolean));
      if (measured.length) draw(drawn.appendChild(figureOf(title, unit, measured, commits, steps)));
    }
    const items = steps.map((step) => {
      const commit = series.commits.find((each) => each.position === step.position);
      const link = make("a", { href: `changes.html#${step.anchor}` }, `${step.what} is ${step.size}`);
      return make("li", {}, "At ", commitLink(series, commit), ", ", link, `. ${step.why}`);
    });
    drawn.append(make("h2", {}, "Confirmed steps"));
    drawn.append(items.length ? make("ul", {}, ...items) : make("p", {}, "This cell has none."));
    const gaps = endingsOf(blocks, commits, cell).slice(-10).reverse();
    if (gaps.length) {
      const lines = gaps.map(([commit, text]) => make("li", {}, commitLink(series, commit), ` ${text}`));
      drawn.append(make("h2", {}, "The latest gaps"), make("ul", {}, ...lines));
    }
    return { cell };
  };
});
everything.addEventListener("click", () => choose("all", "1"));
