"""What `@benchmark` declares: which cells a workload has, and which of them each profile runs."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from types import CodeType
from typing import Any

from ..backends.catalogue import FRAMEWORKS
from ..errors import UserError
from .cell import Cell, Value
from .machine import may_have_gpu
from .phases import Phase
from .settings import PROFILES, Profile, opted_in


def _names_used(code: CodeType) -> set[str]:
    inner = (_names_used(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


@dataclass(frozen=True, eq=False)
class Declaration:
    source: type  # the class that was decorated
    workload: str  # "module:Class", looked up on the target; empty if only imports are timed
    version: str  # the workload's. asv starts a new series when it changes
    declared_backends: Sequence[str]
    axes: Mapping[str, Sequence[Value]]  # values may be added, but a new axis orphans all history
    phases: Sequence[Phase]
    profile: Callable[..., str]
    exclude: Callable[..., str | None]
    env: Mapping[str, str]
    agree: Sequence[str]  # the axes whose variants must give the same result
    optional: frozenset[str]  # the backends that it has only when they are asked for

    @cached_property
    def name(self) -> str:
        return ".".join([*self.source.__module__.split(".")[1:], self.source.__name__])

    @cached_property
    def _folder(self) -> str:
        package = sys.modules[self.source.__module__.partition(".")[0]]
        return str(Path(str(package.__file__)).parent)

    @property
    def backends(self) -> list[str]:
        absent = self.optional - set(opted_in())
        return [name for name in self.declared_backends if name not in absent]

    def asking_for(self, backends: Iterable[str]) -> "Declaration":
        return replace(self, optional=self.optional - set(backends))

    @property
    def params(self) -> list[list[Value]]:
        return [list(values) for values in (self.backends, *self.axes.values())]

    def cell(self, backend: Any, *values: Value) -> Cell:
        axes = tuple(zip(self.axes, values, strict=True))
        env = tuple(self.env.items())
        agreed = tuple((axis, self.axes[axis][0]) for axis in self.agree)
        return Cell(
            self.name, self.workload, self.version, backend, axes, self._folder, env, agreed
        )

    def cells(self) -> Iterator[Cell]:
        return (self.cell(*params) for params in product(*self.params))

    def stray_programs(self) -> list[str]:
        """Methods that look like a program, are for no known framework, and that nothing calls."""
        methods = dict(inspect.getmembers(self.source, inspect.isfunction))
        called = {name for method in methods.values() for name in _names_used(method.__code__)}
        return [
            name
            for name, method in methods.items()
            if list(inspect.signature(method).parameters)[1:] == ["mode"]
            and not (name in FRAMEWORKS or name in called or name.startswith("_"))
            and method not in (methods.get(framework) for framework in FRAMEWORKS)
        ]

    def _ask(self, option: str, cell: Cell) -> Any:
        try:
            return getattr(self, option)(backend=cell.backend, **dict(cell.axes))
        except Exception as error:
            raise UserError(
                f"The function {option} of {self.name} raised {type(error).__name__}: {error}. "
                f"It is called with these keywords: {', '.join(cell.params)}."
            ) from None

    def profile_of(self, cell: Cell) -> str:
        """The smallest profile that runs the cell."""
        if (name := self._ask("profile", cell)) not in tuple(PROFILES):
            raise UserError(
                f"The profile of {cell.label} is {name!r}. Choose from: {', '.join(PROFILES)}."
            )
        return str(name)

    def obstacle(self, cell: Cell, phase: Phase) -> str | None:
        """Why this phase is skipped in every profile, where that is known without a worker."""
        if reason := self._ask("exclude", cell):
            return reason if isinstance(reason, str) else "its declaration excludes it"
        if reason := FRAMEWORKS[cell.backend.framework].obstacle():
            return reason
        if cell.backend.device == "gpu" and not may_have_gpu():
            return "this machine has no GPU"
        return None if phase.applies(cell.backend) else phase.otherwise

    def phases_in(self, profile: Profile, cell: Cell) -> list[Phase]:
        return [
            phase
            for phase in self.phases
            if all(map(profile.includes, (self.profile_of(cell), phase.profile)))
            and not self.obstacle(cell, phase)
        ]
