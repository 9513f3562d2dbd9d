"""Arithmetic on results that carries their uncertainty along.

The ratio of two cells that took turns comes from those turns. Any other range is a worst case over
its inputs' ranges, so a sentence built on one errs towards "within noise".
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from ...analysis.ranking import ratio_by_turns
from ...model.units import per_second, quantity, times
from ...results.result import Result

# The samples of one run agree better than two runs do, so no range is narrower than this factor.
RUN_TO_RUN = 1.1
# Two single samples then differ only past a factor of two, as in `compare`.
SINGLE_SAMPLE = math.sqrt(2)
# A range that spans more than this factor says too little to be printed.
WIDEST_RANGE = 4


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    source: Result | None = None

    @classmethod
    def of(cls, result: Result) -> "Estimate":
        value = result.value or 0.0
        least = RUN_TO_RUN if result.sample_count > 1 else SINGLE_SAMPLE
        low, high = (bound or value for bound in result.interval)
        # asv's interval from a few samples can reach below zero.
        return cls(
            value, min(max(low, value / 10), value / least), max(high, value * least), result
        )

    @property
    def as_time(self) -> str:
        return quantity(self.value, "seconds", (self.low, self.high))

    @property
    def as_factor(self) -> str:
        return times(self.value, (self.low, self.high))

    def _by_turns(self, other: "Estimate") -> "Estimate | None":
        ours, theirs = self.source, other.source
        if not (ours and theirs and ours.group and ours.group == theirs.group):
            return None
        first, second = (dict(zip(r.turns, r.samples, strict=False)) for r in (ours, theirs))
        found = ratio_by_turns(first, second)
        return Estimate(found.ratio, found.low, found.high) if found else None

    def over(self, other: "Estimate") -> "Estimate":
        if paired := self._by_turns(other):
            # The shared turns may be few, and no sentence may contradict the figures beside it.
            shown = self.value / other.value
            return Estimate(paired.value, min(paired.low, shown), max(paired.high, shown))
        return Estimate(self.value / other.value, self.low / other.high, self.high / other.low)

    def minus(self, other: "Estimate") -> "Estimate":
        if self._by_turns(other):
            ratio = self.over(other)
            lows, highs = ([(r - 1) * size for size in other[1:3]] for r in (ratio.low, ratio.high))
            return Estimate((ratio.value - 1) * other.value, min(lows), max(highs))
        return Estimate(self.value - other.value, self.low - other.high, self.high - other.low)

    def side_of(self, level: float) -> int:
        """1 if surely above it, -1 if surely below, and 0 within noise."""
        return (self.low > level) - (self.high < level)


def in_words(result: Result) -> str:
    """Return a result's figure as every table and sentence writes it."""
    if result.subject.unit == "seconds" and result.value:
        rate = f" ({per_second(result.throughput)})" if result.throughput else ""
        return Estimate.of(result).as_time + rate
    return quantity(result.figure or 0, result.subject.unit)


NOTHING = Estimate(0, 0, 0)
Sweep = Mapping[float, Estimate]  # by a size, in rising order


def growth(sweep: Sweep) -> Estimate:
    """The least-squares exponent k of time ∝ size^k. It needs two sizes."""
    logs = [math.log(size) for size in sweep]
    centred = [x - sum(logs) / len(logs) for x in logs]
    weights = [x / sum(c * c for c in centred) for x in centred]
    points = list(zip(weights, sweep.values(), strict=True))
    return Estimate(
        sum(w * math.log(e.value) for w, e in points),
        sum(w * math.log(e.low if w > 0 else e.high) for w, e in points),
        sum(w * math.log(e.high if w > 0 else e.low) for w, e in points),
    )


def local_slopes(sweep: Sweep) -> list[Estimate]:
    """Return the exponent between each size and the next."""
    return [growth(dict(neighbours)) for neighbours in pairwise(sweep.items())]


class Gain(StrEnum):
    NEVER = "never"  # each call is slower
    LEVEL = "level"  # no call is surely faster
    PAYS = "pays"


@dataclass(frozen=True)
class BreakEven:
    """After how many calls a one-time cost has been earned back."""

    gain: Gain
    calls: int = 0
    fewest: int = 0
    most: int = 0

    @classmethod
    def of(
        cls, cost: Estimate, steady: Estimate, other_cost: Estimate, other: Estimate
    ) -> "BreakEven":
        extra, gain = cost.minus(other_cost), other.minus(steady)
        if gain.side_of(0) <= 0:
            return cls(Gain.NEVER if gain.side_of(0) else Gain.LEVEL)
        calls = [extra.value / gain.value, extra.low / gain.high, extra.high / gain.low]
        return cls(Gain.PAYS, *(math.ceil(max(1, count)) for count in calls))

    @property
    def is_vague(self) -> bool:
        return self.most > WIDEST_RANGE * self.fewest
