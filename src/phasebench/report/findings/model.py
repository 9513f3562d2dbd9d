"""What a finding is made of, and the results of one workload that it is made from."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...backends.catalogue import BACKENDS
from ...errors import Blame, Status
from ...model.phases import STEADY, named
from ...results.result import Catalogue, Result
from .estimate import Estimate

Axes = tuple[tuple[str, Any], ...]
# A point of a chart: its `x` and `y`, the `text` that the key gives it, and whether it is `unsure`.
Mark = dict[str, Any]
NOT_MEASURED, OUTDATED = "not measured", "outdated"


@dataclass
class Curve:
    name: str
    backend: str  # which gives it its colour; empty for a neutral one
    x: Sequence[Any]
    y: Sequence[Any]
    ranges: Sequence[tuple[float, float]] = ()
    variant: int = 0  # tells apart the curves of one backend


@dataclass
class Chart:
    title: str
    x_title: str
    y_title: str
    curves: list[Curve]
    # "sweep": points on log axes. "ranking": a dot per backend. "parts": stacked bars.
    # "decay" and "totals": lines, on one log axis and on two. "plain": lines on linear axes.
    # "step" and "history": lines over the commits that `labels` names.
    kind: str = "sweep"
    labels: Sequence[str] = ()
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Gap:
    """Why one phase of a cell has no figure that can be trusted."""

    backend: str
    axes: Axes
    phase: str
    status: str  # a result's, or one of the two above
    reason: str
    could_have_run: bool = True  # false for a cell or a phase that does not exist

    @property
    def leaves_it_open(self) -> bool:
        """Whether the cell works, and might well be the fastest."""
        return self.status in (Status.DISTURBED, OUTDATED)


@dataclass(frozen=True)
class Picture:
    file: str
    caption: str
    description: str  # for a reader who cannot see it
    draw: Callable[[Path], None]


@dataclass(frozen=True)
class Ranking:
    """What is fastest at each size, as the texts of a table."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]  # one for each mark in it


@dataclass
class Finding:
    title: str
    sentences: list[str]
    charts: list[Chart] = field(default_factory=list)
    phases: Sequence[str] = ()  # those of the table behind it
    picture: Picture | None = None
    rankings: Sequence[Ranking] = ()


def in_usual_order(backends: Iterable[str]) -> list[str]:
    """Those of a plug-in that is not installed here come last."""
    usual = list(BACKENDS)
    return sorted(
        backends, key=lambda name: (usual.index(name) if name in usual else len(usual), name)
    )


def _outdated(results: Sequence[Result]) -> set[str]:
    """Return the names of those that another method, or other inputs, set apart from the latest."""
    measured = sorted((each for each in results if each.ok), key=lambda each: each.measured_at)
    method = max((each.method_version for each in measured), default=0)
    declared = next((each.declared for each in reversed(measured) if each.declared), "")
    current = [each for each in measured if each.declared in ("", declared)]
    # Inputs may differ between frameworks, so those of any current cell at these axes will do.
    inputs = {(each.subject.axes, each.inputs) for each in current}

    def is_outdated(result: Result) -> bool:
        return result.method_version != method or (result.subject.axes, result.inputs) not in inputs

    return {each.subject.name for each in measured if is_outdated(each)}


def _could_have_run(result: Result) -> bool:
    """Whether it ran, or its worker skipped it for want of something such as memory."""
    if result.status is not Status.SKIPPED:
        return True
    return (
        result.blame is Blame.ENVIRONMENT and result.has_details and result.backend.device == "cpu"
    )


