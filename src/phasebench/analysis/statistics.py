"""A sequential test on the log ratios of pairs of workers.

A comparison's error rate is divided among its tests, and each test's among a fixed list of looks.
So the chance that any change is claimed falsely is at most that rate, whichever tests get more
pairs and whenever sampling stops.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, takewhile
from statistics import fmean

ERROR_RATE = 0.01
# The chance that a slowdown is past its bound. A pass needs every bound, so this is not divided.
BOUND_ERROR_RATE = 0.05
# The numbers of pairs at which the pairs' ratios may be judged.
LOOKS = (3, 5, 7, 10, 14, 20, 28, 40, 56, 80)
# Those at which their turns may be, which can settle a gross change, and their share of a rate.
TURN_LOOKS, TURN_SHARE = (1, 2), 0.1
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


def _outside(angle: float, degrees: int) -> float:
    """Return the chance that Student's t is further from 0 than √degrees · tan(angle)."""
    is_odd, cosine = degrees % 2, math.cos(angle)
    term, series = cosine if is_odd else 1, 0.0
    for power in range(is_odd, degrees - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * series
    return 1 - ((angle + inside) * 2 / math.pi if is_odd else inside)


@cache
def student(degrees: int, error_rate: float) -> float:
    """Return the two-sided critical value.

    Plain asv judges inside the user's environment, which need not have SciPy.
    """
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _outside(middle, degrees) > error_rate else (low, middle)
    return math.sqrt(degrees) * math.tan(high)


def spread_of(log_ratios: Sequence[float]) -> float:
    # `statistics.stdev` computes in fractions, which is too slow for every look at every cell.
    count, mean = len(log_ratios), fmean(log_ratios)
    return max(math.dist(log_ratios, [mean] * count) / math.sqrt(count - 1), SMALLEST_SPREAD)


def interval(log_ratios: Sequence[float], error_rate: float, count: int = 0) -> Interval:
    """Return Student's t interval for the geometric mean, as `count` such pairs would give it."""
    count, mean = count or len(log_ratios), fmean(log_ratios)
    width = student(count - 1, error_rate) * spread_of(log_ratios) / math.sqrt(count)
    return Interval.of_logs(mean, mean - width, mean + width)


def median_bounds(values: Sequence[float], error_rate: float) -> tuple[float, float] | None:
    """Return the sign test's interval, which assumes nothing about the noise, or None."""
    ordered, count = sorted(values), len(values)
    tails = accumulate(math.comb(count, below) / 2**count for below in range(count // 2))
    outside = len(list(takewhile(lambda tail: tail <= error_rate / 2, tails)))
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


def alarm_rate(error_rate: float, pairs: int) -> float:
    """Return the share of a test's error rate that its look at so many pairs gets."""
    if pairs in TURN_LOOKS:
        return error_rate * TURN_SHARE / len(TURN_LOOKS)
    # Each of the other looks is taken twice: at the total time, and at the typical turn.
    return error_rate * (1 - TURN_SHARE) / len(LOOKS) / 2


def bound_rate(pairs: int) -> float:
    """Return the same for a bound. Early looks get more, as most changes are far from a limit."""
    # Only one end of an interval is the bound.
    both_ends = 2 * BOUND_ERROR_RATE
    if pairs in TURN_LOOKS:
        return both_ends * TURN_SHARE / len(TURN_LOOKS) * 2
    return both_ends * (1 - 2 * TURN_SHARE) / pairs / sum(1 / look for look in LOOKS)


def at_latest_look(
    log_ratios: Sequence[float], turns: Sequence[Sequence[float]], rate: Callable[[int], float]
) -> Interval | None:
    """Return the narrower of the intervals from the pairs and from the first pairs' turns."""
    found: list[Interval | None] = []
    for look in [look for look in LOOKS if look <= len(log_ratios)][-1:]:
        found.append(interval(log_ratios[:look], rate(look)))
    for look in [look for look in TURN_LOOKS if look <= len(turns)][-1:]:
        early = [turn for own in turns[:look] for turn in own]
        found.append(bounded_interval(early, fmean(log_ratios), rate(look)))
    return min(filter(None, found), key=lambda each: each.high / each.low, default=None)
