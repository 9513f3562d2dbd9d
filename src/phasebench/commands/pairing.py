"""Pairs two commits: once for `compare`, and as often as the steps of a history call for."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from ..compare.change import Change, pin_changes
from ..compare.contest import Contest
from ..compare.pair import SIDES, Arena
from ..compare.schedule import settle
from ..compare.statistics import ERROR_RATE
from ..compare.verdict import PinChange
from ..errors import UserError
from ..history.archive import Archive
from ..history.search import Search
from ..history.steps import THRESHOLDS, Span, Track, Tracks
from ..measure.cell import Cell
from ..measure.journal import now
from ..measure.phases import BY_METHOD, Phase
from ..project.layout import Kind
from ..project.selection import Plan, cells_of
from ..report.progress import status_line
from ..report.terminal import err, say, warn
from ..results.pairing import Pairing
from .context import Context

Cells = Mapping[Cell, Sequence[Phase]]
# A history's thresholds are wider than a pull request's, so its pairings need less time.
SECONDS_PER_CELL, SMALLEST_BUDGET = 8, 40
MOST_PAIRINGS = 20


def _packages(python: Path) -> dict[str, str]:
    folders = [str(path) for path in python.parents[1].glob("lib/*/site-packages")]
    return {canonicalize_name(d.name): d.version for d in metadata.distributions(path=folders)}


def pair(
    context: Context,
    scratch: Path,
    commits: tuple[str, str],
    cells: Cells,
    thresholds: Mapping[str, float],
    budget: float,
) -> tuple[list[Contest], list[PinChange]]:
    """The settled contests, and the packages that differ between the sides."""
    # A new folder each time, as the compile caches in it must start empty.
    folder = Path(tempfile.mkdtemp(dir=scratch))
    pythons = {
        side: context.install(context.environment(folder, f"env-{side}"), commit)
        for side, commit in zip(SIDES, commits, strict=True)
    }
    arena = Arena(pythons, context.settings, folder)
    share = ERROR_RATE / sum(map(len, cells.values()))
    contests = [Contest(arena, *item, thresholds, share) for item in cells.items()]
    with status_line() as show:
        settle(contests, budget, show)
    shutil.rmtree(folder)
    if context.project.kind is Kind.SUITE:
        change = Change.between(context.project, *commits)
        return contests, change.changed_pins(context.interpreter.version)
    return contests, pin_changes(*map(_packages, pythons.values()))


def _pair_and_store(context: Context, scratch: Path, base: str, head: str, cells: Cells) -> None:
    say(f"Pairing {base[:8]} with {head[:8]} on {len(cells)} cell(s)", console=err)
    budget = max(SMALLEST_BUDGET, SECONDS_PER_CELL * len(cells))
    try:
        contests, pins = pair(context, scratch, (base, head), cells, THRESHOLDS, budget)
    except UserError as error:
        warn(f"They stay unpaired. {error}")
        return
    judged = {}
    for contest in contests:
        for finding in contest.findings():
            name = contest.cell.asv_name(BY_METHOD[finding.benchmark.rpartition(".")[2]])
            kept = ("change", "ratio", "low", "high", "pairs", "reason")
            judged[name] = {field: getattr(finding, field) for field in kept}
            judged[name]["version"] = contest.cell.version
    changed = {pin.package: [pin.before, pin.after] for pin in pins}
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
        change = Change.between(context.project, parent, commit)
        wanted = _pairable(change.affected(plans, context.interpreter.version))
    except UserError as error:
        warn(f"{commit[:8]} stays unpaired. {error}")
        return
    stored = context.store.pairings(context.series.name)
    done = {name for p in stored if (p.base, p.head) == (parent, commit) for name in p.cells}
    # A phase that does not apply leaves no verdict, so any verdict stands for its whole cell.
    judged = {wanted[name][0] for name in done & wanted.keys()}
    if missing := [each for each in wanted.values() if each[0] not in judged]:
        _pair_and_store(context, scratch, parent, commit, _grouped(missing))


def read_tracks(context: Context, archive: Archive, plans: Sequence[Plan]) -> list[Tracks]:
    """The selected cells' in this series, for each environment that it has had."""
    found, names = [], set(_pairable(plans))
    for files in archive.lines(context.series.name).values():
        found.append(tracks := Tracks(archive))
        for snapshot in filter(None, (archive.snapshot(*file) for file in files.items())):
            tracks.add(snapshot, names)
        tracks.propose()
        tracks.judge(context.store.pairings(context.series.name))
    return found


def confirm_steps(
    context: Context,
    scratch: Path,
    archive: Archive,
    lines: Sequence[Tracks],
    plans: Sequence[Plan],
    reach: Span,
) -> None:
    known, hashes = _pairable(plans), [commit.hash for commit in archive.commits]

    @cache
    def change(span: Span) -> Change:
        return Change.between(context.project, hashes[span[0]], hashes[span[1]])

    def may_differ(track: Track, span: Span) -> bool:
        # Releases differ everywhere, and their neighbours are proposed at a low bar instead.
        cell, python = known[track.name][0], context.interpreter.version
        return not context.project.of_releases and change(span).affects(cell, python)

    tracks = (track for line in lines for track in line.tracks.values())
    search = Search((t for t in tracks if t.version == known[t.name][0].version), reach, may_differ)
    for _ in range(MOST_PAIRINGS):
        if (wish := search.next()) is None:
            return
        (base, head), chosen = wish
        cells = _grouped([known[track.name] for track in chosen])
        _pair_and_store(context, scratch, hashes[base], hashes[head], cells)
        for line in lines:
            line.judge(context.store.pairings(context.series.name))
    if search.next():
        warn(f"One command makes at most {MOST_PAIRINGS} pairings. Run it again for the rest.")
