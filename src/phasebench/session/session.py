"""What every use of the engine works with: a project, settings, a Python and a reporter."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from time import monotonic
from typing import Any

from ..asv.internals import Matrix, result_header
from ..backends.catalogue import FOR_ABSENT_GPUS, REFUSED
from ..engine.group import Engine
from ..engine.isolation import compiler_flags, overridden
from ..engine.measure import Measurer
from ..errors import UserError
from ..model.cell import Cell
from ..model.declaration import Declaration
from ..model.phases import Phase
from ..model.redaction import Redactor
from ..model.settings import Settings, opted_in, parse_seconds
from ..model.source import digest_of
from ..model.target import Target
from ..project.bytecode import drop_outdated_bytecode
from ..project.config import (
    COMMANDS,
    CONFIG,
    as_variables,
    departures,
    other_configs,
    pythons_of,
    values_of_asv,
)
from ..project.git import Git
from ..project.instrument import link_phasebench
from ..project.inventory import Inventory
from ..project.layout import PROSE, Kind, Project
from ..project.listing import NoBenchmarks, list_package, list_tests
from ..project.packaging import SETTING
from ..project.pins import SUITE
from ..project.pyproject import allowed_pythons
from ..project.selection import Plan, Selection, cells_of
from ..results.redacting import redacted_result
from ..results.result import Result
from ..results.series import Series
from ..results.store import Store
from ..targets.builder import Builder
from ..targets.environments import Environments
from ..targets.interpreter import Interpreter
from ..targets.side import Side
from ..targets.upstream import Upstream
from .options import Options
from .reporter import Reporter

# With less than this free, a failure is the disk's and not the program's.
FULL_DISK = 2**24
# Of asv's description of a benchmark, what the user may write freely.
FREE_TEXTS = ("code", "pretty_name", "pretty_source")


class Uninstallable(UserError):
    pass


def _python_of_project(project: Project, running: Interpreter, notes: list[str]) -> Interpreter:
    """Return one that the project allows, and if possible one that its config asks for."""
    allowed = allowed_pythons(project.sources[-1], running.version)
    asked = pythons_of(project.config, running.version)
    for version in sorted(allowed, key=lambda each: each not in asked):
        if found := running if version == running.version else Interpreter.search(version):
            if version not in asked and "pythons" in project.config:
                notes.append(
                    f"The asv config asks for Python {' or '.join(asked)}, and phasebench found "
                    f"none that it can use. It uses {version} instead."
                )
            return found
    raise UserError(
        f"The project needs Python {' or '.join(allowed)}, and none was found. Install one, and "
        "give its path with --python."
    )


def _require_own_suite_is_meant(options: Options, reporter: Reporter) -> None:
    """Without a config the installed suite is measured, which a user's repository seldom wants."""
    try:
        root = Git.around(options.project).root
    except UserError:
        return
    missing = f"The repository {root} has no {CONFIG}"
    if others := other_configs(root):
        named = " or ".join(os.path.relpath(root / each, options.project) for each in others[:3])
        raise UserError(f"{missing}. If its config is {named}, name that with --config.")
    remedy = "Give --config FILE or --pytest PATH, or run `phasebench init`."
    if options.names_commits:
        raise UserError(f"{missing}, so it has no benchmarks to measure. {remedy}")
    reporter.warn(f"{missing}, so this uses phasebench's own suite. {remedy}")


