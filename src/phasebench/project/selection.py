"""Chooses cells and phases from the working tree's benchmark classes."""

import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module, util
from pathlib import Path

from ..backends import BACKENDS
from ..errors import UserError
from ..measure.benchmark import Benchmark
from ..measure.cell import Cell
from ..measure.phases import Phase
from ..measure.settings import PROFILES, Profile
from ..measure.visits import COLD

# Typical seconds to start a framework and compile one program.
FIRST_COMPILE = {"numpy": 0, "scipy": 0, "jax": 2, "nabla": 20}


@dataclass
class Plan:
    """The chosen part of one benchmark class."""

    name: str
    cells: dict[Cell, list[Phase]] = field(default_factory=dict)
    # Chosen, but known to be skipped without starting a process.
    skips: list[tuple[Cell, Phase, str]] = field(default_factory=list)

    def asv_names(self) -> list[str]:
        return [cell.asv_name(phase) for cell, phases in self.cells.items() for phase in phases]

    def by_phase(self) -> dict[Phase, list[Cell]]:
        """Those that need a cold process come first, as it measures the others on its way."""
        found: dict[Phase, list[Cell]] = {phase: [] for phase in reversed(COLD)}
        for cell, phases in self.cells.items():
            for phase in phases:
                found.setdefault(phase, []).append(cell)
        return {phase: cells for phase, cells in found.items() if cells}

    def pattern(self, phase: Phase) -> str:
        """asv's `-b` for exactly these cells of one method."""
        names = (re.escape(cell.asv_name(phase)) for cell in self.by_phase()[phase])
        return f"^(?:{'|'.join(names)})$"

    def only(self, wanted: Callable[[Cell], bool]) -> "Plan":
        return Plan(self.name, {cell: p for cell, p in self.cells.items() if wanted(cell)})

    @property
    def family(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def expected_seconds(self) -> float:
        """Without the GPU cells, so that machines with and without one agree on it."""
        on_cpu = self.only(lambda cell: cell.backend.device == "cpu").cells
        return 1 + sum(expected_seconds(cell, phases) for cell, phases in on_cpu.items())


def cells_of(plans: Sequence[Plan]) -> dict[Cell, list[Phase]]:
    return {cell: phases for plan in plans for cell, phases in plan.cells.items()}


def expected_seconds(cell: Cell, phases: Sequence[Phase]) -> float:
    """A guess, for a cell that has never been measured."""
    return FIRST_COMPILE[cell.backend.framework] + len(phases) / 3


def check_patterns(patterns: Sequence[str], option: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise UserError(
                f"{option} {pattern!r} is not a regular expression: {error}. "
                "Put a backslash before a literal bracket."
            ) from None


def _import_error(error: Exception, folder: Path) -> UserError:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    where = f"{own[-1].filename}, line {own[-1].lineno}" if own else folder
    if isinstance(error, UserError):
        return UserError(f"{where}: {error}")
    message = f"The benchmarks do not import: {where}: {type(error).__name__}: {error}."
    if isinstance(error, ImportError):
        message += " Import frameworks and your own package inside the methods that use them."
    return UserError(message)


def load_classes(folder: Path) -> list[type[Benchmark]]:
    """Only files that mention phasebench are imported. Plain benchmarks may need anything."""
    if not (folder / "__init__.py").exists():
        raise UserError(f"{folder} is not a package of benchmarks. Run `phasebench init`.")
    files = [file for file in sorted(folder.rglob("*.py")) if b"phasebench" in file.read_bytes()]
    paths = [(folder.name, *file.relative_to(folder).with_suffix("").parts) for file in files]
    spec = util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None and spec.loader is not None
    package = sys.modules[folder.name] = util.module_from_spec(spec)
    try:
        # Its own imports are the plain benchmarks' concern, unless a class turns out to need them.
        with suppress(ImportError):
            spec.loader.exec_module(package)
        names = [".".join(path) for path in paths if not any("." in part for part in path)]
        modules = [import_module(name.removesuffix(".__init__")) for name in names]
    except Exception as error:
        raise _import_error(error, folder) from None
    classes = [
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Benchmark)
        and member.__module__ == module.__name__
    ]
    if not classes:
        raise UserError(
            f"{folder} holds no phasebench class. `phasebench init` adds an example of one."
        )
    return classes


@dataclass(frozen=True)
class Selection:
    profile: Profile
    patterns: Sequence[str] = ()
    backends: Sequence[str] = ()
    # Only these, whatever the profile's phases are.
    phases: Sequence[Phase] = ()

    def __post_init__(self) -> None:
        for backend in self.backends:
            if backend not in BACKENDS:
                raise UserError(f"Unknown backend {backend!r}. Choose from: {', '.join(BACKENDS)}.")
        check_patterns(self.patterns, "-b")

    def _matches(self, owner: type[Benchmark]) -> Iterator[tuple[Cell, Phase, Profile]]:
        """What passes the filters, with the smallest profile that runs it."""
        for cell in owner.cells():
            if self.backends and cell.backend_name not in self.backends:
                continue
            for phase in owner.phases:
                name = cell.asv_name(phase)
                if self.phases and phase not in self.phases:
                    continue
                if self.patterns and not any(re.search(p, name) for p in self.patterns):
                    continue
                needs = [owner.profile(*cell.params.values())] + [phase.profile] * (not self.phases)
                yield cell, phase, max((PROFILES[n] for n in needs), key=lambda p: p.rank)

    def plans(self, classes: Sequence[type[Benchmark]]) -> list[Plan]:
        plans: dict[str, Plan] = {}
        larger = []
        for owner in classes:
            for cell, phase, smallest in self._matches(owner):
                if not self.profile.includes(smallest.name):
                    larger.append(smallest)
                    continue
                plan = plans.setdefault(cell.benchmark, Plan(cell.benchmark))
                if reason := owner.obstacle(cell, phase):
                    plan.skips.append((cell, phase, reason))
                else:
                    plan.cells.setdefault(cell, []).append(phase)
        if any(plan.cells for plan in plans.values()):
            return list(plans.values())
        if reasons := sorted({reason for plan in plans.values() for *_, reason in plan.skips}):
            raise UserError(f"Every selected cell is skipped: {'; '.join(reasons)}.")
        if larger:
            needed = min(larger, key=lambda profile: profile.rank).name
            raise UserError(
                f"The {self.profile.name} profile has none of these cells. Add --profile {needed}."
            )
        raise UserError(self._no_match(classes))

    def _no_match(self, classes: Sequence[type[Benchmark]]) -> str:
        lines = ["No cell matches. -b searches names such as these, and --backend narrows them:"]
        for owner in classes:
            if usable := [p for p in owner.phases if p in (self.phases or owner.phases)]:
                lines.append(f"  {next(owner.cells()).asv_name(usable[0])}")
                lines.append(f"    backends: {', '.join(owner.backends)}")
        return "\n".join(lines)
