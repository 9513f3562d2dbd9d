"""Chooses cells and phases from the working tree's benchmark classes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..backends.catalogue import BACKENDS, FRAMEWORKS
from ..errors import Lacking, UserError
from ..model.cell import Cell
from ..model.declaration import Declaration
from ..model.existing import is_test
from ..model.phases import JUDGED, METRIC, OWN_KINDS, Phase, named
from ..model.settings import PROFILES, Profile
from ..results.result import Result

# Such a pattern may be taken as it is, and need not be a regular expression.
PRINTED_NAME = re.compile(r"[\w.]+\(.*\)( +\w+)?")
MOST_NAMED = 20


@dataclass
class Plan:
    """The chosen part of one benchmark class."""

    name: str
    cells: dict[Cell, list[Phase]] = field(default_factory=dict)
    # Chosen, but known to be skipped without starting a process.
    skips: list[Result] = field(default_factory=list)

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
    usual = FRAMEWORKS[cell.backend.framework].compile_seconds
    return (cell.expected_seconds or usual) + len(phases) / 3


def names_cell(patterns: Sequence[str], cell: Cell) -> bool:
    if any(each.startswith(f"{cell.label} {METRIC}") for each in patterns):
        return True
    own = [named(name) for name in cell.attributes if name.startswith(OWN_KINDS)]
    return any(
        cell.is_named_by(each, phase) for each in patterns for phase in (*JUDGED, *own, None)
    )


def check_patterns(patterns: Sequence[str], option: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            if PRINTED_NAME.fullmatch(pattern) or is_test(pattern):
                continue
            raise UserError(
                f"{option} {pattern!r} is not a regular expression: {error}. "
                "Put a backslash before a literal bracket."
            ) from None


@dataclass(frozen=True)
class Selection:
    profile: Profile
    patterns: Sequence[str] = ()
    backends: Sequence[str] = ()
    # Only these, whatever the profile's phases are.
    phases: Sequence[Phase] = ()
    with_own: bool = False  # the user's own methods besides those

    def __post_init__(self) -> None:
        check_patterns(self.patterns, "-b")

    def _matches(self, declaration: Declaration) -> Iterator[tuple[Cell, Phase, Profile]]:
        """What passes the filters, with the smallest profile that runs it."""
        for cell in declaration.cells():
            if self.backends and cell.backend_name not in self.backends:
                continue
            for phase in declaration.phases:
                if self.phases and not (phase in self.phases or (self.with_own and phase.is_own)):
                    continue
                if self.patterns and not any(cell.is_named_by(p, phase) for p in self.patterns):
                    continue
                if self.phases:
                    yield cell, phase, PROFILES[declaration.profile_of(cell)]
                else:
                    yield cell, phase, declaration.smallest_profile(cell, phase)

    def plans(self, declarations: Sequence[Declaration]) -> list[Plan]:
        if unknown := [backend for backend in self.backends if backend not in BACKENDS]:
            declared = dict.fromkeys(name for d in declarations for name in d.declared_backends)
            raise UserError(f"Unknown backend {unknown[0]!r}. Choose from: {', '.join(declared)}.")
        plans: dict[str, Plan] = {}
        larger = []
        for declaration in (each.asking_for(self.backends) for each in declarations):
            for cell, phase, smallest in self._matches(declaration):
                if not self.profile.includes(smallest.name):
                    larger.append(smallest)
                    continue
                plan = plans.setdefault(cell.benchmark, Plan(cell.benchmark))
                if reason := declaration.obstacle(cell, phase):
                    plan.skips.append(Result.ended(cell, phase, Lacking(reason)))
                else:
                    plan.cells.setdefault(cell, []).append(phase)
        if any(plan.cells for plan in plans.values()):
            # The cheapest first, so that a first table soon appears.
            return sorted(plans.values(), key=lambda plan: plan.expected_seconds)
        if reasons := sorted({skip.reason for plan in plans.values() for skip in plan.skips}):
            raise UserError(f"Every selected cell is skipped: {'; '.join(reasons)}.")
        if larger:
            needed = min(larger, key=lambda profile: profile.rank).name
            raise UserError(
                f"The {self.profile.name} profile has none of these cells. Add --profile {needed}."
            )
        raise UserError(self._no_match(declarations))

    def _no_match(self, declarations: Sequence[Declaration]) -> str:
        lines = ["No cell matches. -b searches names such as these, and --backend narrows them:"]
        for declaration in declarations[:MOST_NAMED]:
            if usable := [
                p for p in declaration.phases if p in (self.phases or declaration.phases)
            ]:
                cell = next(declaration.cells())
                lines.append(f"  {cell.label if cell.is_existing else cell.asv_name(usable[0])}")
                if declaration.backends:
                    lines.append(f"    backends: {', '.join(declaration.backends)}")
        return "\n".join(lines)
