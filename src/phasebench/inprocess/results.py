"""What `timeit` and `race` return, and how it shows in a terminal and in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from ..analysis.ranking import SMALLEST_LEAD, Standings
from ..model.units import interval, quantity, times

Rows = Sequence[Sequence[str]]


def _as_text(lead: str, rows: Rows, notes: Sequence[str]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([lead, *(f"  {line}" for line in (*table, *notes))])


def _as_html(lead: str, rows: Rows, notes: Sequence[str]) -> str:
    cells = (
        "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
        for index, row in enumerate(rows)
        for tag in ["td" if index else "th"]
    )
    table = f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>" if rows else ""
    return f"<p><b>{escape(lead)}</b></p>{table}" + "".join(f"<p>{escape(n)}</p>" for n in notes)


class Shown:
    def _content(self) -> tuple[str, Rows, Sequence[str]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return _as_text(*self._content())

    def _repr_html_(self) -> str:
        return _as_html(*self._content())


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
    _standings: Standings

    @property
    def ratios(self) -> dict[str, float]:
        """Each one's time, divided by that of the fastest."""
        return {name: self._standings.ratios[name].ratio for name in self.timings}

    def _lead(self) -> str:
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
            found = self._standings.ratios[name]
            ends = found.low, found.high
            against = f"{times(found.ratio, ends)} ({interval(*ends)})"
            compiling = quantity(timing.compile) if timing.compile else "none"
            if timing.compile is None:
                compiling = "not timed"
            rows.append([str(name), quantity(timing.steady), compiling, against if index else ""])
        notes = [f"Note on {t.name}: {note}." for t in self.timings.values() for note in t.notes]
        return self._lead(), rows, notes
