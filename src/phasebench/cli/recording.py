"""Adds commits to a history: what `run` and `history` share."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from time import monotonic

from ..analysis.steps import StepReport
from ..asv.internals import describe_methods, result_header
from ..asv.methods import asv_class
from ..errors import Status, UserError
from ..project.history import History
from ..project.pending import Shard, remainder
from ..project.selection import Plan, cells_of
from ..report.tables import print_accounts, print_legend, print_tables
from ..report.terminal import err, say, warn
from ..results.result import Result
from ..targets.side import Side
from . import confirming
from .context import Context


class Recording:
    def __init__(self, context: Context, arguments: Namespace, scratch: Path) -> None:
        self._context, self._arguments, self._scratch = context, arguments, scratch
        self._plans = context.plans(arguments)
        self._shard = Shard.parse(arguments.shard) if arguments.shard else Shard()
        self.results: dict[str, list[Result]] = {}  # by commit, whether stored or new
        self.uninstallable: list[str] = []

    def _describe_benchmarks(self) -> None:
        # asv plots only the backends that are described, so an opt-in one stays once it has run.
        stored = (about["params"][:1] for about in self._context.store.catalogue().values())
        known = {value.strip("'") for axes in stored for axis in axes for value in axis}
        asked = (
            each.asking_for([*self._arguments.backend, *known])
            for each in self._context.declarations
        )
        described = (describe_methods(asv_class(each)) for each in asked)
        self._context.store.add_to_catalogue({n: d for each in described for n, d in each.items()})

    def _measure(self, commit: str, plans: Sequence[Plan]) -> None:
        context, started = self._context, monotonic()
        project, store, series = context.project, context.store, context.series
        stored = {} if self._arguments.again else store.stored(series.name, commit)
        parts = [remainder(plan, stored, context.settings.deadline) for plan in plans]
        missing, known = [plan for plan, _ in parts], [r for _, each in parts for r in each]
        if not (cells := cells_of(missing)):
            if not store.catalogue():
                self._describe_benchmarks()
            self._announce(commit)
            self.results[commit] = known + [skip for plan in plans for skip in plan.skips]
            print_tables(self.results[commit])
            return self._sum_up(self.results[commit], len(known))
        try:
            target = context.target(Side(commit), cells)
        except UserError as error:
            say(f"phasebench: {error}", "red", err)
            return self.uninstallable.append(commit)
        installing, date = monotonic() - started, project.git.date(commit)
        header = result_header(project.matrix, series.machine(), series.python, commit, date)
        self._describe_benchmarks()
        self._announce(commit)
        results = self.results[commit] = list(known)
        context.measure(
            target, missing, self._scratch, results, partial(store.save, series, header)
        )
        self._sum_up(results, len(known))
        return print_accounts(results[len(known) :], monotonic() - started, installing)

    def _announce(self, commit: str) -> None:
        context = self._context
        say(f"\n{context.project.git.describe(commit)}", "bold")
        say(f"Profile {context.settings.profile.name}, series {context.series.name}")

    def _sum_up(self, results: Sequence[Result], known: int) -> None:
        print_legend(results)
        if known:
            say(f"{known} result(s) were stored already. --again measures them anew.")

    def measure(self, commits: Sequence[str]) -> None:
        for commit in commits:
            if plans := self._shard.share(self._plans, commit):
                self._measure(commit, plans)
                if self._arguments.pair_parents and commit in self.results:
                    confirming.pair_with_parent(self._context, self._scratch, commit, plans)
        if not (self.results or self.uninstallable):
            say("This shard has no share of the work: the others hold it all.")

    def steps(self, history: History) -> StepReport:
        """The selected cells' steps at these commits, and others that had no verdict yet."""
        context = self._context
        names = {r.subject.workload for results in self.results.values() for r in results}
        plans = [plan for plan in self._plans if plan.name in names]
        series = confirming.read_tracks(context, history, plans)
        old_news = {
            (s.track.name, s.span) for tracks in series for s in tracks.steps() if s.judgement
        }
        reach = [history.positions[name] for name in self.results if name in history.positions]
        if reach and not self._arguments.no_confirm:
            span = min(reach), max(reach)
            confirming.confirm_steps(context, self._scratch, history, series, plans, span)
        for sentence in history.strays().sentences():
            warn(sentence)
        steps = [
            step
            for tracks in series
            for step in tracks.steps()
            if not set(step.span).isdisjoint(reach) or (step.track.name, step.span) not in old_news
        ]
        undecided = [u for tracks in series for u in tracks.undecided() if set(u[1]) & set(reach)]
        comparable = any(len(t.values) > 1 for tracks in series for t in tracks.tracks.values())
        return StepReport(steps, undecided, comparable)

    @property
    def statuses(self) -> set[Status]:
        return {result.status for results in self.results.values() for result in results}