@dataclass(frozen=True)
class Session:
    options: Options
    reporter: Reporter
    project: Project
    engine: Engine
    interpreter: Interpreter
    home: Project  # it holds the benchmarks. In a framework's history, it is the project around it
    listed_on: Side | None  # where the benchmarks are imported to list them. None is in place
    departures: Sequence[str]  # from what the config asks for
    backends: Sequence[str] = ()  # the only ones that a framework's history concerns
    builder: Callable[[Project, Environments], Builder] = Builder
    # It marks the environments that this command builds.
    command_id: str = field(default_factory=lambda: secrets.token_hex(8))
    installs: list[float] = field(default_factory=list)  # the seconds of those yet to be reported

    @classmethod
    def open(cls, options: Options, reporter: Reporter, in_place: bool = False) -> "Session":
        """`in_place` says that the working tree is measured, and nothing is installed."""
        # The benchmark classes read the environment alone, so it has to be valid too.
        Settings.read()
        for plug_in, reason in REFUSED.items():
            reporter.warn(f"The backend plug-in {plug_in} does not load, and is left out: {reason}")
        tests = options.project / options.pytest if options.pytest else None
        project = Project.find(options.project, bool(tests), options.config)
        project = project.with_tests(tests, options.k)
        if project.managed:
            _require_own_suite_is_meant(options, reporter)
        else:
            drop_outdated_bytecode(project)
        settings = Settings.read(
            options.profile,
            options.threads,
            options.deadline,
            options.keep_disturbed,
            vars(project.settings),
        )
        if options.budget is not None:
            parse_seconds(options.budget, "budget")
        interpreter, notes = Interpreter.find(options.python), []
        if project.kind is Kind.PACKAGE and not in_place:
            notes = departures(project.config, interpreter.version)
            if not options.python:
                interpreter = _python_of_project(project, interpreter, notes)
        for note in notes:
            reporter.warn(note)
        engine, side = Engine(settings), None if in_place else Side("HEAD")
        return cls(options, reporter, project, engine, interpreter, project, side, notes)

    @property
    def settings(self) -> Settings:
        return self.engine.settings

    @property
    def budget(self) -> float | None:
        return self.options.budget or self.home.settings.budget

    @property
    def patterns(self) -> Sequence[str]:
        return self.options.bench or self.home.settings.bench

    @property
    def chosen_backends(self) -> Sequence[str]:
        usual = [
            name for name in self.backends if name not in FOR_ABSENT_GPUS or name in opted_in()
        ]
        return self.options.backend or usual or self.home.settings.backend

    def within(self, upstream: Upstream, git: Git | None, tip: str) -> "Session":
        """Return the session for a framework's history."""
        if self.project.kind is Kind.FRAMEWORK:
            raise UserError("This folder is a framework's history. Run from the project instead.")
        python = self.interpreter.version
        project = upstream.prepare(self.project, git, tip, python, self.reporter.warn)
        within = replace(self, project=project, backends=upstream.backends)
        # The sides that it is asked about are the framework's, and not the project's.
        return replace(within, listed_on=Side("HEAD"))

    def over_releases(
        self, upstream: Upstream, versions: Sequence[str]
    ) -> tuple["Session", list[str]]:
        """Return the session for these releases, and a commit for each, oldest first."""
        # Here, because its libraries are slow to import.
        from ..targets.releases import Index, commit_releases

        index = Index(upstream.package, versions)
        earlier = upstream.existing(self.project)
        # The Python of the earlier releases, if it can be, so that these continue their series.
        preferred = [*(earlier.config["pythons"] if earlier else ()), self.interpreter.version]
        interpreter = index.interpreter(self.options.python, preferred)
        self.reporter.note(f"Python {interpreter.version}: {interpreter.path}")
        session = replace(self, interpreter=interpreter).within(upstream, None, "HEAD")
        return session, commit_releases(session.project.git, upstream.package, index.chosen)

    @cached_property
    def matrix(self) -> Matrix:
        return self.project.matrix(self.interpreter.version)

    @cached_property
    def series(self) -> Series:
        threads, python = self.settings.threads, self.interpreter.version
        return Series.of_this_machine(threads, python, compiler_flags())

    @cached_property
    def store(self) -> Store:
        return Store(self.project.results, self.reporter.warn, self.redactor)

    @cached_property
    def redactor(self) -> Redactor:
        return self.options.redactor(self.home.root)

    def header(self, commit: str) -> dict[str, Any]:
        """Return what heads the file of this commit's results, and gives it its name."""
        series, date = self.series, self.project.git.date(commit)
        return result_header(self.matrix, series.machine(), series.python, commit, date)

    def listing_of(self, project: Project, side: Side | None) -> Inventory:
        """Return what the project's files declare, where they import this side's code."""
        deadline = self.settings.deadline
        if project.kind is not Kind.PACKAGE:
            return list_package(project.benchmarks, [], deadline)
        at_home = replace(self, project=self.home)

        @cache
        def target() -> Target:
            if side is None:
                return at_home.working_tree()
            return at_home.target(replace(side, commit=self.home.git.commit(side.commit)), ())

        found = Inventory()
        has_package = (project.benchmarks / "__init__.py").exists()
        if not project.tests or (has_package and not self.options.pytest):
            timeout = project.config.get("default_benchmark_timeout", 0)
            found = list_package(project.benchmarks, project.sources, deadline, target, timeout)
        if project.tests:
            installed = target()
            self.reporter.note("Collecting the tests")
            tests = list_tests(project.tests, deadline, installed)
            found.declarations += tests.declarations
            found.unlisted |= tests.unlisted
        return found

    @cached_property
    def listing(self) -> Inventory:
        found = self.listing_of(self.home, self.listed_on)
        unlisted = (
            f"{file} is left out, as it does not import: {cause}"
            for file, cause in found.unlisted.items()
        )
        for text in (*found.warnings, *unlisted):
            self.reporter.warn(text)
        return found

    @cached_property
    def declarations(self) -> list[Declaration]:
        found = self.listing.declarations
        if not found and self.listing.unlisted:
            file, cause = next(iter(self.listing.unlisted.items()))
            if "No module named" in cause:
                cause += ". Add it to the project's dependencies, or name the group that has it"
            raise UserError(f"No benchmark could be imported. In {file}: {cause}")
        if not found and self.home.tests:
            arguments = " ".join(self.home.tests.arguments)
            raise NoBenchmarks(
                f"`pytest {arguments}` finds no test that uses `benchmark`. Check those."
            )
        if not found:
            raise NoBenchmarks(
                f"{self.home.benchmarks} holds no benchmark. `phasebench init` adds an example."
            )
        if self.home.kind is not Kind.PACKAGE:
            return found
        # Other extras or commands install other packages, so what is stored no longer stands.
        installing = [self.home.config.get(key) for key in (*COMMANDS, SETTING, "repo_subdir")]
        return [replace(each, digest=digest_of((each.digest, installing))) for each in found]

    def catalogue(self) -> dict[str, Any]:
        """Return asv's description of the benchmarks, with the backends that were asked for."""
        # asv plots only the backends that are described, so an opt-in one stays once it has run.
        stored = (about["params"][:1] for about in self.store.catalogue().values())
        backends = {value.strip("'") for axes in stored for axis in axes for value in axis}
        catalogue: dict[str, Any] = {}
        for declaration in self.declarations:
            catalogue |= declaration.asking_for([*self.chosen_backends, *backends]).catalogue()
        for name, about in catalogue.items():
            texts = {key: about[key] for key in FREE_TEXTS if key in about}
            catalogue[name] = about | self.redactor.content(texts)
        return catalogue

    def plans(
        self,
        phases: Sequence[Phase] = (),
        with_own: bool = False,
        declarations: Sequence[Declaration] = (),
    ) -> list[Plan]:
        backends = self.chosen_backends
        selection = Selection(self.settings.profile, self.patterns, backends, phases, with_own)
        if self.backends and not set(backends) <= set(self.backends):
            raise UserError(f"This framework concerns only: {', '.join(self.backends)}.")
        plans = selection.plans(declarations or self.declarations)
        self._warn_of_overridden_settings(plans)
        return plans

    def _warn_of_overridden_settings(self, plans: Sequence[Plan]) -> None:
        inherited = os.environ | self.matrix.variables
        if names := overridden(inherited, {cell.backend.framework for cell in cells_of(plans)}):
            self.reporter.warn(
                f"Set here, but kept from the benchmarks: {', '.join(names)}. phasebench chooses "
                "their caches, devices and paths itself, and --threads sets their threads."
            )
        for cell in {cell.benchmark: cell for cell in cells_of(plans)}.values():
            for name, value in cell.env:
                if inherited.get(name, value) != value:
                    self.reporter.warn(
                        f"{cell.benchmark} declares {name}, and its value wins where yours differs."
                    )

    def warn_of_uncommitted_changes(self) -> None:
        project = self.project
        if project.kind is Kind.FRAMEWORK:
            return
        paths = [SUITE]
        if project.kind is Kind.PACKAGE:
            names = "*.py", "*.toml", "*.lock", "requirements*.txt"
            measured = (f":(glob)**/{name}" for name in names)
            paths = [*measured, *PROSE]
            if project.git.root in project.benchmarks.parents:
                paths.append(f":(exclude){project.benchmarks}")
            if project.tests:
                paths += [":(exclude,glob)**/*test*.py", ":(exclude,glob)test*/**"]
        if changed := project.git.uncommitted(*paths):
            listed = ", ".join(changed[:5]) + (" and more" if len(changed) > 5 else "")
            self.reporter.warn(
                f"Uncommitted changes are not measured: {listed}. Commit them, or use --here."
            )

    def _complete(self, target: Target, project: Project, commit: str = "") -> Target:
        values = values_of_asv(
            project.config, project.state.parent, target.python.parents[1], commit
        )
        whereabouts = as_variables(values | {"build_dir": str(target.source or "")})
        return replace(
            target,
            path=(link_phasebench(project.links), *target.path),
            variables=project.matrix(self.interpreter.version).variables,
            whereabouts=whereabouts | {"PATH": target.search_path},
            tracebacks=project.tracebacks,
        )

    def working_tree(self) -> Target:
        """Return the working tree, in the interpreter's own environment, installing nothing."""
        # Outside a checkout, the suite is installed beside phasebench already.
        sources = [] if self.project.managed else self.project.sources
        return self._complete(Target(self.interpreter.path, tuple(sources)), self.project)

    def target(self, side: Side, cells: Collection[Cell]) -> Target:
        """Return a target for this side, with what these cells need installed."""
        added = f" with {', '.join(side.packages)}" if side.packages else ""
        described = self.project.git.describe(side.commit)
        self.reporter.note(self.redactor.without_secrets(f"Installing {described}{added}"))
        # It may be a link, to another disk or to the environments of another checkout.
        folder, python = (self.project.shared_state / "targets").resolve(), self.interpreter
        environments = Environments(folder, python.path, python.version, self.command_id)
        project, began = self.project.configured_as(side.config), monotonic()
        builder = self.builder(project, environments)
        try:
            with self.reporter.waiting("Packages that are new to this machine are downloaded."):
                built = builder.build(side, {cell.backend for cell in cells})
        except UserError as error:
            message = f"Commit {side.commit[:8]} could not be installed{added}:\n  {error}"
            if re.search(r"requires[ -](a different )?python", str(error), re.IGNORECASE):
                message += (
                    f"\nThis is Python {self.interpreter.version}. Name another with --python."
                )
            elif side.packages:
                message += f"\nCheck that this exists for Python {self.interpreter.version}."
            raise Uninstallable(self.redactor.text(message)) from None
        self.installs.append(monotonic() - began)
        return replace(self._complete(built, project, side.commit), overrides=side.variables)

    def measure(
        self,
        target: Target,
        plans: Sequence[Plan],
        scratch: Path,
        keep: Callable[[list[Result]], object],
        known: Sequence[Result] = (),
    ) -> None:
        """Give `keep` each cell's results as it ends, so that an interruption loses no more."""
        skips = [skip for plan in plans for skip in plan.skips]
        costs = self.store.latest_costs(self.series.name)
        with (
            tempfile.TemporaryDirectory(dir=scratch) as folder,
            self.engine.forking() as engine,
            self.reporter.measuring(plans, costs, known) as report,
        ):
            for found in Measurer(target, engine, Path(folder)).measure(cells_of(plans)):
                is_broken = any(result.status.broken for result in found)
                if is_broken and shutil.disk_usage(folder).free < FULL_DISK:
                    raise UserError(
                        "The disk is full. Free some space, and the same command resumes."
                    )
                # The known skips go with the first.
                found = [redacted_result(result, self.redactor) for result in found] + skips
                keep(found)
                report(found)
                skips = []
        if self.project.tracebacks.exists():
            self.reporter.note(f"The tracebacks are in {os.path.relpath(self.project.tracebacks)}.")
