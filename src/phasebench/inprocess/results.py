"""What `timeit` and `race` return."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.ranking import SMALLEST_LEAD, Standings
from ..model.shown import Rows, Shown
from ..model.units import interval, quantity, times

Failures = dict[str, BaseException]


@dataclass(frozen=True, repr=False)
class Timing(Shown):
    """The times of one function, all in seconds."""

    name: str
    compile: float | None  # 0 if there is nothing to compile, and None if it was not compiled cold
    steady: float  # the mean of a warm call, until its results are ready
    middle_half: tuple[float, float]  # of the samples
    notes: tuple[str, ...]
    samples: tuple[float, ...]  # each is the time of a call, averaged over one turn

    def _content(self) -> tuple[str, Rows, Sequence[str]]:
        spread = " to ".join(map(quantity, self.middle_half))
        lead = f"{self.name}: {quantity(self.steady)} a call (middle half {spread}), "
        if self.compile is None:
            lead += "compiling not timed"
        else:
            lead += (
                f"after {quantity(self.compile)} of compiling" if self.compile else "no compiling"
            )
        return lead, [], [f"Note: {note}." for note in self.notes]


@dataclass(frozen=True, repr=False)
class Race(Shown):
    winner: str | None
    timings: dict[str, Timing]  # fastest first
    failures: Failures  # what each raised that has no timing
    _standings: Standings | None  # None if only one did not fail

    @property
    def ratios(self) -> dict[str, float]:
        """Each one's time, divided by that of the fastest."""
        standings = self._standings
        return {name: standings.ratios[name].ratio if standings else 1 for name in self.timings}

    def _lead(self) -> str:
        if self._standings is None:
            return f"No winner: only {next(iter(self.timings))} could be timed."
        first, second, *_ = self.timings
        if self.winner is not None:
            return f"{first} wins: it is {times(self.ratios[second])} faster than {second}."
        level = " and ".join(map(str, self._standings.level_with_the_leader))
        if self._standings.settled:
            return f"No winner: {first} is within {SMALLEST_LEAD:.0%} of {level}."
        return f"No winner: {first} could not be told from {level}."

    def _content(self) -> tuple[str, Rows, Sequence[str]]:
        rows = [["", "a call", "compiling", "against the fastest"]]
        for index, (name, timing) in enumerate(self.timings.items()):
            against = ""
            if index and self._standings:
                found = self._standings.ratios[name]
                ends = found.low, found.high
                against = f"{times(found.ratio, ends)} ({interval(*ends)})"
            compiling = quantity(timing.compile) if timing.compile else "none"
            if timing.compile is None:
                compiling = "not timed"
            rows.append([str(name), quantity(timing.steady), compiling, against])
        notes = [f"Note on {t.name}: {note}." for t in self.timings.values() for note in t.notes]
        notes += [f"{n} failed: {type(e).__name__}: {e}" for n, e in self.failures.items()]
        return self._lead(), rows, notes
