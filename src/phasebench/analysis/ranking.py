"""The one rule for whether a variant that took turns with another is the faster of the two."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, pstdev, stdev

from .statistics import Interval, student

ERROR_RATE = 0.05
# Two compiled copies of one function can differ by this much, through where they lie in memory.
SMALLEST_LEAD = 0.02
# The ratio of two processes also moves from run to run. Its standard deviation is taken to be this
# share of that from turn to turn, since a machine that is noisy in one way is so in both.
RUN_SHARE = 0.4
FEWEST_TURNS = 6
Times = Mapping[int, float]  # by turn


def ratio_by_turns(
    own: Times, other: Times, one_process: bool = False, error_rate: float = ERROR_RATE
) -> Interval | None:
    """Return the ratio of their total times. Its range leaves out 1 only if one clearly leads.

    The range is Student's, widened by what taking turns cannot cancel. It is None if they shared
    too few turns.
    """
    shared = [(own[turn], other[turn]) for turn in own if turn in other]
    if len(shared) < FEWEST_TURNS:
        return None
    first, second = (fmean(times) for times in zip(*shared, strict=True))
    centre = math.log(first / second)
    # To first order, the error in the log of a ratio of means is the mean of these.
    spread = stdev(a / first - b / second for a, b in shared)
    within_run = student(len(shared) - 1, error_rate) * spread / math.sqrt(len(shared))
    noise = pstdev(math.log(a / b) for a, b in shared)
    width = math.hypot(within_run, 0 if one_process else 1.96 * RUN_SHARE * noise)
    margin = math.log1p(SMALLEST_LEAD)
    return Interval.of_logs(centre, centre - width - margin, centre + width + margin)


@dataclass(frozen=True)
class Standings:
    """Which of some functions that took turns in one process is the fastest, if any."""

    leader: str
    ratios: dict[str, Interval]  # to the leader

    @classmethod
    def of(cls, turns: Mapping[str, Times], looks: int) -> "Standings":
        def ratio(name: str, other: str) -> Interval:
            found = ratio_by_turns(turns[name], turns[other], True, ERROR_RATE / looks)
            assert found, "a race takes enough turns"
            return found

        leader = next(iter(turns))
        for name in turns:
            if ratio(name, leader).ratio < 1:
                leader = name
        return cls(leader, {name: ratio(name, leader) for name in turns})

    @property
    def level_with_the_leader(self) -> list[str]:
        return [name for name, each in self.ratios.items() if name != self.leader and each.low <= 1]

    @property
    def winner(self) -> str | None:
        return None if self.level_with_the_leader else self.leader

    @property
    def settled(self) -> bool:
        """Whether more turns would change nothing, as any lead that is left is too small."""
        # Each range includes the smallest lead once already.
        limit = (1 + SMALLEST_LEAD) ** 2
        level = [self.ratios[name] for name in self.level_with_the_leader]
        return all(1 / limit < each.low and each.high < limit for each in level)
