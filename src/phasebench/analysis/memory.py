"""Did a cell's memory change? It varies so little between processes that a rule can say."""

from dataclasses import dataclass, field
from statistics import median

from ..model.phases import Phase
from .statistics import Interval
from .verdict import Shift


def growth(before: float, after: float) -> float:
    """A program that works in place can need no memory at all."""
    return max(after, 1) / max(before, 1)


def memory_shift(phase: Phase, before: float, after: float, threshold: float) -> Shift:
    ratio = growth(before, after)
    is_slight = abs(after - before) < phase.by_levels.smallest_change
    if is_slight or max(ratio, 1 / ratio) < 1 + threshold:
        return Shift.SAME
    return Shift.SLOWER if ratio > 1 else Shift.FASTER


@dataclass
class MemoryTest:
    phase: Phase
    threshold: float
    pairs: list[tuple[float, float]] = field(default_factory=list)  # the base's bytes, the head's

    @property
    def _shifts(self) -> set[Shift]:
        return {memory_shift(self.phase, *pair, self.threshold) for pair in self.pairs}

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
        ratios = [growth(*pair) for pair in self.pairs]
        return Interval(growth(*self.levels), min(ratios), max(ratios))
