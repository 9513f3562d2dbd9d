"""Finds the first commit, or release, that is slower or needs more memory."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from packaging.utils import canonicalize_name

from ..analysis.bisection import Bisected, Bisection, Ending
from ..analysis.questions import Bounds, Criteria
from ..analysis.rules import level_ratio
from ..analysis.verdict import CellVerdict, Shift
from ..engine.measure import Cells
from ..errors import UserError
from ..model.cell import Cell
from ..model.phases import JUDGED, Phase
from ..model.source import digest_of
from ..model.units import times
from ..project.layout import Project
from ..project.selection import cells_of
from ..results.evidence_files import EvidenceFolder
from ..results.store import Store
from ..targets.side import Side
from ..targets.upstream import Upstream
from .criteria import bounds_of, criteria_of
from .options import BisectOptions
from .pairing import Terms, pair_commits
from .reporter import Reporter
from .session import Session, Uninstallable

# A probe only has to tell the two levels apart, and the last pairing checks where they led.
PROBE_ERROR_RATE = 0.2
# The ratio that stands for a commit at which the cell is broken.
BROKEN = 2.0
Verdicts = dict[tuple[Cell, Phase], CellVerdict]


class Judge(Protocol):
    def __call__(self, base: str, head: str, cells: Cells, terms: Terms) -> Verdicts: ...


def _commits(session: Session, good: str, bad: str) -> list[str]:
    git = session.project.git
    first, last = git.commit(good), git.commit(bad)
    if first == last or not git.is_ancestor(first, last):
        raise UserError(f"{good} does not come before {bad}. Give the older, faster commit first.")
    return git.path(first, last)


def _releases(session: Session, good: str, bad: str) -> tuple[Session, list[str]]:
    package, _, first = good.partition("==")
    other, _, last = bad.partition("==")
    if canonicalize_name(package) != canonicalize_name(other) or not (first and last):
        raise UserError("Give two releases of one package, as in jax==0.11.0 jax==0.12.0.")
    upstream = Upstream(canonicalize_name(package))
    return session.over_releases(upstream, [first, last, f"{first}..{last}"])


def _resuming_judge(session: Session, scratch: Path, store: Store) -> Judge:
    """Return a judge that stores each pairing, and takes from the store what it holds already."""

    def judge(base: str, head: str, cells: Cells, terms: Terms) -> Verdicts:
        asked = [(q.threshold, q.limit, q.error_rate) for q in terms.criteria.plan(cells)]
        # A pairing stands only for another on the same terms.
        shelf = digest_of((asked, terms.budget, terms.keep is None))
        pairing = next((p for p in store.pairings(shelf) if (p.base, p.head) == (base, head)), None)
        if pairing is None:
            pairing = pair_commits(session, scratch, base, head, cells, terms)
            store.add_pairing(shelf, pairing)
        return {
            (cell, phase): CellVerdict.from_judgement(cell, phase, judgement)
            for cell in cells
            for phase in JUDGED
            if (judgement := pairing.cells.get(cell.asv_name(phase)))
        }

    return judge


def _without_slowdown(commits: Sequence[str], verdicts: list[CellVerdict]) -> Bisected:
    if not verdicts:
        raise UserError("No selected cell runs on either end. `phasebench check` says why.")
    unclear = any(each.doubtful or each.suspect or each.change is Shift.NEW for each in verdicts)
    return Bisected(commits, Ending.UNSURE if unclear else Ending.NO_DIFFERENCE, others=verdicts)


def _probe(
    judge: Judge, found: Bisected, commit: str, cell: Cell, phase: Phase, terms: Terms
) -> None:
    """Add the commit's ratio to the good end, or else the reason why it has none."""
    try:
        verdicts = judge(found.commits[0], commit, {cell: [phase]}, terms)
    except Uninstallable as error:
        found.skipped[commit] = " ".join(str(error).split())
        return
    verdict = verdicts.get((cell, phase))
    if verdict and verdict.before is not None and verdict.after is not None:
        found.ratios[commit] = verdict.ratio or level_ratio(verdict.before, verdict.after)
    else:
        found.skipped[commit] = "; ".join(each.reason for each in verdicts.values())


