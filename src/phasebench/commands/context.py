"""What every command works with, made from the options that they share."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..errors import UserError
from ..history.commit import Measurer
from ..history.framework import Framework
from ..measure.benchmark import Benchmark
from ..measure.phases import Phase
from ..measure.settings import Settings
from ..pins import SUITE
from ..project.asv import CurrentEnvironment, Environment
from ..project.git import Git
from ..project.instrument import link_instrument
from ..project.interpreter import Interpreter
from ..project.layout import PROSE, Kind, Project
from ..project.selection import Plan, Selection, load_classes
from ..report.progress import CellProgress
from ..report.terminal import err, say, warn
from ..results.outcome import Outcome
from ..results.series import Series
from ..results.store import Store


@dataclass(frozen=True)
class Context:
    project: Project
    settings: Settings
    interpreter: Interpreter
    backends: Sequence[str] = ()  # the only ones that a framework's history concerns
    here: bool = False  # the working tree, in the interpreter's own environment

    @classmethod
    def of(cls, arguments: Namespace, default_threads: str | None = None) -> "Context":
        given = vars(arguments)
        # The benchmark classes read the environment alone, so it has to be valid too.
        Settings.read()
        profile, deadline = given.get("profile"), given.get("deadline")
        settings = Settings.read(profile, arguments.threads, deadline, default_threads)
        interpreter, project = Interpreter.find(arguments.python), Project.find(Path.cwd())
        if project.kind is Kind.PACKAGE:
            # For a benchmark file that imports its project at the top.
            sys.path += map(str, project.sources)
            settings = replace(settings, path=(str(link_instrument(project.instrument)),))
        return cls(project, settings, interpreter)

    def in_working_tree(self) -> "Context":
        # Outside a checkout, the suite is installed beside the instrument already.
        sources = [] if self.project.managed else self.project.sources
        path = (*map(str, sources), *self.settings.path)
        return replace(self, settings=replace(self.settings, path=path), here=True)

    def within(self, framework: Framework, git: Git | None, tip: str) -> "Context":
        if self.project.kind is Kind.FRAMEWORK:
            raise UserError("This folder is a framework's history. Run from the project instead.")
        project = framework.prepare(self.project, git, tip, self.interpreter.version, warn)
        return replace(self, project=project, backends=framework.backends)

    @cached_property
    def series(self) -> Series:
        return Series.of_this_machine(self.settings.threads, self.interpreter.version)

    @cached_property
    def store(self) -> Store:
        return Store(self.project.results, warn)

    @cached_property
    def classes(self) -> list[type[Benchmark]]:
        return load_classes(self.project.benchmarks)

    def plans(self, arguments: Namespace, phases: Sequence[Phase] = ()) -> list[Plan]:
        backends = arguments.backend or self.backends
        selection = Selection(self.settings.profile, arguments.bench, backends, phases)
        if self.backends and not set(backends) <= set(self.backends):
            raise UserError(f"This framework concerns only: {', '.join(self.backends)}.")
        return selection.plans(self.classes)

    def environment(self, scratch: Path, name: str = "env") -> Environment:
        kind = CurrentEnvironment if self.here else Environment
        asv = kind(self.project, scratch, self.interpreter, self.series.machine(), name)
        asv.variables |= self.settings.environment()
        if self.settings.path:
            asv.variables["ASV_PYTHONPATH"] = os.pathsep.join(self.settings.path)
        return asv

    def warn_of_uncommitted_changes(self) -> None:
        project = self.project
        if project.kind is Kind.FRAMEWORK:
            return
        paths = [SUITE]
        if project.kind is Kind.PACKAGE:
            measured = (f":(glob)**/{name}" for name in ("*.py", "*.toml", "requirements*.txt"))
            paths = [*measured, f":(exclude){project.benchmarks}", *PROSE]
        if changed := project.git.uncommitted(*paths):
            listed = ", ".join(changed[:5]) + (" and more" if len(changed) > 5 else "")
            warn(f"Uncommitted changes are not measured: {listed}. Commit them, or use --here.")

    def install(self, asv: Environment, commit: str) -> Path:
        say(f"Installing {self.project.git.describe(commit)}", console=err)
        with err.status("A new environment takes a minute or two."):
            return asv.install(commit)

    def measure(self, measurer: Measurer, commit: str, plans: Sequence[Plan]) -> list[Outcome]:
        with CellProgress(plans, self.store.latest_costs(self.series.name)) as progress:
            return [
                outcome
                for plan in plans
                for outcome in measurer.measure(commit, plan, progress.advance)
            ]
