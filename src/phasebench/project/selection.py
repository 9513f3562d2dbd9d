"""Chooses cells and phases from the working tree's benchmark classes."""

import pkgutil
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module, util
from pathlib import Path

from ..backends import BACKENDS
from ..errors import UserError
from ..measure.benchmark import Benchmark
from ..measure.cell import Cell
from ..measure.phases import Phase
from ..measure.settings import PROFILES, Profile


@dataclass
class Plan:
    """The chosen part of one benchmark class."""

    name: str
    cells: dict[Cell, list[Phase]] = field(default_factory=dict)
    # Chosen, but known to be skipped without starting a process.
    skips: list[tuple[Cell, Phase, str]] = field(default_factory=list)

    def asv_names(self) -> list[str]:
        return [cell.asv_name(phase) for cell, phases in self.cells.items() for phase in phases]

    def patterns(self) -> list[str]:
        """asv's `-b` options for exactly these cells, one per method."""
        methods: dict[str, list[str]] = {}
        for name in self.asv_names():
            methods.setdefault(name.partition("(")[0], []).append(re.escape(name))
        return [f"^(?:{'|'.join(names)})$" for names in methods.values()]


def check_patterns(patterns: Sequence[str], option: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise UserError(
                f"{option} {pattern!r} is not a regular expression: {error}. "
                "Put a backslash before a literal bracket."
            ) from None


def load_classes(folder: Path) -> list[type[Benchmark]]:
    spec = util.spec_from_file_location(folder.name, folder / "__init__.py")
    try:
        assert spec is not None and spec.loader is not None
        package = sys.modules[folder.name] = util.module_from_spec(spec)
        spec.loader.exec_module(package)
        found = pkgutil.walk_packages([str(folder)], f"{folder.name}.")
        modules = [import_module(module.name) for module in found]
    except Exception as error:
        raise UserError(f"The benchmarks in {folder} do not import: {error!r}") from None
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
            f"{folder} holds no phasebench class. Run in a phasebench checkout, "
            "or in a folder outside any asv project."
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
