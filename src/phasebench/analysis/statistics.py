"""A sequential test on the log ratios of pairs of workers.

A comparison's error rate is divided among its tests, and each test's among a fixed list of looks.
So the chance that any change is claimed falsely is at most that rate, whichever tests get more
pairs and whenever sampling stops.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from .verdict import Shift

ERROR_RATE = 0.01
# For calling one cell the same. That needs no dividing: many such claims raise no false alarm.
SAME_ERROR_RATE = 0.05
# The numbers of pairs at which the pairs' ratios may be judged.
LOOKS = (3, 5, 7, 10, 14, 20, 28, 40, 56, 80)
# Those at which their turns may be, which can settle a gross change, and their share of the rate.
TURN_LOOKS, TURN_SHARE = (1, 2, 3, 5), 0.1
# Two workers that run the same code are taken never to differ by more than this factor.
PROCESS_BOUND = 1.3
# A few pairs can agree by luck, but real ones never agree better than this.
SMALLEST_SPREAD = 0.002


@dataclass(frozen=True)
class Interval:
    ratio: float
    low: float
    high: float

    @classmethod
    def of_logs(cls, centre: float, low: float, high: float) -> "Interval":
        # Three pairs that disagree can reach past what a float holds.
        return cls(*map(math.exp, (centre, max(low, centre - 100), min(high, centre + 100))))

    def shift(self, threshold: float) -> Shift:
        """`threshold` is the smallest change worth reporting, such as 0.02."""
        limit = 1 + threshold
        if self.low > 1 and self.ratio >= limit:
            return Shift.SLOWER
        if self.high < 1 and self.ratio <= 1 / limit:
            return Shift.FASTER
        return Shift.SAME if 1 / limit < self.low and self.high < limit else Shift.UNSURE


def student(degrees: int, error_rate: float) -> float:
    # Here, because importing it is slow, and some commands need no interval.
    from scipy.special import stdtrit

    return -float(stdtrit(degrees, error_rate / 2))


def interval(log_ratios: Sequence[float], error_rate: float) -> Interval:
    """Return Student's t interval for the geometric mean."""
    count, mean = len(log_ratios), fmean(log_ratios)
    spread = max(float(np.std(log_ratios, ddof=1)), SMALLEST_SPREAD)
    width = student(count - 1, error_rate) * spread / math.sqrt(count)
    return Interval.of_logs(mean, mean - width, mean + width)


def median_bounds(values: Sequence[float], error_rate: float) -> tuple[float, float] | None:
    """Return the sign test's interval, which assumes nothing about the noise, or None."""
    from scipy.special import bdtr

    ordered = sorted(values)
    outside = int((bdtr(range(len(ordered) // 2), len(ordered), 0.5) <= error_rate / 2).sum())
    return (ordered[outside - 1], ordered[-outside]) if outside else None


def bounded_interval(turns: Sequence[float], total: float, error_rate: float) -> Interval | None:
    """Return an interval from the log ratios of single turns, and that of their total times.

    The turns say nothing of rare slow calls, so it holds the total too. It is then widened by as
    much as processes can differ.
    """
    bounds = median_bounds(turns, error_rate)
    if bounds is None:
        return None
    slack = math.log(PROCESS_BOUND)
    return Interval.of_logs(total, min(bounds[0], total) - slack, max(bounds[1], total) + slack)


@dataclass
class SequentialTest:
    """Did one phase of one cell change?"""

    threshold: float
    error_rate: float  # its share of the comparison's
    log_ratios: list[float] = field(default_factory=list)  # one for each pair
    turns: list[float] = field(default_factory=list)  # the log ratio of every turn
    answer: Interval | None = None  # as of the latest look
    pairs: int = 0  # behind that answer
    shift: Shift = Shift.UNSURE

    @property
    def open(self) -> bool:
        return self.shift is Shift.UNSURE and len(self.log_ratios) < LOOKS[-1]

    @property
    def next_look(self) -> int:
        return min(look for look in (*TURN_LOOKS, *LOOKS) if look > len(self.log_ratios))

    @property
    def _look_rate(self) -> float:
        return self.error_rate * (1 - TURN_SHARE) / len(LOOKS)

    @property
    def _turn_rate(self) -> float:
        return self.error_rate * TURN_SHARE / len(TURN_LOOKS)

    @property
    def turns_needed(self) -> int:
        """The fewest from which turns alone give an interval."""
        return math.ceil(math.log2(2 / self._turn_rate))

    def pairs_to_decide(self, doubt: float) -> int | None:
        """Return how many pairs like these would show a change, or rule out a ratio of `doubt`."""
        if len(self.log_ratios) < 2:
            return LOOKS[0]
        mean, rate = fmean(self.log_ratios), self._look_rate
        spread = max(float(np.std(self.log_ratios, ddof=1)), SMALLEST_SPREAD)
        for count in (look for look in LOOKS if look > len(self.log_ratios)):
            width = student(count - 1, rate) * spread / math.sqrt(count)
            if mean + width < math.log(doubt) or abs(mean) > width:
                return count
        return None

    def add(self, total: float, turns: Sequence[float]) -> None:
        """Add the log ratio of one pair's total times, and those of its turns."""
        self.turns += turns
        self.log_ratios.append(total)
        count, found = len(self.log_ratios), []
        if count in LOOKS:
            found.append(interval(self.log_ratios, self._look_rate))
        bounded = bounded_interval(self.turns, fmean(self.log_ratios), self._turn_rate)
        if count in TURN_LOOKS and bounded:
            found.append(bounded)
        if not found:
            return
        self.answer, self.pairs = min(found, key=lambda each: each.high / each.low), count
        self.shift = self.answer.shift(self.threshold)
        if self.shift is Shift.UNSURE and count in LOOKS:
            # Only one end of it can be wrong about the threshold, so each gets the whole rate.
            lenient = interval(self.log_ratios, 2 * SAME_ERROR_RATE / len(LOOKS))
            if max(lenient.high, 1 / lenient.low) < 1 + self.threshold:
                self.answer, self.shift = lenient, Shift.SAME
