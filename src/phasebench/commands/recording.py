"""Adds commits to a history: what `run` and `history` share."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from ..errors import Status, UserError
from ..history.archive import Archive
from ..history.commit import Measurer
from ..history.pending import Shard, remainder
from ..history.steps import Step
from ..project.selection import Plan
from ..report.tables import print_accounts, print_results
from ..report.terminal import err, say, warn
from ..results.outcome import Outcome
from . import pairing
from .context import Context


class Recording:
    def __init__(self, context: Context, arguments: Namespace, scratch: Path) -> None:
        self._context, self._arguments, self._scratch = context, arguments, scratch
        self._plans = context.plans(arguments)
        self._shard = Shard.parse(arguments.shard) if arguments.shard else Shard()
        self._measurer = Measurer(context.environment(scratch), context.series, context.store)
        self.outcomes: dict[str, list[Outcome]] = {}  # by commit, whether stored or new
        self.uninstallable: list[str] = []

    def _measure(self, commit: str, plans: Sequence[Plan]) -> None:
        context, started = self._context, monotonic()
        stored = {} if self._arguments.again else context.store.stored(context.series.name, commit)
        parts = [remainder(plan, stored, context.settings.deadline) for plan in plans]
        missing, known = [plan for plan, _ in parts], [o for _, each in parts for o in each]
        measuring = any(plan.cells for plan in missing)
        if measuring or not context.store.catalogue():
            try:
                context.install(self._measurer.asv, commit)
            except UserError as error:
                say(f"phasebench: {error}", "red", err)
                self.uninstallable.append(commit)
                return
            context.store.add_to_catalogue(self._measurer.catalogue())
        installing = monotonic() - started
        fresh = context.measure(self._measurer, commit, missing)
        order = [plan.name for plan in plans]
        self.outcomes[commit] = sorted(known + fresh, key=lambda o: order.index(o.cell.benchmark))
        say(f"\n{context.project.git.describe(commit)}", "bold")
        say(f"Profile {context.settings.profile.name}, series {context.series.name}")
        print_results(self.outcomes[commit])
        if known:
            say(f"{len(known)} result(s) were stored already. --again measures them anew.")
        if measuring:
            print_accounts(fresh, monotonic() - started, installing)

    def measure(self, commits: Sequence[str]) -> None:
        for commit in commits:
            if plans := self._shard.share(self._plans, commit):
                self._measure(commit, plans)
                if self._arguments.pair_parents and commit in self.outcomes:
                    pairing.pair_with_parent(self._context, self._scratch, commit, plans)
        if not (self.outcomes or self.uninstallable):
            say("This shard has no share of the work: the others hold it all.")

    def steps(self, archive: Archive) -> list[Step]:
        """The selected cells' steps at these commits, and others that had no verdict yet."""
        context = self._context
        names = {o.cell.benchmark for outcomes in self.outcomes.values() for o in outcomes}
        plans = [plan for plan in self._plans if plan.name in names]
        lines = pairing.read_tracks(context, archive, plans)
        old_news = {(s.track.name, s.span) for line in lines for s in line.steps() if s.judgement}
        reach = [archive.positions[name] for name in self.outcomes if name in archive.positions]
        if reach and not self._arguments.no_confirm:
            span = min(reach), max(reach)
            pairing.confirm_steps(context, self._scratch, archive, lines, plans, span)
        for sentence in archive.strays().sentences():
            warn(sentence)
        return [
            step
            for line in lines
            for step in line.steps()
            if not set(step.span).isdisjoint(reach) or (step.track.name, step.span) not in old_news
        ]

    @property
    def statuses(self) -> set[Status]:
        return {outcome.status for outcomes in self.outcomes.values() for outcome in outcomes}
