"""Did a number change that the user's own code gives? Only their rule can call that worse."""

from dataclasses import dataclass, field, replace
from statistics import median

from ..model.units import quantity
from .verdict import CellVerdict, Shift

# A number may be noisy, so one that would fail the comparison has to do so in this many pairs.
AGREEING_PAIRS = 3


@dataclass(frozen=True)
class Rule:
    threshold: float  # a share of the base's value
    lower_is_better: bool


@dataclass
class MetricTest:
    rule: Rule | None
    pairs: list[tuple[float, float]] = field(default_factory=list)  # the base's, the head's

    def _shift(self, before: float, after: float) -> Shift:
        if before == after:
            return Shift.SAME
        if self.rule is None or abs(after - before) <= self.rule.threshold * abs(before):
            return Shift.CHANGED
        return Shift.SLOWER if (after > before) == self.rule.lower_is_better else Shift.FASTER

    @property
    def shift(self) -> Shift:
        shifts = {self._shift(*pair) for pair in self.pairs}
        return shifts.pop() if len(shifts) == 1 else Shift.CHANGED

    @property
    def open(self) -> bool:
        return self.shift is Shift.SLOWER and len(self.pairs) < AGREEING_PAIRS

    def judged(self, verdict: CellVerdict) -> CellVerdict:
        befores, afters = zip(*self.pairs, strict=True)
        before, after, reason = median(befores), median(afters), ""
        if len(set(befores)) > 1:
            reason = f"{verdict.phase} also differs from process to process on the base"
        elif before != after and quantity(before, verdict.unit) == quantity(after, verdict.unit):
            reason = f"{verdict.phase} went from {before!r} to {after!r}"
        return replace(
            verdict,
            change=self.shift,
            before=before,
            after=after,
            ratio=after / before if before * after > 0 else None,
            pairs=len(self.pairs),
            reason=reason,
        )
