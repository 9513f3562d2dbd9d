"""The samples of one phase of one cell, taken again where other work disturbed them."""

import random
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import fmean, median
from time import monotonic
from typing import Any

from ..model.attributes import Attributes
from ..model.cell import Cell
from ..model.phases import SECONDS_FOR_CALLS, Phase, Sampling
from ..results.result import Result
from ..worker.requests import Sample, Take
from .turns import Batch, Taker, Turn, take_turns

# Above the first, five samples do. Above the second, one must.
SLOW_SECONDS, COSTLY_SECONDS = 2.0, 10.0
# A sample that lost more of its time is disturbed. Beside a busy loop they lose over a half.
MOST_LOST = 0.2
# The time of others is counted in steps of 10 ms, which says enough about a sample of this length.
LONG_SAMPLE = 0.05
# Samples are taken again until there have been twice as many, and this long has been waited.
PATIENCE_SECONDS = 3.0
# This share of a turn's calls is its lead-in.
LEAD_IN = 0.2


def sample_count(seconds_each: float, wanted: int) -> int:
    if seconds_each > COSTLY_SECONDS:
        return 1
    return min(wanted, 5) if seconds_each > SLOW_SECONDS else wanted


def mean_time(samples: Collection[Sample]) -> float:
    """Return the total time over the number of calls, which is what a user pays for each."""
    return fmean([each.value for each in samples], [each.calls for each in samples])


def share_of_others(samples: Collection[Sample]) -> float:
    total = sum(each.seconds for each in samples)
    return max(0, sum(each.others * each.seconds for each in samples) / total) if total else 0


