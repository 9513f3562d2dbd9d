"""A sequential test on the log ratios of pairs of processes.

A comparison's error rate is divided equally among its tests, and each test's among a fixed
list of looks. So the chance that any interval, at any look, misses its true ratio is at most that
rate, whichever tests get more pairs and whenever sampling stops.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .verdict import Shift

ERROR_RATE = 0.01
# The numbers of pairs at which the data may be judged.
LOOKS = (3, 5, 7, 10, 14, 20, 28, 40, 56, 80)
# A few pairs can agree by luck, but real ones never agree better than this.
SMALLEST_SPREAD = 0.002


@dataclass(frozen=True)
class Interval:
    ratio: float
    low: float
    high: float

    def shift(self, threshold: float) -> Shift:
        """`threshold` is the smallest change worth reporting, such as 0.02."""
        limit = 1 + threshold
        if self.low > 1 and self.ratio >= limit:
            return Shift.SLOWER
        if self.high < 1 and self.ratio <= 1 / limit:
            return Shift.FASTER
        return Shift.SAME if 1 / limit < self.low and self.high < limit else Shift.UNSURE


def interval(log_ratios: Sequence[float], error_rate: float) -> Interval:
    """Student's t interval for the geometric mean."""
    # Here, because importing it is half of a command's start, and most commands pair nothing.
    from scipy.special import stdtrit

    count, mean = len(log_ratios), float(np.mean(log_ratios))
    spread = max(float(np.std(log_ratios, ddof=1)), SMALLEST_SPREAD)
    reach = -float(stdtrit(count - 1, error_rate / 2)) * spread / math.sqrt(count)
    # Three pairs that disagree can reach past what a float holds.
    reach = min(reach, 100)
    return Interval(math.exp(mean), math.exp(mean - reach), math.exp(mean + reach))


@dataclass
class SequentialTest:
    """Did one phase of one cell change?"""

    threshold: float
    error_rate: float  # its share of the comparison's
    log_ratios: list[float] = field(default_factory=list)
    answer: Interval | None = None  # as of the latest look
    pairs: int = 0  # behind that answer

    @property
    def shift(self) -> Shift:
        return self.answer.shift(self.threshold) if self.answer else Shift.UNSURE

    @property
    def open(self) -> bool:
        return self.shift is Shift.UNSURE and len(self.log_ratios) < LOOKS[-1]

    @property
    def next_look(self) -> int:
        return next(look for look in LOOKS if look > len(self.log_ratios))

    def add(self, log_ratio: float) -> None:
        self.log_ratios.append(log_ratio)
        if len(self.log_ratios) in LOOKS:
            self.answer = interval(self.log_ratios, self.error_rate / len(LOOKS))
            self.pairs = len(self.log_ratios)
