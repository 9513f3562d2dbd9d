"""A benchmark that a project has already, in asv's form or as a test, and that runs as written."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..backends import Backend
from . import phases
from .cell import RESULT, Cell, Value, with_params
from .phases import METRIC, STEADY, Phase
from .redaction import public_name
from .shown import ADDRESS

# It chooses its own framework and device. Its worker gets JAX's variables, which include NumPy's.
AS_WRITTEN = Backend("", "jax")
# By how asv's name for a function starts. Any other kind tracks a number.
ASV_KINDS = {
    r"Time(raw)?[A-Z_]|time(raw)?_": STEADY,
    r"PeakMem[A-Z_]|peakmem_": phases.PEAK_MEMORY,
    r"Mem[A-Z_]|mem_": phases.OBJECT_SIZE,
}
SETUP_CACHE = "setup_cache"  # among a cell's attributes, it has a timeout of its own


def is_test(name: str) -> bool:
    return "::" in name


def literal(text: str) -> Any:
    """Return the value of one of asv's parameters, if it is a number or a text."""
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return value if isinstance(value, int | float | str) else text


def _numbered(names: Sequence[str]) -> list[str]:
    counts, seen = Counter(names), Counter[str]()
    found = []
    for name in names:
        found.append(f"{name} ({seen[name]})" if counts[name] > 1 else name)
        seen[name] += 1
    return found


def public_params(params: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return asv's texts for each axis, without secrets, and as every process would give them.

    asv drops an object's own address, and leaves one that is inside, as in a jitted function.
    """

    def public(text: str) -> str:
        return public_name(text if literal(text) != text else ADDRESS.sub("", text))

    return [_numbered(list(map(public, texts))) for texts in params]


def public_ids(node_ids: Sequence[str]) -> list[str]:
    """Return those of tests, without any secret that is among their parameters."""
    parts = (each.partition("[") for each in node_ids)
    return _numbered([test + bracket + public_name(case) for test, bracket, case in parts])


def metric_name(key: str) -> str:
    """A dot would end a method's name."""
    return METRIC + public_name(key).removeprefix(METRIC).replace(".", "_")


def main_phase_of(benchmark: str, unit: str = "") -> Phase:
    function = benchmark.rpartition(".")[2]
    if is_test(benchmark):
        return STEADY
    kinds = (phase for start, phase in ASV_KINDS.items() if re.match(start, function))
    return next(kinds, None) or phases.named(metric_name(function), unit)


def split_method(method: str, unit: str = "") -> tuple[str, Phase]:
    """Return the benchmark and the phase whose results are stored under this name."""
    benchmark, _, ending = method.rpartition(".")
    is_further_phase = ending in (phases.FIRST_COMPILE.name, STEADY.name)
    if is_further_phase or (is_test(benchmark) and ending.startswith(METRIC)):
        return benchmark, phases.named(ending, unit)
    return method, main_phase_of(method, unit)


def label_of(benchmark: str, params: Sequence[str]) -> str:
    """Return what asv or pytest calls it."""
    return with_params(benchmark, params) if params else benchmark


def table_of(benchmark: str) -> str:
    """Return its test file, or its class or module."""
    return benchmark.partition("::")[0] if is_test(benchmark) else benchmark.rpartition(".")[0]


@dataclass(frozen=True)
class ExistingCell(Cell):
    """Its `benchmark` is asv's whole name for a function, or the node id of a test."""

    reprs: tuple[str, ...] = ()  # of its parameters, by which commits are matched
    unit: str = ""  # of what it tracks
    code: str = field(default="", compare=False)  # a digest of it, with its set-up and helpers
    pytest_root: str = ""  # the folder that pytest runs in
    pytest_arguments: tuple[str, ...] = ()

    is_existing: ClassVar[bool] = True

    @property
    def is_test(self) -> bool:
        return is_test(self.benchmark)

    @property
    def main_phase(self) -> Phase:
        return main_phase_of(self.benchmark, self.unit)

    @property
    def table(self) -> str:
        return table_of(self.benchmark)

    @property
    def backend(self) -> Backend:
        return AS_WRITTEN

    @property
    def params(self) -> dict[str, Value]:
        return dict(self.axes)

    @property
    def asv_params(self) -> tuple[str, ...]:
        return self.reprs

    @property
    def size(self) -> tuple[Value, ...]:
        """No answer sets two of them side by side, so each is measured alone."""
        return self.reprs

    @property
    def label(self) -> str:
        return label_of(self.benchmark, self.reprs)

    def method(self, phase: Phase) -> str:
        if phase.name == self.main_phase.name and not self.is_test:
            return self.benchmark
        return f"{self.benchmark}.{phase.name}"

    def is_named_by(self, pattern: str, phase: Phase | None) -> bool:
        if pattern.strip() in (self.label, f"{self.label} {phase.name if phase else RESULT}"):
            return True
        with suppress(re.error):
            return re.search(pattern, self.label) is not None
        return False
