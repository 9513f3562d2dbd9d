"""Adds commits to a history: what `run` and `history` share."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

from ..analysis.steps import StepReport
from ..errors import Status
from ..project.history import History
from ..project.layout import Project
from ..project.pending import Shard, remainder
from ..project.selection import Plan, cells_of
from ..results.result import Result
from ..targets.side import Side
from . import confirming
from .options import RecordOptions
from .reporter import Effort
from .session import Session, Uninstallable

WORKING_TREE = ""


@dataclass
class Recorded:
    project: Project
    # By commit or WORKING_TREE, whether they were stored already or are new.
    results: dict[str, list[Result]] = field(default_factory=dict)
    latest: list[Result] = field(default_factory=list)  # all that is known of the last commit
    uninstallable: dict[str, str] = field(default_factory=dict)  # each commit with the reason
    history: History | None = None
    steps: StepReport | None = None
    catalogue: dict[str, Any] = field(default_factory=dict)
    unlisted: Collection[str] = ()  # the files that do not import

    @property
    def statuses(self) -> set[Status]:
        return {result.status for results in self.results.values() for result in results}


class Recorder:
    def __init__(self, session: Session, options: RecordOptions, scratch: Path) -> None:
        self._session, self._options, self._scratch = session, options, scratch
        self._plans = session.plans()
        self._shard = Shard.parse(options.shard) if options.shard else Shard()
        self.recorded = Recorded(
            session.project, catalogue=session.catalogue(), unlisted=session.listing.unlisted
        )

    def share_of(self, commit: str) -> list[Plan]:
        return self._shard.share(self._plans, commit)

    def record(self, commits: Sequence[str]) -> None:
        self.record_plans((commit, self.share_of(commit)) for commit in commits)

    def record_plans(self, work: Iterable[tuple[str, list[Plan]]]) -> None:
        session, recorded = self._session, self.recorded
        try:
            for commit, plans in work:
                if plans:
                    self._measure(commit, plans)
                if self._options.pair_parents and commit in recorded.results:
                    confirming.pair_with_parent(session, self._scratch, commit, plans)
        finally:
            measured = [commit for commit, results in recorded.results.items() if results]
            if measured:
                stored = session.store.stored(session.series.name, session.header(measured[-1]))
                recorded.latest = list(stored.values())
        recorded.history = History(session.project, session.store)
        recorded.steps = self._steps(recorded.history)

    def _describe_benchmarks(self) -> None:
        self._session.store.add_to_catalogue(self.recorded.catalogue)

    def _announce(self, commit: str) -> None:
        session = self._session
        description = session.project.git.describe(commit)
        session.reporter.commit_begins(
            description, session.settings.profile.name, session.series.name
        )

    def _measure(self, commit: str, plans: Sequence[Plan]) -> None:
        session = self._session
        stored = {}
        if not self._options.again:
            stored = session.store.stored(session.series.name, session.header(commit))
        parts = [remainder(plan, stored, session.settings.deadline) for plan in plans]
        missing = [plan for plan, _ in parts]
        known = [result for _, results in parts for result in results]
        if cells_of(missing):
            self._measure_missing(commit, missing, known)
            return
        if not session.store.catalogue():
            self._describe_benchmarks()
        self._announce(commit)
        results = known + [skip for plan in plans for skip in plan.skips]
        self.recorded.results[commit] = results
        session.reporter.commit_ends(results, len(known), None)

    def _measure_missing(self, commit: str, plans: Sequence[Plan], known: list[Result]) -> None:
        session, series = self._session, self._session.series
        try:
            target = session.target(Side(commit), cells_of(plans))
        except Uninstallable as error:
            session.reporter.error(str(error))
            self.recorded.uninstallable[commit] = str(error)
            return
        # Listing the benchmarks may have installed it already.
        started, installing = monotonic(), sum(session.installs)
        session.installs.clear()
        header = session.header(commit)
        self._describe_benchmarks()
        self._announce(commit)
        results = self.recorded.results[commit] = list(known)

        taken: list[Result] = []

        def keep(new: list[Result]) -> None:
            session.store.save(series, header, new)
            taken.extend(new)
            results.extend(new)

        session.measure(target, plans, self._scratch, keep, known)
        effort = Effort(taken, installing + monotonic() - started, installing)
        session.reporter.commit_ends(results, len(known), effort)

    def _steps(self, history: History) -> StepReport:
        """Return the selected cells' steps at these commits, and others that had no verdict."""
        session, by_commit = self._session, self.recorded.results
        names = {result.subject.workload for results in by_commit.values() for result in results}
        plans = [plan for plan in self._plans if plan.name in names]
        series = confirming.selected_tracks(session, history, plans)
        judged_before = {
            (step.track.name, step.span)
            for tracks in series
            for step in tracks.steps()
            if step.judgement
        }
        measured = {history.positions[name] for name in by_commit if name in history.positions}
        if measured and not self._options.no_confirm:
            span = min(measured), max(measured)
            confirming.confirm_steps(session, self._scratch, history, series, plans, span)
        for sentence in history.strays().sentences():
            session.reporter.warn(sentence)
        steps = [
            step
            for tracks in series
            for step in tracks.steps()
            if measured.intersection(step.span) or (step.track.name, step.span) not in judged_before
        ]
        undecided = [
            (track, span)
            for tracks in series
            for track, span in tracks.undecided()
            if measured.intersection(span)
        ]
        comparable = any(len(t.values) > 1 for tracks in series for t in tracks.tracks.values())
        return StepReport(steps, undecided, comparable)
