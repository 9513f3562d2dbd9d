"""`phasebench bisect`: the first commit, or release, that is slower or needs more memory."""

import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from packaging.utils import canonicalize_name

from ..analysis.bisection import Bisection, Ending
from ..analysis.statistics import ERROR_RATE
from ..analysis.verdict import CellVerdict, Shift
from ..engine.measure import Cells
from ..engine.schedule import default_budget
from ..errors import UserError
from ..model import phases
from ..model.cell import Cell
from ..project.selection import cells_of
from ..report.bisection import BisectReport, print_bisection
from ..report.terminal import err, say, warn
from ..results.pairing import Pairing
from ..results.result import now
from ..results.store import Store
from ..targets.side import Side
from ..targets.upstream import Upstream
from .context import Context, Uninstallable
from .options import add_budget, add_cell_options, add_json, add_thresholds, read_thresholds
from .pairing import Keep, pair
from .reports import EvidenceFolder, require_writable, write_json

# A probe only has to tell the two levels apart, and the last pairing checks where they led.
PROBE_ERROR_RATE, PROBE_BUDGET = 0.2, 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("good", metavar="GOOD", help="a commit, or a release such as jax==0.11.0")
    parser.add_argument("bad", metavar="BAD", help="a later one")
    add_cell_options(parser)
    add_budget(parser)
    add_thresholds(parser)
    add_json(parser)


def _commits(context: Context, good: str, bad: str) -> list[str]:
    git = context.project.git
    first, last = git.commit(good), git.commit(bad)
    if first == last or not git.is_ancestor(first, last):
        raise UserError(f"{good} does not come before {bad}. Give the older, faster commit first.")
    return [first, *git.commits(f"{first}..{last}")]


def _releases(context: Context, arguments: Namespace) -> tuple[Context, list[str]]:
    (package, _, first), (other, _, last) = (
        text.partition("==") for text in (arguments.good, arguments.bad)
    )
    if canonicalize_name(package) != canonicalize_name(other) or not (first and last):
        raise UserError("Give two releases of one package, as in jax==0.11.0 jax==0.12.0.")
    upstream = Upstream(canonicalize_name(package))
    asked = [first, last, f"{first}..{last}"]
    return context.over_releases(upstream, asked, arguments.python)


class Pairings:
    """Each is kept until the bisection ends, so that an interrupted one resumes."""

    def __init__(self, context: Context, scratch: Path, identity: object) -> None:
        self._context, self._scratch = context, scratch
        name = sha256(repr((identity, context.settings, context.series)).encode()).hexdigest()
        self._store = Store(context.project.shared_state / "bisect" / name[:16], warn)

    def between(
        self,
        role: str,
        ends: tuple[str, str],
        cells: Cells,
        thresholds: Mapping[str, float],
        keep: Keep | None = None,
    ) -> dict[tuple[Cell, str], CellVerdict]:
        """By cell and phase."""
        known = next((p for p in self._store.pairings(role) if (p.base, p.head) == ends), None)
        if known is None:
            probing, context = role == "probe", self._context
            budget = context.budget or (PROBE_BUDGET if probing else default_budget(len(cells)))
            sides, rate = (
                (Side(ends[0]), Side(ends[1])),
                PROBE_ERROR_RATE if probing else ERROR_RATE,
            )
            outcome = pair(context, self._scratch, sides, cells, thresholds, budget, keep, rate)
            judged = {
                f"{cell.key} {verdict.phase}": asdict(verdict)
                for cell, verdicts in outcome.verdicts.items()
                for verdict in verdicts
            }
            self._store.add_pairing(role, known := Pairing(*ends, now(), judged, {}))
        by_key = {cell.key: cell for cell in cells}
        return {
            (by_key[name.partition(" ")[0]], content["phase"]): CellVerdict.from_json(content)
            for name, content in known.cells.items()
        }

    def forget(self) -> None:
        shutil.rmtree(self._store.root, ignore_errors=True)


def _search(
    context: Context,
    pairings: Pairings,
    commits: Sequence[str],
    cells: Cells,
    thresholds: Mapping[str, float],
    report: BisectReport,
) -> None:
    ends = pairings.between("ends", (commits[0], commits[-1]), cells, thresholds)
    slower = {key: verdict for key, verdict in ends.items() if verdict.change is Shift.SLOWER}
    if not slower:
        report.no_slowdown(list(ends.values()))
        return
    # Steady time before the others, and then the change that is surest to be large.
    cell, phase = key = max(slower, key=lambda k: (k[1] == "steady", slower[k].low or 0))
    report.whole, report.others = slower.pop(key), list(slower.values())
    search = Bisection(report.whole.ratio or 1, len(commits) - 1)
    chosen, halfway = {cell: [phases.BY_NAME[phase]]}, {phase: search.halfway - 1}
    say(f"Following {cell.label} {phase}, which changed by {search.whole:.3g} times", console=err)
    while (position := search.next()) is not None:
        commit, ratio = commits[position], None
        try:
            found = pairings.between("probe", (commits[0], commit), chosen, halfway)
        except Uninstallable as error:
            report.skipped[commit] = " ".join(str(error).split())
        else:
            if (verdict := found.get(key)) and verdict.before is not None and verdict.after:
                ratio = report.ratios[commit] = verdict.ratio or verdict.after / verdict.before
            else:
                report.skipped[commit] = "; ".join(each.reason for each in found.values())
        search.add(position, ratio)
    last, keep = (commits[search.good], commits[search.bad]), EvidenceFolder(context.project).keep
    report.step = pairings.between("step", last, chosen, thresholds, keep).get(key)
    report.ending = search.ending(report.step)
    report.suspects = list(commits[search.good + 1 : search.bad + 1])


def main(arguments: Namespace) -> int:
    require_writable(arguments.json)
    if not arguments.bench:
        raise UserError("Name the benchmark that got slower, with -b REGEX.")
    context, thresholds = Context.of(arguments, "1"), read_thresholds(arguments.threshold)
    with context.project.claim() as folder:
        context.warn_of_uncommitted_changes()
        if "==" in arguments.good + arguments.bad:
            context, commits = _releases(context, arguments)
        else:
            commits = _commits(context, arguments.good, arguments.bad)
        cells = cells_of(context.plans(arguments, phases.JUDGED))
        names = [(cell.version, cell.asv_name(phase)) for cell in cells for phase in cells[cell]]
        pairings = Pairings(context, folder, (commits, names, thresholds, context.budget))
        report = BisectReport(commits, Ending.UNSURE)
        _search(context, pairings, commits, cells, thresholds, report)
        pairings.forget()
    print_bisection(report, context.project)
    write_json(arguments.json, report.to_json(context.project))
    return report.ending.exit_code