class WorkloadResults:
    """One workload's results, from one series and commit."""

    def __init__(
        self, workload: str, results: Iterable[Result], catalogue: Catalogue | None = None
    ) -> None:
        self.workload, self.all = workload, list(results)
        # A damaged catalogue, or an axis that was renamed, can leave a phase with other axes.
        names = Counter(tuple(dict(each.subject.axes)) for each in self.all)
        self.axis_names = max(sorted(names), key=lambda each: names[each], default=())
        self._stored = {
            (each.subject.phase, each.subject.backend, each.subject.axes): each
            for each in self.all
            if tuple(dict(each.subject.axes)) == self.axis_names
        }
        self.outdated = _outdated(self.all)
        self._working = {
            key: each
            for key, each in self._stored.items()
            if each.ok and each.value and each.subject.name not in self.outdated
        }
        executed = [key for key, each in self._working.items() if each.backend.executes]
        self.backends = in_usual_order({backend for _, backend, _ in executed})
        self.variants: list[Axes] = sorted({axes for *_, axes in executed}, key=axes_order)
        ran = list(filter(_could_have_run, self._stored.values()))
        self.traits = {each.subject.backend: each.backend for each in (*self.all, *ran)}
        ran = [each for each in ran if each.backend.executes]
        # These also take in what was tried, and gave no figure.
        self.tried: list[Axes] = sorted({each.subject.axes for each in ran}, key=axes_order)
        self.contenders = in_usual_order(
            {e.subject.backend for e in ran} | self._left_out(catalogue)
        )

    def _left_out(self, catalogue: Catalogue | None) -> set[str]:
        """Return the declared backends that this machine could have run, and was not asked to."""
        about = (catalogue or {}).get(f"{self.workload}.{STEADY.method}", {})
        declared = {value.strip("'") for axis in about.get("params", [])[:1] for value in axis}
        usable = {name for name in declared & BACKENDS.keys() if BACKENDS[name].device == "cpu"}
        absent = usable - self.traits.keys()
        self.traits |= {name: BACKENDS[name] for name in absent}
        return absent

    def gap(self, phase: str, backend: str, axes: Axes = ()) -> Gap | None:
        if (phase, backend, axes) in self._working:
            return None
        stored, known = self._stored.get((phase, backend, axes)), named(phase)
        if stored is None and not known.applies(self.traits[backend]):
            reason = known.obstacle(self.traits[backend])
            return Gap(backend, axes, phase, Status.SKIPPED, reason, could_have_run=False)
        if stored is None:
            reason = "that is outside the profile or the selection"
            return Gap(backend, axes, phase, NOT_MEASURED, reason)
        if stored.subject.name in self.outdated:
            reason = "it was measured by an earlier method or on other inputs. Run again"
            return Gap(backend, axes, phase, OUTDATED, reason)
        if stored.ok:
            return None
        return Gap(backend, axes, phase, stored.status, stored.reason, _could_have_run(stored))

    def get(self, phase: str, backend: str, axes: Axes = ()) -> Result | None:
        return self._working.get((phase, backend, axes))

    def estimate(self, phase: str, backend: str, axes: Axes = ()) -> Estimate | None:
        return Estimate.of(found) if (found := self.get(phase, backend, axes)) else None

    def across(self, phase: str, axes: Axes = ()) -> dict[str, Estimate]:
        return {b: found for b in self.backends if (found := self.estimate(phase, b, axes))}

    def values(self, axis: str) -> list[Any]:
        return list(dict.fromkeys(dict(axes)[axis] for axes in self.tried if axis in dict(axes)))

    def axes(self, **values: Any) -> Axes:
        return tuple((name, values[name]) for name in self.axis_names)

    def sweep(self, phase: str, backend: str, axis: str, **fixed: Any) -> dict[float, Estimate]:
        """By the value of one axis, with the others held."""
        found = {}
        for axes in self.variants:
            if (phase, backend, axes) in self._working:
                others = dict(axes)
                if axis in others and (size := others.pop(axis)) and others == fixed:
                    found[size] = Estimate.of(self._working[phase, backend, axes])
        return dict(sorted(found.items()))

    def sweep_curves(
        self, phase: str, axis: str, label: str = "", variant: int = 0, /, **fixed: Any
    ) -> list[Curve]:
        return [
            Curve(
                f"{backend}, {label}" if label else backend,
                backend,
                list(sweep),
                [estimate.value for estimate in sweep.values()],
                [estimate[1:3] for estimate in sweep.values()],
                variant,
            )
            for backend in self.backends
            if (sweep := self.sweep(phase, backend, axis, **fixed))
        ]


def axes_order(axes: Axes) -> list[tuple[bool, Any]]:
    """An axis may have held numbers at one time and text at another."""
    return [(isinstance(value, str), value) for _, value in axes]


def dot_chart(title: str, unit: str, estimates: dict[str, Estimate]) -> Chart:
    curves = [Curve(name, name, [e.value], [name], [e[1:3]]) for name, e in estimates.items()]
    return Chart(title, unit, "", curves, "ranking")
