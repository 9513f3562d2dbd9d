"""Pairs the commits of a history, as often as its steps call for."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ..analysis.search import Search
from ..analysis.steps import THRESHOLDS, Span, Track, Tracks
from ..engine.measure import Cells
from ..errors import UserError
from ..model.cell import Cell
from ..model.phases import BY_NAME, Phase
from ..project.diff import Diff
from ..project.history import History
from ..project.selection import Plan, cells_of
from ..report.terminal import err, say, warn
from ..report.why import archive
from ..results.pairing import Pairing
from ..results.result import now
from ..targets.side import Side
from .context import Context
from .pairing import pair

# A history's thresholds are wider than a pull request's, so its pairings need less time.
SECONDS_PER_CELL, SMALLEST_BUDGET = 8, 40
MOST_PAIRINGS = 20


def _pair_and_store(
    context: Context, scratch: Path, base: str, head: str, cells: Cells, explain: bool = True
) -> None:
    def keep(cell: Cell, files: Mapping[str, bytes]) -> str:
        return context.store.add_evidence(context.series.name, archive(files))

    say(f"Pairing {base[:8]} with {head[:8]} on {len(cells)} cell(s)", console=err)
    budget = context.budget or max(SMALLEST_BUDGET, SECONDS_PER_CELL * len(cells))
    sides = Side(base), Side(head)
    try:
        outcome = pair(
            context, scratch, sides, cells, THRESHOLDS, budget, keep if explain else None
        )
    except UserError as error:
        warn(f"They stay unpaired. {error}")
        return
    judged = {
        cell.asv_name(BY_NAME[verdict.phase]): verdict.judgement | {"version": cell.version}
        for cell, verdicts in outcome.verdicts.items()
        for verdict in verdicts
    }
    changed = {pin.package: [pin.before, pin.after] for pin in outcome.pins}
    context.store.add_pairing(context.series.name, Pairing(base, head, now(), judged, changed))


def _pairable(plans: Sequence[Plan]) -> dict[str, tuple[Cell, Phase]]:
    return {
        cell.asv_name(phase): (cell, phase)
        for cell, phases in cells_of(plans).items()
        for phase in phases
        if phase.name in THRESHOLDS
    }


def _grouped(chosen: Sequence[tuple[Cell, Phase]]) -> Cells:
    return {cell: [phase for other, phase in chosen if other == cell] for cell, _ in chosen}


def pair_with_parent(context: Context, scratch: Path, commit: str, plans: Sequence[Plan]) -> None:
    """On the cells that it can affect, so that a step shows even where the series is broken."""
    if (parent := context.project.git.find(f"{commit}^")) is None:
        return
    try:
        diff = Diff.between(context.project, parent, commit)
        wanted = _pairable(diff.affected(plans, context.interpreter.version))
    except UserError as error:
        warn(f"{commit[:8]} stays unpaired. {error}")
        return
    stored = context.store.pairings(context.series.name)
    done = {name for p in stored if (p.base, p.head) == (parent, commit) for name in p.cells}
    # A phase that does not apply leaves no verdict, so any verdict stands for its whole cell.
    judged = {wanted[name][0] for name in done & wanted.keys()}
    if missing := [each for each in wanted.values() if each[0] not in judged]:
        _pair_and_store(context, scratch, parent, commit, _grouped(missing))


def read_tracks(context: Context, history: History, plans: Sequence[Plan]) -> list[Tracks]:
    """The selected cells' in this series, for each environment that it has had."""
    found, names = [], set(_pairable(plans))
    for files in history.series(context.series.name).values():
        found.append(tracks := Tracks(history.positions, context.project.of_releases))
        for position, path in files.items():
            if stored := history.store.read(path, skips=False):
                tracks.add(position, stored.current.values(), names)
        tracks.propose()
        tracks.judge(context.store.pairings(context.series.name))
    return found


def confirm_steps(
    context: Context,
    scratch: Path,
    history: History,
    series: Sequence[Tracks],
    plans: Sequence[Plan],
    reach: Span,
) -> None:
    known, hashes = _pairable(plans), [commit.hash for commit in history.commits]

    @cache
    def diff(span: Span) -> Diff:
        return Diff.between(context.project, hashes[span[0]], hashes[span[1]])

    def may_differ(track: Track, span: Span) -> bool:
        return diff(span).affects(known[track.name][0], context.interpreter.version)

    tracks = (track for each in series for track in each.tracks.values())
    current = (track for track in tracks if track.version == known[track.name][0].version)
    search = Search(current, reach, may_differ, neighbours=context.project.of_releases)
    for _ in range(MOST_PAIRINGS):
        if (wish := search.next()) is None:
            return
        (base, head), chosen = wish
        cells = _grouped([known[track.name] for track in chosen])
        # A change across several measured commits is narrowed down before it is explained.
        is_step = any(not track.between((base, head)) for track in chosen)
        _pair_and_store(context, scratch, hashes[base], hashes[head], cells, is_step)
        for each in series:
            each.judge(context.store.pairings(context.series.name))
    if search.next():
        warn(f"One command makes at most {MOST_PAIRINGS} pairings. Run it again for the rest.")
