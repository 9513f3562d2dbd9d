"""Which of some functions that took turns in one process is fastest, if any."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from .statistics import Interval, median_bounds

ERROR_RATE = 0.05
# Two compiled copies of one function can differ by this much, through where they lie in memory.
SMALLEST_LEAD = 0.02


def _ratio(own: Sequence[float], other: Sequence[float], error_rate: float) -> Interval:
    logs = [math.log(a / b) for a, b in zip(own, other, strict=True)]
    low, high = median_bounds(logs, error_rate) or (min(logs), max(logs))
    return Interval.of_logs(median(logs), low, high)


@dataclass(frozen=True)
class Standings:
    leader: str
    ratios: dict[str, Interval]  # to the leader

    @classmethod
    def of(cls, turns: Mapping[str, Sequence[float]], looks: int) -> "Standings":
        rate, leader = ERROR_RATE / looks, next(iter(turns))
        for name, own in turns.items():
            leader = name if _ratio(own, turns[leader], rate).ratio < 1 else leader
        return cls(leader, {name: _ratio(own, turns[leader], rate) for name, own in turns.items()})

    @property
    def level_with_the_leader(self) -> list[str]:
        others = (name for name in self.ratios if name != self.leader)
        return [name for name in others if self.ratios[name].low <= 1 + SMALLEST_LEAD]

    @property
    def winner(self) -> str | None:
        return None if self.level_with_the_leader else self.leader

    @property
    def settled(self) -> bool:
        """Whether more turns would change nothing."""
        limit, level = 1 + SMALLEST_LEAD, map(self.ratios.__getitem__, self.level_with_the_leader)
        return all(1 / limit < each.low and each.high < limit for each in level)
