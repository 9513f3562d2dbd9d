"""What every command works with, made from the options that they share."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..history.commit import Measurer
from ..measure.phases import Phase
from ..measure.settings import Settings
from ..pins import SUITE
from ..project.asv import Asv
from ..project.interpreter import Interpreter
from ..project.layout import Project
from ..project.selection import Plan, Selection, load_classes
from ..report.progress import CellProgress
from ..report.terminal import err, say
from ..results.outcome import Outcome
from ..results.series import Series
from ..results.store import Store


@dataclass(frozen=True)
class Context:
    project: Project
    settings: Settings
    interpreter: Interpreter
    series: Series

    @classmethod
    def of(cls, arguments: Namespace, default_threads: str | None = None) -> "Context":
        given = vars(arguments)
        # The benchmark classes read the environment alone, so it has to be valid too.
        Settings.read()
        threads = arguments.threads or os.environ.get("PHASEBENCH_THREADS") or default_threads
        settings = Settings.read(given.get("profile"), threads, given.get("deadline"))
        interpreter = Interpreter.find(arguments.python)
        series = Series.of_this_machine(settings.threads, interpreter.version)
        return cls(Project.find(Path.cwd()), settings, interpreter, series)

    @property
    def history(self) -> Store:
        return Store(self.project.results, self.series)

    def plans(self, arguments: Namespace, phases: Sequence[Phase] = ()) -> list[Plan]:
        selection = Selection(self.settings.profile, arguments.bench, arguments.backend, phases)
        return selection.plans(load_classes(self.project.benchmarks))

    def asv(self, folder: Path, environments: str = "env") -> Asv:
        return Asv(self.project, self.interpreter, self.series.machine(), folder, environments)

    def warn_of_uncommitted_changes(self) -> None:
        if changed := self.project.git.uncommitted(SUITE):
            say(
                f"Uncommitted changes are not measured: {', '.join(changed)}. Commit them first.",
                "yellow",
                err,
            )

    def install(self, asv: Asv, commit: str) -> Path:
        say(f"Installing {self.project.git.describe(commit)}", console=err)
        with err.status("A new environment takes a minute or two."):
            return asv.install(commit)

    def measure(self, measurer: Measurer, commit: str, plans: Sequence[Plan]) -> list[Outcome]:
        with CellProgress(plans, self.history.latest_costs()) as progress:
            return [
                outcome
                for plan in plans
                for outcome in measurer.measure(commit, plan, progress.advance)
            ]
