"""Some rivals' figures over the sizes of a workload, with what each lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .estimate import Estimate
from .model import NOT_MEASURED, Axes, Chart, Curve, Gap, Mark, WorkloadResults, dot_chart

Size = Any  # a number, or None for a workload without sizes
MOST_CURVES = 12


@dataclass(frozen=True)
class Rival:
    name: str
    backend: str
    held: Mapping[str, Any] = field(default_factory=dict)  # all its axes but the size


@dataclass(frozen=True)
class Placing:
    """How the rivals stand at one size. It names none if a gap could hide the fastest."""

    size: Size
    gaps: Mapping[str, Gap]  # by rival
    fastest: str = ""
    time: Estimate | None = None
    # Those that the fastest does not surely beat, and any that is ahead of one of them.
    ties: list[str] = field(default_factory=list)
    next: str = ""  # the fastest of the rest
    ratio: Estimate | None = None  # of that one's time to the fastest's


class Contest:
    def __init__(
        self,
        results: WorkloadResults,
        rivals: Sequence[Rival],
        axis: str | None = None,
        phase: str = "steady",
    ) -> None:
        self.results, self.axis, self.phase = results, axis, phase
        self.rivals = {rival.name: rival for rival in rivals}
        self.figures: dict[Size, dict[str, Estimate]] = {}
        self.gaps: dict[Size, dict[str, Gap]] = {}
        for size in sorted(results.values(axis)) if axis else [None]:
            figures, gaps = {}, {}
            for rival in rivals:
                place = phase, rival.backend, self.axes_of(rival.name, size)
                if figure := results.estimate(*place):
                    figures[rival.name] = figure
                elif (gap := results.gap(*place)) and gap.could_have_run:
                    gaps[rival.name] = gap
            if figures or any(gap.status != NOT_MEASURED for gap in gaps.values()):
                self.figures[size], self.gaps[size] = figures, gaps
        self.sizes = list(self.figures)

    @classmethod
    def of_backends(
        cls, results: WorkloadResults, axis: str | None = None, /, **held: Any
    ) -> "Contest":
        return cls(results, [Rival(name, name, held) for name in results.contenders], axis)

    def axes_of(self, name: str, size: Size) -> Axes:
        return self.results.axes(
            **self.rivals[name].held, **({self.axis: size} if self.axis else {})
        )

    def ranked(self, size: Size) -> list[str]:
        """Return the rivals that have a figure, the fastest first."""
        return sorted(self.figures[size], key=lambda name: self.figures[size][name].value)

    def _row(self, size: Size) -> Placing:
        figures, gaps = self.figures[size], dict(self.gaps[size])
        is_open = not figures or any(gap.leaves_it_open for gap in gaps.values())
        for name in figures:
            gap = self.results.gap("compile", self.rivals[name].backend, self.axes_of(name, size))
            if gap and gap.could_have_run and gap.status != NOT_MEASURED:
                gaps[name] = gap
        if is_open:
            return Placing(size, gaps)
        fastest, *others = self.ranked(size)
        ratios = {name: figures[name].over(figures[fastest]) for name in others}
        unbeaten = [place for place, name in enumerate(others, 1) if ratios[name].side_of(1) <= 0]
        ties = others[: max(unbeaten, default=0)]
        behind = next((name for name in others if name not in ties), "")
        return Placing(size, gaps, fastest, figures[fastest], ties, behind, ratios.get(behind))

    @cached_property
    def rows(self) -> list[Placing]:
        return list(map(self._row, self.sizes))

    @property
    def has_rivals(self) -> bool:
        """Whether any size has two cells that exist."""
        return any(len(self.figures[size]) + len(self.gaps[size]) > 1 for size in self.sizes)

    def errors(self) -> dict[str, float]:
        """Return how far each rival is from the reference at the largest size, fastest first."""
        figures = self.figures[self.sizes[-1]]
        sources = {name: figures[name].source for name in self.ranked(self.sizes[-1])}
        return {n: r.extra["error"] for n, r in sources.items() if r and "error" in r.extra}

    def sweep(self, name: str) -> dict[Size, Estimate]:
        return {size: own[name] for size, own in self.figures.items() if name in own}

    def chart(self, title: str) -> Chart:
        if not self.axis:
            figures = self.figures.get(None, {})
            ranked = sorted(figures.items(), key=lambda item: item[1].value)[:MOST_CURVES]
            chart = dot_chart(title, "seconds", dict(ranked))
            for curve in chart.curves:
                backend = self.rivals[curve.name].backend
                alike = [name for name, rival in self.rivals.items() if rival.backend == backend]
                curve.backend, curve.variant = backend, alike.index(curve.name)
            return chart
        curves: list[Curve] = []
        for name, rival in self.rivals.items():
            if sweep := self.sweep(name):
                values, ranges = [e.value for e in sweep.values()], [e[1:3] for e in sweep.values()]
                variant = sum(curve.backend == rival.backend for curve in curves)
                curves.append(Curve(name, rival.backend, list(sweep), values, ranges, variant))
        # The fastest at the largest sizes are those that an answer names.
        kept = sorted(curves, key=lambda curve: (-curve.x[-1], curve.y[-1]))[:MOST_CURVES]
        return Chart(title, self.axis, "seconds", [curve for curve in curves if curve in kept])

    def mark(self, name: str, size: Size, text: str) -> Mark:
        value = self.figures[size][name].value
        x, y = (size, value) if self.axis else (value, name)
        return {"x": x, "y": y, "text": text}
