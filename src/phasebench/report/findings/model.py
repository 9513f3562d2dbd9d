"""What a finding is made of, and the results of one workload that it is made from."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...backends.catalogue import BACKENDS
from ...results.result import Result
from .estimate import Estimate

Axes = tuple[tuple[str, Any], ...]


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
    # "step" and "history": lines over the commits that `labels` names. `marks` rings some.
    kind: str = "sweep"
    labels: Sequence[str] = ()
    marks: Sequence[dict[str, Any]] = ()


@dataclass
class Advice:
    """A family's answer at a glance."""

    sentence: str
    chart: Chart


@dataclass(frozen=True)
class Picture:
    file: str
    caption: str
    description: str  # for a reader who cannot see it
    draw: Callable[[Path], None]


@dataclass
class Finding:
    title: str
    sentences: list[str]
    charts: list[Chart] = field(default_factory=list)
    phases: Sequence[str] = ()  # those of the table behind it
    picture: Picture | None = None


class WorkloadResults:
    """One workload's results, from one series and commit."""

    def __init__(self, workload: str, results: Iterable[Result]) -> None:
        self.workload, self.all = workload, list(results)
        # A damaged catalogue, or an axis that was renamed, can leave a phase with other axes.
        names = Counter(tuple(dict(each.subject.axes)) for each in self.all)
        usual = max(sorted(names), key=lambda each: names[each], default=())
        self._working = {
            (each.subject.phase, each.subject.backend, each.subject.axes): each
            for each in self.all
            if each.ok and each.value and tuple(dict(each.subject.axes)) == usual
        }
        present = {backend for _, backend, _ in self._working}
        self.backends = [name for name in BACKENDS if name in present]
        self.variants: list[Axes] = sorted({axes for *_, axes in self._working}, key=axes_order)

    def get(self, phase: str, backend: str, axes: Axes = ()) -> Result | None:
        return self._working.get((phase, backend, axes))

    def estimate(self, phase: str, backend: str, axes: Axes = ()) -> Estimate | None:
        return Estimate.of(found) if (found := self.get(phase, backend, axes)) else None

    def across(self, phase: str, axes: Axes = ()) -> dict[str, Estimate]:
        return {b: found for b in self.backends if (found := self.estimate(phase, b, axes))}

    def values(self, axis: str) -> list[Any]:
        return list(dict.fromkeys(dict(axes)[axis] for axes in self.variants if axis in dict(axes)))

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


def ranking(title: str, unit: str, estimates: dict[str, Estimate]) -> Chart:
    curves = [Curve(name, name, [e.value], [name], [e[1:3]]) for name, e in estimates.items()]
    return Chart(title, unit, "", curves, "ranking")
