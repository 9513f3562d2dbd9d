"""Whether what one rival spends on compiling is earned back against another."""

import math
from dataclasses import dataclass

from ...errors import Status
from .contest import Contest, Size
from .estimate import NOTHING, BreakEven, Estimate, Gain
from .model import Axes, Chart, Curve, Mark, WorkloadResults


@dataclass(frozen=True)
class Totals:
    """A one-time cost, and the time of each call after it."""

    name: str
    backend: str
    cost: Estimate
    steady: Estimate

    @classmethod
    def of(cls, results: WorkloadResults, name: str, backend: str, axes: Axes) -> "Totals | None":
        steady = results.estimate("steady", backend, axes)
        cost, gap = (
            results.estimate("compile", backend, axes),
            results.gap("compile", backend, axes),
        )
        if gap and gap.status == Status.SKIPPED:
            cost = NOTHING
        return cls(name, backend, cost, steady) if steady and cost else None

    def after(self, calls: float) -> float:
        return self.cost.value + calls * self.steady.value

    def curve(self, calls: list[int]) -> Curve:
        return Curve(self.name, self.backend, calls, [self.after(count) for count in calls])


@dataclass(frozen=True)
class Payback:
    own: Totals
    other: Totals

    @classmethod
    def of(cls, contest: Contest, name: str, size: Size) -> "Payback | None":
        """Set this rival, if it compiles, against the fastest one that does not."""

        def totals(rival: str) -> Totals | None:
            backend = contest.rivals[rival].backend
            return Totals.of(contest.results, rival, backend, contest.axes_of(rival, size))

        def compiles(rival: str) -> bool:
            return contest.results.traits[contest.rivals[rival].backend].compiles_functions

        others = (totals(rival) for rival in contest.ranked(size) if not compiles(rival))
        own, other = totals(name), next(filter(None, others), None)
        return cls(own, other) if compiles(name) and own and own.cost.value and other else None

    @property
    def break_even(self) -> BreakEven:
        return BreakEven.of(self.own.cost, self.own.steady, self.other.cost, self.other.steady)

    @property
    def mark(self) -> Mark | None:
        found = self.break_even
        if found.gain is not Gain.PAYS:
            return None
        text = f"{self.own.name} breaks even with {self.other.name}"
        return {"x": found.calls, "y": self.own.after(found.calls), "text": text}

    def chart(self, unit: str = "call") -> Chart | None:
        if (mark := self.mark) is None:
            return None
        calls = calls_up_to(100 * mark["x"])
        curves = [self.own.curve(calls), self.other.curve(calls)]
        curves[0].variant = int(self.own.backend == self.other.backend)
        title = f"Compiling plus all {unit}s"
        return Chart(title, f"{unit}s", "seconds", curves, "totals", marks=[mark])


def calls_up_to(most: float) -> list[int]:
    """Return enough counts for a smooth curve on a log axis."""
    return sorted({round(10 ** (step / 4)) for step in range(math.ceil(4 * math.log10(most)) + 1)})
