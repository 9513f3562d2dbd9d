// The figures of any commit, beside those of any other.
"use strict";

const entry = ({ block, commit }, cell, phase) => entryAt(block, commit.position, cell, phase);

function figure(found) {
  if (!found) return make("td", {}, withReason("–", "It was skipped, or the profile left it out."));
  if (!found.ending) return make("td", {}, quantity(found.value, found.unit));
  const [status, ...reason] = found.ending.split(": ");
  return make("td", { className: "ending" }, withReason(status, reason.join(": ")));
}

function ratio(series, sides, cell, phase) {
  const [before, after] = sides.map((side) => entry(side, cell, phase));
  const [first, last] = sides.map((side) => side.commit.position).sort((a, b) => a - b);
  const step = series.steps.find(
    (each) => each.cell === cell && each.phase === phase && first < each.position && each.position <= last,
  );
  const link = step ? [" ", make("a", { href: `changes.html#${step.anchor}` }, "confirmed step")] : [];
  if (!(before?.value > 0 && after?.value >= 0) || before.unit === "error") return make("td", {}, ...link);
  if (before.line !== after.line) {
    return make("td", {}, withReason("–", "The two differ in their inputs, their version or the method."), ...link);
  }
  const factor = after.value / before.value;
  const digits = factor > 1 && factor < 2 ? 3 : 2;
  const written = factor.toLocaleString("en", { minimumSignificantDigits: digits, maximumSignificantDigits: digits });
  return make("td", {}, `${written}×`, ...link);
}

function table(series, sides, cells, phases) {
  const headings = ["cell", "phase", ...sides.map((side) => side.commit.label), "unpaired ratio"];
  const head = headings.slice(0, sides.length > 1 ? 5 : 3).map((text) => make("th", { scope: "col" }, text));
  const commit = sides.at(-1).commit.hash;
  const rows = cells.flatMap((cell) =>
    phases
      .filter((phase) => sides.some((side) => entry(side, cell, phase)))
      .map((phase, index) => {
        const href = `history.html?${new URLSearchParams({ series: form.series.value, cell, commit })}`;
        const name = index ? "" : make("a", { href }, cell.replace(/^[^(]*\((.*)\)/, "$1"));
        const figures = sides.map((side) => figure(entry(side, cell, phase)));
        if (sides.length > 1) figures.push(ratio(series, sides, cell, phase));
        // A phone has no room for columns, so there each figure is named beside it.
        figures.forEach((each, column) => (each.dataset.label = headings[2 + column]));
        return make("tr", {}, make("th", {}, name), make("th", {}, spaced(phase)), ...figures);
      }),
  );
  const parts = [make("thead", {}, make("tr", {}, ...head)), make("tbody", {}, ...rows)];
  return make("div", { className: "scroll", tabIndex: 0 }, make("table", { className: "sides" }, ...parts));
}

function facts(series, { block, commit }) {
  const { profile, versions } = block.facts[commit.position];
  const libraries = Object.entries(versions).map((pair) => pair.join(" ")).join(", ");
  const about = [profile && `${profile} profile`, libraries].filter(Boolean).join("; ");
  return make("div", {}, make("dt", {}, commitLink(series, commit), ` ${commit.subject}`), make("dd", {}, about));
}

follow(async (series, chosen) => {
  const find = (hash) => hash && series.commits.find((each) => each.hash.startsWith(hash) || each.label === hash);
  const commit = find(chosen.commit) || series.commits.at(-1);
  const earlier = series.commits[series.commits.indexOf(commit) - 1];
  const against = chosen.against === "none" ? undefined : find(chosen.against) || earlier;
  const withBlock = async (each) => ({ commit: each, block: await loadBlock(series, each.position) });
  const sides = await Promise.all([against, commit].filter(Boolean).map(withBlock));
  return () => {
    const options = series.commits.map((c) => [c.hash, `${c.label} ${c.subject.slice(0, 50)}`]).reverse();
    fill(form.commit, options, commit.hash);
    fill(form.against, [["none", "nothing"], ...options], against?.hash ?? "none");
    if (form.filter.value !== (chosen.filter ?? "")) form.filter.value = chosen.filter ?? "";
    const lacking = [[chosen.commit, commit], [chosen.against, against]].filter(
      ([hash]) => hash && hash !== "none" && !find(hash),
    );
    notice.textContent = lacking
      .map(([hash, shown]) => `This series has not measured ${hash.slice(0, 8)}, so ${shown?.label ?? "nothing"} is shown in its place.`)
      .join(" ");
    drawn.append(make("dl", { className: "facts" }, ...sides.map((side) => facts(series, side))));
    const every = [...new Set(sides.flatMap((side) => Object.keys(side.block.cells)))].sort(byName);
    const measured = inOrder(sides.flatMap((side) => Object.values(side.block.cells).flatMap(Object.keys)));
    const only = measured.includes(chosen.phase) ? chosen.phase : "";
    fill(form.phase, [["", "All"], ...measured.map((phase) => [phase, spaced(phase)])], only);
    const words = (chosen.filter ?? "").toLowerCase().split(/\s+/);
    const cells = every.filter((cell) => words.every((word) => cell.toLowerCase().includes(word)));
    const workloadOf = (cell) => cell.split("(")[0];
    for (const workload of new Set(cells.map(workloadOf))) {
      const own = cells.filter((cell) => workloadOf(cell) === workload);
      const shown = table(series, sides, own, only ? [only] : measured);
      if (shown.querySelector("td")) drawn.append(make("h2", {}, workload), shown);
    }
    if (!drawn.querySelector("td")) drawn.append(make("p", {}, "No cell matches."));
    return { phase: only, commit: commit.hash, against: chosen.against && (against?.hash ?? "none") };
  };
});
