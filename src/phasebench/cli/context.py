"""What every measuring command works with, made from the options that they share."""

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..backends.catalogue import REFUSED
from ..engine.isolation import compiler_flags, overridden
from ..engine.measure import Measurer
from ..errors import Status, UserError
from ..model.cell import Cell
from ..model.declaration import Declaration
from ..model.phases import Phase
from ..model.settings import Settings, parse_seconds
from ..model.target import Target
from ..project.discovery import load_declarations
from ..project.git import Git
from ..project.instrument import link_instrument
from ..project.layout import PROSE, Kind, Project
from ..project.pins import SUITE
from ..project.selection import Plan, Selection, cells_of
from ..report.progress import CellProgress
from ..report.tables import print_tables
from ..report.terminal import err, say, warn
from ..results.result import Result
from ..results.series import Series
from ..results.store import Store
from ..targets.interpreter import Interpreter
from ..targets.kinds import builder_for
from ..targets.side import Side
from ..targets.upstream import Upstream

# With less than this free, a failure is the disk's and not the program's.
FULL_DISK = 2**24


class Uninstallable(UserError):
    pass


@dataclass(frozen=True)
class Context:
    project: Project
    settings: Settings
    interpreter: Interpreter
    declarations_from: Project  # in a framework's history, the project around it
    budget: float | None = None  # for each pairing, if the user set one
    backends: Sequence[str] = ()  # the only ones that a framework's history concerns

    @classmethod
    def of(cls, arguments: Namespace, default_threads: str | None = None) -> "Context":
        given = vars(arguments)
        # The benchmark classes read the environment alone, so it has to be valid too.
        Settings.read()
        for plug_in, reason in REFUSED.items():
            warn(f"The backend plug-in {plug_in} does not load, and is left out: {reason}")
        profile, deadline = given.get("profile"), given.get("deadline")
        keep = given.get("keep_disturbed", False)
        settings = Settings.read(profile, arguments.threads, deadline, default_threads, keep)
        budget = parse_seconds(arguments.budget, "budget") if given.get("budget") else None
        interpreter, project = Interpreter.find(arguments.python), Project.find(Path.cwd())
        return cls(project, settings, interpreter, project, budget)

    def within(self, upstream: Upstream, git: Git | None, tip: str) -> "Context":
        if self.project.kind is Kind.FRAMEWORK:
            raise UserError("This folder is a framework's history. Run from the project instead.")
        project = upstream.prepare(self.project, git, tip, self.interpreter.version, warn)
        return replace(self, project=project, backends=upstream.backends)

    def over_releases(
        self, upstream: Upstream, versions: Sequence[str], python: str | None
    ) -> tuple["Context", list[str]]:
        """With a commit for each release, oldest first."""
        # Here, because its libraries are slow to import.
        from ..targets.releases import Index, commit_releases

        index, earlier = Index(upstream.package, versions), upstream.existing(self.project)
        # The Python of the earlier releases, if it can be, so that these continue their series.
        preferred = [*(earlier.config["pythons"] if earlier else ()), self.interpreter.version]
        interpreter = index.interpreter(python, preferred)
        say(f"Python {interpreter.version}: {interpreter.path}", console=err)
        context = replace(self, interpreter=interpreter).within(upstream, None, "HEAD")
        return context, commit_releases(context.project.git, upstream.package, index.chosen)

    @cached_property
    def series(self) -> Series:
        threads, python = self.settings.threads, self.interpreter.version
        return Series.of_this_machine(threads, python, compiler_flags())

    @cached_property
    def store(self) -> Store:
        return Store(self.project.results, warn)

    @cached_property
    def declarations(self) -> list[Declaration]:
        project = self.declarations_from
        sources = project.sources if project.kind is Kind.PACKAGE else []
        # For a benchmark file that imports its project at the top.
        sys.path += map(str, sources)
        return load_declarations(project.benchmarks, sources, warn)

    def plans(self, arguments: Namespace, phases: Sequence[Phase] = ()) -> list[Plan]:
        backends = arguments.backend or self.backends
        selection = Selection(self.settings.profile, arguments.bench, backends, phases)
        if self.backends and not set(backends) <= set(self.backends):
            raise UserError(f"This framework concerns only: {', '.join(self.backends)}.")
        plans = selection.plans(self.declarations)
        self._warn_of_overridden_settings(plans)
        return plans

    def _warn_of_overridden_settings(self, plans: Sequence[Plan]) -> None:
        inherited = os.environ | self.project.matrix.variables
        if names := overridden(inherited):
            warn(
                f"Set here, but kept from the benchmarks: {', '.join(names)}. phasebench chooses "
                "their caches, devices and paths itself, and --threads sets their threads."
            )
        for cell in {cell.benchmark: cell for cell in cells_of(plans)}.values():
            for name, value in cell.env:
                if inherited.get(name, value) != value:
                    warn(
                        f"{cell.benchmark} declares {name}={value}, which wins where yours differs."
                    )

    def warn_of_uncommitted_changes(self) -> None:
        project = self.project
        if project.kind is Kind.FRAMEWORK:
            return
        paths = [SUITE]
        if project.kind is Kind.PACKAGE:
            measured = (
                f":(glob)**/{name}" for name in ("*.py", "*.toml", "requirements*.txt", "uv.lock")
            )
            paths = [*measured, f":(exclude){project.benchmarks}", *PROSE]
        if changed := project.git.uncommitted(*paths):
            listed = ", ".join(changed[:5]) + (" and more" if len(changed) > 5 else "")
            warn(f"Uncommitted changes are not measured: {listed}. Commit them, or use --here.")

    def _complete(self, target: Target) -> Target:
        path = link_instrument(self.project.instrument), *target.path
        return replace(target, path=path, variables=self.project.matrix.variables)

    def working_tree(self) -> Target:
        """In the interpreter's own environment, where nothing is built or installed."""
        # Outside a checkout, the suite is installed beside the instrument already.
        sources = [] if self.project.managed else self.project.sources
        return self._complete(Target(self.interpreter.path, tuple(sources)))

    def target(self, side: Side, cells: Iterable[Cell]) -> Target:
        """With what these cells need."""
        added = f" with {', '.join(side.packages)}" * bool(side.packages)
        say(f"Installing {self.project.git.describe(side.commit)}{added}", console=err)
        try:
            with err.status("Packages that are new to this machine are downloaded first."):
                built = builder_for(self.project, self.interpreter).build(
                    self.project.git, side, {cell.backend.framework for cell in cells}
                )
        except UserError as error:
            advice = f"\nCheck that this exists for Python {self.interpreter.version}." * bool(
                added
            )
            raise Uninstallable(
                f"Commit {side.commit[:8]} could not be installed{added}:\n  {error}{advice}"
            ) from None
        return replace(self._complete(built), overrides=side.variables)

    def measure(
        self,
        target: Target,
        plans: Sequence[Plan],
        scratch: Path,
        results: list[Result],
        save: Callable[[list[Result]], object] = id,
    ) -> None:
        """Adds each cell's results as it ends, and prints each workload's table when it is whole.

        After an interruption, `results` holds what there is, and that has been printed.
        """
        skips, shown = [skip for plan in plans for skip in plan.skips], set[str]()
        waiting = Counter(cell.benchmark for cell in cells_of(plans))

        def show(finished: Callable[[str], bool]) -> None:
            due = {r.subject.workload for r in results if finished(r.subject.workload)} - shown
            print_tables([result for result in results if result.subject.workload in due])
            shown.update(due)

        try:
            with (
                tempfile.TemporaryDirectory(dir=scratch) as folder,
                CellProgress(plans, self.store.latest_costs(self.series.name)) as progress,
            ):
                for found in Measurer(target, self.settings, Path(folder)).measure(cells_of(plans)):
                    if found[0].status.broken and shutil.disk_usage(folder).free < FULL_DISK:
                        raise UserError(
                            "The disk is full. Free some space, and the same command resumes."
                        )
                    # The known skips go with the first.
                    save(found + skips)
                    results += found + skips
                    skips, workload = [], found[0].subject.workload
                    progress.advance(found[0])
                    waiting[workload] -= 1
                    if not waiting[workload]:
                        with progress.paused():
                            show(lambda name: not waiting[name])
        finally:
            ran = {r.subject.workload for r in results if r.status is not Status.SKIPPED}
            show(ran.__contains__)
