"""The one type of result: a phase of a cell, as one measurement left it."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from statistics import median
from typing import Any, get_origin

from ..backends import Backend
from ..backends.catalogue import BACKENDS
from ..errors import Blame, CellError, Status
from ..model.cell import Cell, with_params
from ..model.existing import label_of, literal, split_method, table_of
from ..model.phases import BY_METHOD, METHOD_VERSION, Phase, named
from ..model.settings import PROFILES
from .files import Columns, LaterFormat, Params
from .migration import migrated_entry

Catalogue = Mapping[str, Any]  # asv's description of each method
# In the entry of a result without a backend, its method and parameters. Its name may not split.
SUBJECT = "subject"


def now() -> int:
    """In milliseconds since 1970, as asv counts."""
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class Subject:
    """What was measured. A benchmark that runs as it is written has no backend."""

    method: str
    asv_params: Params
    workload: str
    phase: str
    backend: str
    axes: tuple[tuple[str, Any], ...]
    unit: str

    @classmethod
    def of(cls, cell: Cell, phase: Phase) -> "Subject":
        names, is_ours = tuple(cell.params), not cell.is_existing
        return _subject(cell.method(phase), cell.asv_params, names, phase.unit, is_ours)

    @classmethod
    def stored(
        cls, method: str, params: Iterable[str], catalogue: Catalogue, is_ours: bool = False
    ) -> "Subject":
        """`is_ours` says that phasebench measured it, whether or not its backend is known here."""
        about = catalogue.get(method, {})
        names = tuple(about.get("param_names", ()))
        return _subject(method, tuple(params), names, about.get("unit", ""), is_ours)

    @cached_property
    def name(self) -> str:
        """What asv's `-b` searches."""
        return with_params(self.method, self.asv_params)

    @cached_property
    def cell(self) -> str:
        if not self.backend:
            return label_of(self.workload, self.asv_params)
        return with_params(self.workload, [self.backend, *(value for _, value in self.axes)])

    @property
    def table(self) -> str:
        """As in `Cell`."""
        return self.workload if self.backend else table_of(self.workload)


@cache
def _subject(
    method: str, params: Params, names: tuple[str, ...], unit: str, is_ours: bool
) -> Subject:
    workload, _, function = method.rpartition(".")
    if len(names) != len(params):
        names = tuple(f"param{number}" for number in range(1, len(params) + 1))
    axes = tuple(zip(names, map(literal, params), strict=True))
    phase = BY_METHOD.get(function)
    is_known = phase and axes and axes[0][1] in BACKENDS and names[0] in ("backend", "param1")
    if is_known or (is_ours and axes):
        phase = phase or named(function, unit)
        return Subject(method, params, workload, phase.name, axes[0][1], axes[1:], phase.unit)
    benchmark, phase = split_method(method, unit)
    return Subject(method, params, benchmark, phase.name, "", axes, unit or phase.unit)


def no_number(status: Status) -> Columns:
    """asv stores a failure as null and a skip as NaN."""
    return {"result": None if status.broken else math.nan}


def status_of(entry: Mapping[str, Any]) -> Status:
    try:
        return Status(entry["status"])
    except ValueError:
        raise LaterFormat from None


