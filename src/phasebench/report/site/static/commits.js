// The figures of any commit, beside those of any other.
"use strict";

function entry({ block, commit }, cell, phase) {
  return block.cells[cell]?.[phase]?.[block.positions.indexOf(commit.position)] ?? null;
}

function figure(side, cell, phase) {
  const value = entry(side, cell, phase);
  if (value === null || value >= 0) return make("td", {}, value === null ? "–" : quantity(value, UNITS[phase]));
  const [status, ...reason] = side.block.endings[-value - 1].split(": ");
  const told = make("details", {}, make("summary", {}, status), reason.join(": "));
  return make("td", { className: "ending" }, told);
}

function ratio(series, [before, after], cell, phase) {
  const values = [before, after].map((side) => entry(side, cell, phase));
  if (!values.every((value) => value > 0) || UNITS[phase] === "error") return make("td", {});
  const methods = [before, after].map(({ block, commit }) => block.facts[commit.position].olderMethods[cell]?.[phase]);
  if (methods[0] !== methods[1]) return make("td", {}, "another method");
  const text = `${(values[1] / values[0]).toLocaleString("en", { maximumSignificantDigits: 3 })}×`;
  const [first, last] = [before, after].map((side) => side.commit.position).sort((a, b) => a - b);
  const step = series.steps.find(
    (each) => each.cell === cell && each.phase === phase && first < each.position && each.position <= last,
  );
  return make("td", {}, step ? make("a", { href: `changes.html#${step.anchor}` }, text) : text);
}

function table(series, sides, cells, phases) {
  const headings = ["cell", "phase", ...sides.map((side) => side.commit.label), "ratio"];
  const head = headings.slice(0, sides.length > 1 ? 5 : 3).map((text) => make("th", { scope: "col" }, text));
  const rows = cells.flatMap((cell) =>
    phases
      .filter((phase) => sides.some((side) => entry(side, cell, phase) !== null))
      .map((phase, index) => {
        const href = `history.html?${new URLSearchParams({ series: form.series.value, cell })}`;
        const name = index ? "" : make("a", { href }, cell.replace(/^[^(]*\((.*)\)/, "$1"));
        const figures = sides.map((side) => figure(side, cell, phase));
        if (sides.length > 1) figures.push(ratio(series, sides, cell, phase));
        return make("tr", {}, make("th", {}, name), make("th", {}, phase.replaceAll("_", " ")), ...figures);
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
    const lacking = [[chosen.commit, commit], [chosen.against, against]].filter(
      ([hash]) => hash && hash !== "none" && !find(hash),
    );
    notice.textContent = lacking
      .map(([hash, shown]) => `This series has not measured ${hash.slice(0, 8)}, so ${shown?.label ?? "nothing"} is shown in its place.`)
      .join(" ");
    drawn.append(make("dl", { className: "facts" }, ...sides.map((side) => facts(series, side))));
    const cells = [...new Set(sides.flatMap((side) => Object.keys(side.block.cells)))];
    cells.sort(new Intl.Collator("en", { numeric: true }).compare);
    const measured = Object.keys(UNITS).filter((phase) =>
      sides.some((side) => cells.some((cell) => entry(side, cell, phase) !== null)),
    );
    const only = measured.includes(chosen.phase) ? chosen.phase : "";
    fill(form.phase, [["", "All"], ...measured.map((phase) => [phase, phase.replaceAll("_", " ")])], only);
    const phases = only ? [only] : measured;
    for (const workload of new Set(cells.map((cell) => cell.split("(")[0]))) {
      const shown = table(series, sides, cells.filter((cell) => cell.startsWith(`${workload}(`)), phases);
      if (shown.querySelector("td")) drawn.append(make("h2", {}, workload), shown);
    }
    return { phase: only, commit: commit.hash, against: chosen.against && (against?.hash ?? "none") };
  };
});
