"""Measures commits or the working tree, or only validates their cells."""

from ..errors import UserError
from ..model.phases import ERROR
from ..project.pending import commits_in
from ..project.selection import cells_of
from ..results.result import Result
from ..targets.side import Side
from .options import Options, RunOptions
from .recording import WORKING_TREE, Recorded, Recorder
from .reporter import Reporter
from .session import Session


class Interrupted(KeyboardInterrupt):
    """It carries what had been measured."""

    def __init__(self, recorded: Recorded) -> None:
        self.recorded = recorded


def _run_here(session: Session, options: RunOptions) -> Recorded:
    if options.range or options.shard or options.pair_parents:
        raise UserError(
            "--here measures the working tree alone. Leave out the range and its options."
        )
    plans = session.plans()
    results: list[Result] = []
    recorded = Recorded(session.project, {WORKING_TREE: results}, latest=results)
    recorded.catalogue, recorded.unlisted = session.catalogue(), session.listing.unlisted
    with session.project.claim() as scratch:
        try:
            session.measure(session.working_tree(), plans, scratch, results.extend)
        except KeyboardInterrupt:
            raise Interrupted(recorded) from None
    return recorded


def run(options: RunOptions, reporter: Reporter) -> Recorded:
    session = Session.open(options, reporter, in_place=options.here)
    if options.here:
        return _run_here(session, options)
    project = session.project
    with project.claim() as scratch:
        recorder = Recorder(session, options, scratch)
        commits = commits_in(options.range or "HEAD", project, session.store, session.series.name)
        session.warn_of_uncommitted_changes()
        try:
            recorder.record(commits)
        except KeyboardInterrupt:
            raise Interrupted(recorder.recorded) from None
    return recorder.recorded


def list_cells(options: Options, reporter: Reporter) -> tuple[list[str], bool]:
    """Return the names of the selected cells, and whether every benchmark file was imported."""
    session = Session.open(options, reporter)
    with session.project.claim():
        cells = cells_of(session.plans())
    return [cell.label for cell in cells], not session.listing.unlisted


def install(options: Options, reporter: Reporter) -> None:
    """Install what HEAD's cells need, which fills the installers' caches."""
    session = Session.open(options, reporter)
    with session.project.claim():
        session.target(Side(session.project.git.commit("HEAD")), cells_of(session.plans()))


def check(options: Options, reporter: Reporter) -> list[Result]:
    """Validate HEAD's cells against their references, without timing or keeping anything."""
    session = Session.open(options, reporter)
    results: list[Result] = []
    with session.project.claim() as scratch:
        plans = session.plans([ERROR])
        commit = session.project.git.commit("HEAD")
        session.warn_of_uncommitted_changes()
        target = session.target(Side(commit), cells_of(plans))
        session.measure(target, plans, scratch, results.extend)
    return results