@dataclass(frozen=True, slots=True)
class Result:
    subject: Subject
    columns: Columns  # its share of asv's file. All the rest is its entry in the details
    status: Status
    reason: str = ""
    blame: Blame = Blame.UNKNOWN
    version: str = ""  # of the workload
    method_version: int = METHOD_VERSION
    measured_at: int = 0
    number: int = 1  # calls per sample
    extra: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what a reader of its figure should know
    declared: str = ""  # the digest of its cell
    inputs: str = ""  # a digest of what the workload's `inputs` gave, and of the declared variables
    title: str = ""  # the workload's, for people
    profile: str = ""
    lost: float = 0  # the share of its samples' time that other work took
    # Results of one group took turns. Each sample's turn pairs it with those of the others.
    group: str = ""
    turns: list[int] = field(default_factory=list)
    clocked: float = 0
    # These three are the whole cell's.
    spent: float = 0
    first_compiles: float = 0
    largest_process: int = 0
    unknown: dict[str, Any] = field(default_factory=dict)  # fields from a later release

    @classmethod
    def ended(cls, cell: Cell, phase: Phase, error: CellError) -> "Result":
        ending = no_number(error.status), error.status, error.reason, error.blame
        return cls(Subject.of(cell, phase), *ending, cell.version, METHOD_VERSION, now())

    @classmethod
    def measured(
        cls,
        cell: Cell,
        phase: Phase,
        samples: Sequence[float],
        number: int = 1,
        mean: float | None = None,
        **more: Any,
    ) -> "Result":
        """The figure is `mean` where that is given, and else the median of the samples."""
        columns: Columns = {"result": samples[0]}
        if phase.unit == "seconds":
            from asv_runner.statistics import compute_stats

            value, stats = compute_stats(samples, number)
            columns = {f"stats_{name}": figure for name, figure in stats.items()}
            if mean is not None:
                # The range is for the median, so it is stretched to hold the mean as well.
                low, high = stats["ci_99_a"], stats["ci_99_b"]
                columns["stats_ci_99_a"] = min(low, low * mean / value)
                columns["stats_ci_99_b"] = max(high, high * mean / value)
                value = mean
            columns |= {"result": value, "samples": list(samples)}
            more.setdefault("clocked", sum(samples) * number)
        stamp = cell.version, METHOD_VERSION, now(), number
        return cls(Subject.of(cell, phase), columns, Status.OK, "", Blame.UNKNOWN, *stamp, **more)

    @classmethod
    def from_entry(cls, subject: Subject, columns: Columns, entry: Mapping[str, Any]) -> "Result":
        entry = migrated_entry(entry)
        known = {name: value for name, value in entry.items() if name in ENTRY_FIELDS}
        for name, value in known.items():
            if not isinstance(value, ENTRY_FIELDS[name]):
                raise ValueError(f"the {name} of {subject.name} is of the wrong type")
        known |= {"status": status_of(entry), "blame": Blame(entry.get("blame", ""))}
        unknown = {name: entry[name] for name in entry.keys() - known.keys() - {"name", SUBJECT}}
        return cls(subject, columns, **known, unknown=unknown)

    def as_disturbed(self, reason: str) -> "Result":
        """asv gets no number, since its graphs and its own step detection would believe it."""
        return replace(
            self,
            status=Status.DISTURBED,
            reason=reason,
            blame=Blame.ENVIRONMENT,
            columns=no_number(Status.DISTURBED),
            extra=self.extra | {"samples": self.samples, "figure": self.value},
        )

    @property
    def entry(self) -> dict[str, Any]:
        known = {name: getattr(self, name) for name in ENTRY_FIELDS}
        known["name"] = self.subject.name
        if not self.subject.backend:
            known[SUBJECT] = [self.subject.method, list(self.subject.asv_params)]
        return self.unknown | known

    @property
    def backend(self) -> Backend:
        """A plug-in's results say what their backend is, so that they can be read without it."""
        name, stored = self.subject.backend, self.environment.get("backend", {})
        traits = {each.name: stored[each.name] for each in fields(Backend) if each.name in stored}
        return BACKENDS.get(name) or Backend(**{"name": name, "framework": name, **traits})

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    @property
    def error(self) -> CellError:
        return CellError(self.status, self.reason, self.blame)

    def _finite(self, column: str) -> float | None:
        value: float | None = self.columns.get(column)
        return value if value is not None and math.isfinite(value) else None

    @property
    def value(self) -> float | None:
        return self._finite("result")

    @property
    def figure(self) -> float | None:
        """The value, or else that of a disturbed result, which may be shown but not used."""
        if self.status is Status.DISTURBED:
            return float(self.extra.get("figure") or median(self.samples))
        return self.value

    @property
    def throughput(self) -> float | None:
        """The items in a second, for a steady time whose workload says how many a call has."""
        items = self.extra.get("items_per_call")
        return items / self.figure if items and self.figure else None

    @property
    def interval(self) -> tuple[float | None, float | None]:
        """asv's 99% interval, from the samples of one run."""
        return self._finite("stats_ci_99_a"), self._finite("stats_ci_99_b")

    @property
    def samples(self) -> list[float]:
        """The samples behind the figure, those of a disturbed result included."""
        samples = self.columns.get("samples") or self.extra.get("samples")
        if samples:
            return list(samples)
        return [] if self.value is None else [self.value]

    @property
    def sample_count(self) -> int:
        return int(self.columns.get("stats_repeat", 0))

    @property
    def task(self) -> tuple[str, int]:
        """An asv row holds one version, with one number of axes."""
        return self.version, len(self.subject.asv_params)

    @property
    def line(self) -> str:
        """Two figures of one cell and phase may be set side by side only if this is the same."""
        return f"{self.method_version} {self.version[:12]} {self.inputs}"

    @property
    def has_details(self) -> bool:
        """False if asv's file is all that is known of it."""
        return bool(self.spent or self.environment)

    @property
    def disproves(self) -> bool:
        """Whether it shows that the cell's earlier numbers were not to be believed."""
        return self.blame is Blame.PROGRAM

    @property
    def precedence(self) -> tuple[int, int, bool]:
        """The latest wins. But only a disproof displaces a number, and a skip displaces nothing."""
        rank = 2 if self.ok or self.disproves else int(self.status is not Status.SKIPPED)
        return rank, self.measured_at, self.status.broken


JSON_TYPES: dict[Any, Any] = {Status: str, Blame: str, float: int | float}
# Each with the type that JSON gives it.
ENTRY_FIELDS: dict[str, Any] = {
    each.name: JSON_TYPES.get(each.type, get_origin(each.type) or each.type)
    for each in fields(Result)
    if each.name not in ("subject", "columns", "unknown")
}


def profile_of(results: Iterable[Result]) -> str:
    """The largest that measured any of them."""
    names = {result.profile for result in results}
    return next((name for name in reversed(PROFILES) if name in names), "")


def library_versions(results: Iterable[Result]) -> dict[str, str]:
    found: dict[str, str] = {}
    for result in results:
        found |= result.environment.get("versions", {})
    return dict(sorted(found.items()))