@dataclass
class Samples:
    wanted: int
    keep_disturbed: bool
    number: int = 1  # of calls in a sample
    cycle: int = 1  # that number stays a multiple of this
    fewest_calls: int = 0  # in all, so that a rare slow call is among them
    length: float = 0  # the seconds that such a batch is meant to fill
    retakes: bool = True  # whether a disturbed sample is taken again
    leads_in: bool = True  # false if the user set `number`, as more calls may be one too many
    exact: bool = False  # the user set `wanted`, so slow samples do not lower it
    taken: dict[int, Sample] = field(default_factory=dict)  # by turn
    _calls: int = 0
    _seconds: float = 0
    _first_disturbed: float | None = None

    @classmethod
    def in_batches(
        cls,
        phase: Phase,
        batch: Batch,
        length: float,
        seconds: float,
        fewest: int,
        keep_disturbed: bool,
    ) -> "Samples":
        """Return room for as many batches of this length as fit into `seconds`."""
        fitting = round(seconds / max(batch.sample.cost * batch.cycle, length))
        wanted = max(fewest, fitting)
        return cls(wanted, keep_disturbed, batch.number, batch.cycle, phase.fewest_calls, length)

    def following(self, attributes: Attributes) -> "Samples":
        """Return it with the `repeat` and the `number` that the user set."""
        samples = replace(self, length=0, leads_in=False) if attributes.number else self
        if attributes.repeat:
            return replace(samples, wanted=attributes.repeat, exact=True, fewest_calls=0)
        return samples

    def request(self, phase: Phase, turn: int) -> Take:
        """Return what asks for its sample of this turn."""
        is_timed, cycles = phase.unit == "seconds", self.number // self.cycle
        if cycles < 2 or not self.leads_in:
            return Take(phase.name, self.number, is_timed, turn=turn)
        lead_in = self.cycle * max(1, round(LEAD_IN * cycles))
        # In turns of one length, a slow call that comes at a fixed period could always be left out.
        more = self.cycle * random.Random(turn).randrange(2)
        return Take(phase.name, self.number - lead_in + more, is_timed, lead_in, turn)

    def extend(self, later: "Samples", first_turn: int) -> None:
        """Add those that another process gave."""
        self.wanted += later.wanted
        for turn, sample in later.taken.items():
            self.add(sample, first_turn + turn)

    def add(self, sample: Sample, turn: int | None = None) -> None:
        if sample.cost * self.number < self.length / 4:
            # The batch was sized during a disturbance that has passed.
            self.number = self.cycle * ceil(self.length / sample.cost / self.cycle)
        self.taken[len(self.taken) if turn is None else turn] = sample
        self._calls += sample.calls
        if sample.untimed:
            # Each call is a first one, so more of them would show no rare slow call.
            self.fewest_calls = 0
        self._seconds += sample.seconds
        if sample.waited > MOST_LOST and self._first_disturbed is None and self._disturbed:
            self._first_disturbed = monotonic()

    @property
    def _disturbed(self) -> set[int]:
        """Return the turns. A program's threads wait for each other too, so both counters count."""
        suspects = {turn: each for turn, each in self.taken.items() if each.waited > MOST_LOST}
        long = {turn for turn, each in suspects.items() if each.seconds >= LONG_SAMPLE}
        disturbed = {turn for turn in long if suspects[turn].others > MOST_LOST}
        short = suspects.keys() - long
        if share_of_others([suspects[turn] for turn in short]) > MOST_LOST:
            disturbed |= short
        return disturbed

    @property
    def _fastest(self) -> float:
        return self.cycle * min((sample.cost for sample in self.taken.values()), default=0)

    @property
    def lacks_calls(self) -> bool:
        return self._calls < self.fewest_calls and self._seconds < SECONDS_FOR_CALLS

    @property
    def _needed(self) -> int:
        return self.wanted if self.exact else sample_count(self._fastest, self.wanted)

    @property
    def missing(self) -> int:
        return self._missing_samples or int(self.lacks_calls)

    @property
    def _missing_samples(self) -> int:
        wanted = self._needed
        retakes = self.retakes and not self.keep_disturbed and self._fastest <= COSTLY_SECONDS
        if not retakes or self._first_disturbed is None:
            return max(0, wanted - len(self.taken))
        waited = monotonic() - self._first_disturbed > PATIENCE_SECONDS
        clean = len(self.taken) - len(self._disturbed)
        return 0 if waited and len(self.taken) >= 2 * wanted else max(0, wanted - clean)

    @property
    def _enough(self) -> bool:
        return len(self.taken) - len(self._disturbed) >= ceil(self._needed / 2)

    @property
    def used(self) -> dict[int, Sample]:
        if self.keep_disturbed or not (self._enough and self._disturbed):
            return self.taken
        disturbed = self._disturbed
        return {turn: sample for turn, sample in self.taken.items() if turn not in disturbed}

    @property
    def _lost(self) -> float:
        """The share of the used samples' time that other work took."""
        used = self.used.values()
        others = share_of_others([sample for sample in used if sample.waited > MOST_LOST])
        return min(median(sample.waited for sample in used), others)

    @property
    def reason(self) -> str:
        """It is empty unless too few samples were left undisturbed."""
        text = f"other work took {min(self._lost, 1):.0%} of the time that its samples ran"
        return "" if self._enough else text

    def result(self, cell: Cell, phase: Phase, group: str = "", **more: Any) -> Result:
        """`group` names the cells that took the same turns."""
        used, reason = self.used, self.reason
        values, extra = [sample.value for sample in used.values()], self.taken[min(used)].extra
        turns = list(used) if group else []
        mean = mean_time(used.values()) if phase.sampling is Sampling.TURNS else None
        result = Result.measured(
            cell,
            phase,
            values,
            self.number,
            mean,
            extra=extra,
            lost=self._lost,
            group=group,
            turns=turns,
            **more,
        )
        if self.keep_disturbed or not reason:
            return replace(result, reason=reason)
        return result.as_disturbed(reason)


def shared_turns(samples: Collection[Samples], fewest: int = 1) -> list[int]:
    """Return the turns that disturbed none of them, or all the turns if those are too few."""
    undisturbed = set.intersection(*(set(own.used) for own in samples))
    return sorted(undisturbed if len(undisturbed) >= fewest else next(iter(samples)).taken)


def turns_to_fill(samples: Mapping[Taker, Samples], phase: Phase) -> Iterator[Turn[Taker, Sample]]:
    """Let the contenders take turns, and keep their samples, until each has enough or fails."""
    failed: set[Taker] = set()

    def due(turn: int) -> dict[Taker, Take]:
        return {
            contender: own.request(phase, turn)
            for contender, own in samples.items()
            if own.missing and contender not in failed
        }

    for turn in take_turns(due):
        failed.update(turn.errors)
        for contender, sample in turn.answers.items():
            samples[contender].add(sample, turn.number)
        yield turn
