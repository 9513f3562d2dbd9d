"""A stored record as its readers want it: named parameters, a value and an interval."""

import ast
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..backends import BACKENDS
from ..errors import Status
from ..measure.cell import with_params
from ..measure.journal import Entry
from ..measure.phases import BY_METHOD
from .files import Params
from .record import Record


@dataclass(frozen=True)
class Subject:
    """What was measured. One of asv's plain benchmarks has no backend."""

    method: str
    asv_params: Params
    workload: str
    phase: str
    backend: str
    axes: tuple[tuple[str, Any], ...]
    unit: str

    @property
    def cell(self) -> str:
        values = [self.backend, *(str(value) for _, value in self.axes)]
        return with_params(self.workload, filter(None, values))


def _literal(text: str) -> Any:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return value if isinstance(value, int | float | str) else text


@cache
def _subject(method: str, params: Params, names: tuple[str, ...], unit: str) -> Subject:
    workload, _, function = method.rpartition(".")
    if len(names) != len(params):
        names = tuple(f"param{number}" for number in range(1, len(params) + 1))
    axes = tuple(zip(names, map(_literal, params), strict=True))
    phase = BY_METHOD.get(function)
    if phase and axes and axes[0][1] in BACKENDS and names[0] in ("backend", "param1"):
        return Subject(method, params, workload, phase.name, axes[0][1], axes[1:], phase.unit)
    return Subject(method, params, workload, function, "", axes, unit)


@dataclass(frozen=True, slots=True)
class Measurement:
    subject: Subject
    entry: Entry
    value: float | None
    # asv's 99% interval for the median, from the samples of one run.
    low: float | None
    high: float | None
    samples: int

    @property
    def ok(self) -> bool:
        return self.entry.status is Status.OK


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def measurements(records: Iterable[Record], catalogue: Mapping[str, Any]) -> list[Measurement]:
    found = []
    for record in records:
        about, columns = catalogue.get(record.method, {}), record.columns
        names, unit = tuple(about.get("param_names", ())), about.get("unit", "")
        found.append(
            Measurement(
                _subject(record.method, record.params, names, unit),
                record.entry,
                _finite(columns["result"]),
                _finite(columns.get("stats_ci_99_a")),
                _finite(columns.get("stats_ci_99_b")),
                columns.get("stats_repeat", 0),
            )
        )
    return found
