"""The samples of one phase of one cell, taken again where other work disturbed them."""

from dataclasses import dataclass, field, replace
from math import ceil
from statistics import fmean, median
from time import monotonic
from typing import Any

from ..cell import Cell
from ..errors import Blame, Status
from ..phases import Phase
from ..results.result import Result, no_number
from ..worker.requests import Sample

# Above the first, five samples do. Above the second, one must.
SLOW_SECONDS, COSTLY_SECONDS = 2.0, 10.0
# A sample that lost more of its time is disturbed. Beside a busy loop they lose over a half.
MOST_LOST = 0.2
# Samples are taken again until there have been twice as many, and this long has been waited.
PATIENCE_SECONDS = 3.0


def sample_count(seconds_each: float, wanted: int) -> int:
    if seconds_each > COSTLY_SECONDS:
        return 1
    return min(wanted, 5) if seconds_each > SLOW_SECONDS else wanted


@dataclass
class Samples:
    wanted: int
    keep_disturbed: bool
    taken: dict[int, Sample] = field(default_factory=dict)  # by turn
    _first_disturbed: float | None = None

    def add(self, sample: Sample, turn: int | None = None) -> None:
        self.taken[len(self.taken) if turn is None else turn] = sample
        if self._first_disturbed is None and len(self._clean) < len(self.taken):
            self._first_disturbed = monotonic()

    @property
    def _lost(self) -> dict[int, float]:
        """The share of each sample's time that other work took, as far as both counters show it.

        A program's threads also wait for each other, and others may use a core that it does not
        need. Others' time is counted in steps of 10 ms, so it is pooled over the suspect samples.
        """
        suspects = [sample.others for sample in self.taken.values() if sample.waited > MOST_LOST]
        others = max(0, fmean(suspects)) if suspects else 0
        return {turn: min(sample.waited, others) for turn, sample in self.taken.items()}

    @property
    def _clean(self) -> dict[int, Sample]:
        return {turn: self.taken[turn] for turn, lost in self._lost.items() if lost <= MOST_LOST}

    @property
    def _fastest(self) -> float:
        return min((sample.value for sample in self.taken.values()), default=0)

    @property
    def missing(self) -> int:
        wanted = sample_count(self._fastest, self.wanted)
        if self.keep_disturbed or self._first_disturbed is None or self._fastest > COSTLY_SECONDS:
            return max(0, wanted - len(self.taken))
        waited = monotonic() - self._first_disturbed > PATIENCE_SECONDS
        return 0 if waited and len(self.taken) >= 2 * wanted else max(0, wanted - len(self._clean))

    def result(self, cell: Cell, phase: Phase, group: str = "", **more: Any) -> Result:
        """`group` names the cells that took the same turns."""
        enough = len(self._clean) >= ceil(sample_count(self._fastest, self.wanted) / 2)
        used = self._clean if enough and not self.keep_disturbed else self.taken
        values, extra = [sample.value for sample in used.values()], self.taken[min(used)].extra
        lost, turns = median(map(self._lost.__getitem__, used)), list(used) if group else []
        result = Result.measured(
            cell, phase, values, extra=extra, lost=lost, group=group, turns=turns, **more
        )
        if enough:
            return result
        reason = f"other work took {min(lost, 1):.0%} of the time that its samples ran"
        if self.keep_disturbed:
            return replace(result, reason=reason)
        # asv gets no number, since its graphs and its own step detection would believe it.
        return replace(
            result,
            status=Status.DISTURBED,
            reason=reason,
            blame=Blame.ENVIRONMENT,
            columns=no_number(Status.DISTURBED),
            extra=extra | {"samples": values},
        )