def _find_breakage(judge: Judge, found: Bisected, cell: Cell, phase: Phase, terms: Terms) -> None:
    """Find the first commit at which the cell is lost or its result changes, whichever it did."""
    commits, whole = found.commits, found.whole
    assert whole
    is_lost = whole.change is Shift.LOST
    # One pair shows whether a cell works, and that is had without any budget.
    once = replace(terms, budget=0, keep=None)
    bisection, seen = Bisection(BROKEN, len(commits) - 1), {len(commits) - 1: whole}
    while (position := bisection.next()) is not None:
        commit, ratio = commits[position], None
        try:
            verdicts = list(judge(commits[0], commit, {cell: [phase]}, once).values())
        except Uninstallable as error:
            found.skipped[commit] = " ".join(str(error).split())
        else:
            shown = [
                v for v in verdicts if (v.change is Shift.LOST if is_lost else v.result_change)
            ]
            if shown:
                seen[position], ratio = shown[0], BROKEN
            elif any(each.pairs for each in verdicts):
                ratio = 1
            else:
                found.skipped[commit] = "; ".join(each.reason for each in verdicts)
        bisection.add(position, ratio)
    found.step = seen[bisection.bad]
    found.suspects = list(commits[bisection.good + 1 : bisection.bad + 1])
    found.ending = Ending.FOUND if len(found.suspects) == 1 else Ending.AMONG_SKIPPED


def search(
    judge: Judge, commits: Sequence[str], cells: Cells, terms: Terms, reporter: Reporter
) -> Bisected:
    """`terms` are those for the ends, and for the last step."""
    ends = judge(commits[0], commits[-1], cells, replace(terms, keep=None))
    slower = {key: verdict for key, verdict in ends.items() if verdict.change is Shift.SLOWER}
    lost = [key for key, verdict in ends.items() if verdict.change is Shift.LOST]
    changed = [key for key, verdict in ends.items() if verdict.result_change]
    if lost or (changed and not slower):
        key = (lost or changed)[0]
        others = [verdict for other, verdict in slower.items() if other != key]
        found = Bisected(commits, whole=ends[key], others=others)
        reporter.note(f"Following {key[0].label}, which is {ends[key].trouble} at the bad end")
        _find_breakage(judge, found, *key, terms)
        return found
    if not slower:
        return _without_slowdown(commits, list(ends.values()))
    # Steady time comes before the others, and then the change that is surest to be large.
    cell, phase = max(slower, key=lambda key: (slower[key].decisive, slower[key].low or 0))
    whole = slower.pop((cell, phase))
    found = Bisected(commits, whole=whole, others=list(slower.values()))
    bisection = Bisection(whole.ratio or 1, len(commits) - 1)
    reporter.note(f"Following {cell.label} {phase.name}, which changed by {times(bisection.whole)}")
    halfway = {phase.name: bisection.halfway - 1}
    probing = Terms(
        Criteria(Bounds(halfway, halfway), error_rate=PROBE_ERROR_RATE), terms.budget, None
    )
    while (position := bisection.next()) is not None:
        _probe(judge, found, commits[position], cell, phase, probing)
        bisection.add(position, found.ratios.get(commits[position]))
    good, bad = commits[bisection.good], commits[bisection.bad]
    found.step = judge(good, bad, {cell: [phase]}, terms).get((cell, phase))
    found.ending = bisection.ending(found.step)
    found.suspects = list(commits[bisection.good + 1 : bisection.bad + 1])
    return found


def bisect(options: BisectOptions, reporter: Reporter) -> tuple[Bisected, Project]:
    """Return what was found, and the project whose commits it names."""
    if not (options.bench or options.k):
        raise UserError("Name the benchmark that got slower, with -b REGEX.")
    session = Session.open(options, reporter)
    bounds = bounds_of(options, session.home.settings)
    with session.project.claim() as scratch:
        session.warn_of_uncommitted_changes()
        if "==" in options.good + options.bad:
            session, commits = _releases(session, options.good, options.bad)
        else:
            commits = _commits(session, options.good, options.bad)
            session = replace(session, listed_on=Side(commits[-1]))
        cells = cells_of(session.plans(JUDGED))
        names = [
            (cell.version, cell.digest, cell.asv_name(phase))
            for cell in cells
            for phase in cells[cell]
        ]
        identity = commits, names, bounds, session.budget, session.settings, session.series
        state = session.project.shared_state
        # It lasts until the bisection ends, so that an interrupted one resumes. It is apart from
        # the results, where a probe's lax terms would confirm or dismiss steps.
        store = Store(state / "bisect" / digest_of(identity), reporter.warn, session.redactor)
        keep = EvidenceFolder(state, options.project).keep
        terms = Terms(criteria_of(options, session.home.settings, cells), session.budget, keep)
        found = search(_resuming_judge(session, scratch, store), commits, cells, terms, reporter)
        shutil.rmtree(store.root, ignore_errors=True)
    return found, session.project
