"""Did a figure change that each process gives once, such as its memory? A rule decides."""

import math
from dataclasses import dataclass, field
from statistics import median

from ..model.phases import Phase
from .statistics import Interval
from .verdict import Shift


def level_ratio(before: float, after: float) -> float:
    """A program that works in place can need no memory at all, which counts as one byte."""
    return (after or 1) / (before or 1)


def level_shift(phase: Phase, before: float, after: float, threshold: float) -> Shift:
    ratio = level_ratio(before, after)
    is_slight = abs(after - before) < phase.by_levels.smallest_change
    if is_slight or max(ratio, 1 / ratio) < 1 + threshold:
        return Shift.SAME
    return Shift.SLOWER if ratio > 1 else Shift.FASTER


@dataclass
class LevelTest:
    phase: Phase
    threshold: float
    pairs: list[tuple[float, float]] = field(default_factory=list)  # the base's, the head's
    limit: float = math.inf  # to pass it is a change, however small

    @property
    def passes_limit(self) -> bool:
        return any(before <= self.limit < after for before, after in self.pairs)

    @property
    def _shifts(self) -> set[Shift]:
        if self.passes_limit:
            return {Shift.SLOWER}
        return {level_shift(self.phase, *pair, self.threshold) for pair in self.pairs}

    @property
    def open(self) -> bool:
        changed = self._shifts in ({Shift.SLOWER}, {Shift.FASTER})
        return changed and len(self.pairs) < self.phase.by_levels.agreeing_pairs

    @property
    def shift(self) -> Shift:
        return Shift.UNSURE if self.open or len(self._shifts) != 1 else self._shifts.pop()

    @property
    def levels(self) -> tuple[float, float]:
        return median(pair[0] for pair in self.pairs), median(pair[1] for pair in self.pairs)

    @property
    def answer(self) -> Interval:
        ratios = [level_ratio(*pair) for pair in self.pairs]
        return Interval(level_ratio(*self.levels), min(ratios), max(ratios))
