"""Fills in whatever a history lacks, for a job that runs again and again on changing machines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..model.cell import Cell
from ..model.existing import ExistingCell
from ..model.settings import PROFILES
from ..project.selection import Plan, Selection, cells_of
from ..results.store import Store
from .options import RecordOptions
from .recording import Recorded, Recorder
from .reporter import Reporter
from .session import Session

# Series that agree in these differ only by their processor, which a hosted runner does not choose.
ALIKE = ("gpu", "num_cpu", "flags")


def _files_of_like_series(session: Session) -> dict[str, list[Path]]:
    """Return them by the start of their commit's hash."""
    store = session.store
    own = session.series.machine()
    own["flags"] = session.redactor.listed_settings(own["flags"])
    found: dict[str, list[Path]] = {}
    for folder in sorted(store.root.glob("*/")):
        other = store.machine(folder.name) or {}
        if all(other.get(name) == own[name] for name in ALIKE):
            for path in store.files(folder.name):
                found.setdefault(path.name[:8], []).append(path)
    return found


def _existed(session: Session, commit: str, cell: Cell) -> bool:
    """A new benchmark file starts at its own commit, and not at the start of the history."""
    project = session.project
    module = project.benchmarks.joinpath(*cell.benchmark.split(".")[:-1])
    if isinstance(cell, ExistingCell):
        module = Path(cell.pytest_root or project.benchmarks.parent, *cell.workload.split("."))
    files = [module.with_suffix(".py"), module / "__init__.py"]
    if not module.is_relative_to(project.git.root):
        return True
    return any(project.git.holds(commit, file) for file in files)


def _gaps(session: Session, commit: str, plans: Sequence[Plan], files: list[Path]) -> list[Plan]:
    """Return the plans' cells of which no machine has stored anything at this commit."""
    stored = filter(None, map(session.store.read, files))
    tried = {r.subject.cell for each in stored for r in each.current.values() if r.has_details}

    def is_missing(cell: Cell) -> bool:
        return cell.label not in tried

    missing = [replace(plan.only(is_missing), skips=plan.skips) for plan in plans]
    return [
        plan for plan in missing if plan.cells and _existed(session, commit, next(iter(plan.cells)))
    ]


def _work(
    session: Session, recorder: Recorder, after_each: Callable[[], None]
) -> Iterator[tuple[str, list[Plan]]]:
    git, files = session.project.git, _files_of_like_series(session)
    *earlier, head = (commit.hash for commit in git.timeline(git.commit("HEAD")))
    yield head, recorder.share_of(head)
    start = next((n for n, commit in enumerate(earlier) if commit[:8] in files), len(earlier))
    # A larger profile is for the newest commit alone.
    quick = cells_of(Selection(PROFILES["quick"]).plans(session.declarations))
    for commit in reversed(earlier[start:]):
        after_each()
        share = [
            replace(plan, cells={cell: quick[cell] for cell in plan.cells if cell in quick})
            for plan in recorder.share_of(commit)
        ]
        yield commit, _gaps(session, commit, share, files.get(commit[:8], []))


def catch_up(options: RecordOptions, reporter: Reporter, save: Callable[[Store], None]) -> Recorded:
    """Measure HEAD, and then the gaps since the first measured commit, newest first.

    `save` is called after each commit, and however it ends.
    """
    session = Session.open(options, reporter)
    with session.project.claim() as scratch:
        recorder = Recorder(session, options, scratch)
        try:
            recorder.record_plans(_work(session, recorder, lambda: save(session.store)))
        finally:
            save(session.store)
    return recorder.recorded
