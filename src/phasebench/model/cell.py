"""One workload, on one backend, at one size and variant."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import ClassVar

from ..backends import Backend
from ..backends.catalogue import BACKENDS
from .attributes import Attributes
from .phases import GPU_MEMORY, STEADY, Phase

Value = int | float | str
# It takes the place of a phase, in a pattern that accepts a changed result.
RESULT = "result"


def with_params(name: str, params: Iterable[object]) -> str:
    """asv's name for a cell if the parameters are in `repr` form, and else its label."""
    return f"{name}({', '.join(map(str, params))})"


@dataclass(frozen=True)
class Cell:
    benchmark: str  # asv's name for the class, such as "eigh.Eigh"
    workload: str  # "module:Class", looked up in the commit's environment
    version: str
    backend_name: str
    axes: tuple[tuple[str, Value], ...]
    folder: str  # the benchmarks package
    env: tuple[tuple[str, str], ...] = ()  # the variables that its workload needs
    # The axes whose variants must agree, each with the value that the others are held against.
    agreed: tuple[tuple[str, Value], ...] = ()
    # "module:Class" of the decorated class, if it has a `setup`, a `teardown` or own benchmarks.
    owner: str = ""
    # By the name of a phase. Those of the class as a whole have an empty name.
    attributes: Mapping[str, Attributes] = field(default_factory=dict, compare=False)
    title: str = field(default="", compare=False)
    expected_seconds: float = field(default=0, compare=False)  # if its class says
    # Of what the benchmark files and the config say its task is. Another one is measured again.
    digest: str = field(default="", compare=False)

    is_existing: ClassVar[bool] = False  # it is the user's own benchmark, and no workload

    @property
    def is_test(self) -> bool:
        return False

    @property
    def main_phase(self) -> Phase:
        return STEADY if self.backend.executes else GPU_MEMORY

    @property
    def table(self) -> str:
        """The name of the table that shows it."""
        return self.benchmark

    def attributes_of(self, phase: str = "") -> Attributes:
        return self.attributes.get(phase, Attributes())

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.backend_name]

    @property
    def params(self) -> dict[str, Value]:
        return {"backend": self.backend_name, **dict(self.axes)}

    @property
    def asv_params(self) -> tuple[str, ...]:
        return tuple(repr(value) for value in self.params.values())

    @property
    def size(self) -> tuple[Value, ...]:
        """The values of its axes that are numbers. The others name a variant."""
        return tuple(value for _, value in self.axes if type(value) in (int, float))

    @property
    def label(self) -> str:
        return with_params(self.benchmark, self.params.values())

    @property
    def key(self) -> str:
        """A name for its folder."""
        return sha256(self.label.encode()).hexdigest()[:16]

    @property
    def task_key(self) -> str:
        """A file name that all cells share which must give the same result."""
        return sha256(repr((self.benchmark, self.task_axes)).encode()).hexdigest()[:16]

    @property
    def task_axes(self) -> dict[str, Value]:
        return dict(self.axes) | dict(self.agreed)

    @property
    def contender(self) -> str:
        """What sets it apart from the other cells of its task."""
        return ", ".join([self.backend_name, *(f"{a} = {self.params[a]}" for a, _ in self.agreed)])

    def method(self, phase: Phase) -> str:
        return f"{self.benchmark}.{phase.method}"

    def asv_name(self, phase: Phase) -> str:
        """What asv's `-b` searches."""
        return with_params(self.method(phase), self.asv_params)

    def is_named_by(self, pattern: str, phase: Phase | None) -> bool:
        """Whether this is a name as a report prints it, or an expression that finds asv's name.

        Without a phase, it asks about the cell's result.
        """
        word, method = (phase.name, phase.method) if phase else (RESULT, RESULT)
        name = with_params(f"{self.benchmark}.{method}", self.asv_params)
        if " ".join(pattern.split()) in (self.label, f"{self.label} {word}", name):
            return True
        with suppress(re.error):
            return re.search(pattern, name) is not None
        return False
