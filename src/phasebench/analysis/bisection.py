"""Which commit to pair next, and what a finished bisection may claim.

`bisect` uses it, and so does a history that has to place a change.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from .verdict import CellVerdict, Shift

# Of the whole change's logarithm. A step that holds less is not named as the one cause.
WHOLE_STEP = 0.7


class Ending(StrEnum):
    FOUND = "found"
    SPREAD = "spread"
    AMONG_SKIPPED = "among skipped"
    NO_DIFFERENCE = "no difference"
    UNSURE = "unsure"

    @property
    def exit_code(self) -> int:
        return 2 if self in (Ending.AMONG_SKIPPED, Ending.UNSURE) else 0


@dataclass
class Bisection:
    """It searches positions, of which 0 is the good end, by the ratio of each to that end."""

    whole: float  # the ratio at the bad end
    bad: int
    good: int = 0
    skipped: set[int] = field(default_factory=set)

    @property
    def halfway(self) -> float:
        return math.sqrt(self.whole)

    def next(self) -> int | None:
        untried = (n for n in range(self.good + 1, self.bad) if n not in self.skipped)
        return min(untried, key=lambda n: abs(2 * n - self.good - self.bad), default=None)

    def add(self, position: int, ratio: float | None) -> None:
        """A position without a ratio is skipped. One outside what is left changes nothing."""
        if not self.good < position < self.bad:
            return
        if ratio is None:
            self.skipped.add(position)
        elif math.log(ratio) / math.log(self.whole) > 0.5:
            self.bad = position
        else:
            self.good = position

    def share(self, step: CellVerdict) -> float:
        return math.log(step.ratio or 1) / math.log(self.whole)

    def ending(self, step: CellVerdict | None) -> Ending:
        """`step` is the verdict between the last good position and the first bad one."""
        if step is None or step.high is None:
            return Ending.UNSURE
        if step.change is Shift.SLOWER and self.share(step) >= WHOLE_STEP:
            return Ending.FOUND if self.bad - self.good == 1 else Ending.AMONG_SKIPPED
        is_small = step.change is Shift.SLOWER or step.high < self.whole**WHOLE_STEP
        return Ending.SPREAD if is_small else Ending.UNSURE


@dataclass
class Bisected:
    """What a bisection of commits found."""

    commits: Sequence[str]  # from the good end to the bad one
    ending: Ending = Ending.UNSURE
    whole: CellVerdict | None = None  # between the ends, of the cell that was followed
    others: list[CellVerdict] = field(default_factory=list)  # between the ends too
    step: CellVerdict | None = None  # across the suspects
    suspects: list[str] = field(default_factory=list)
    ratios: dict[str, float] = field(default_factory=dict)  # to the good end
    skipped: dict[str, str] = field(default_factory=dict)  # each with the reason
