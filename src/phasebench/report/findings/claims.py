"""What an answer can claim. Each claim is data, from which its sentence and its marks are made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Protocol

from ...errors import Status
from . import wording
from .contest import Contest, Size
from .estimate import NOTHING, BreakEven, Estimate, Gain
from .model import Axes, Chart, Curve, WorkloadResults

Mark = dict[str, Any]
MOST_STRETCHES, MOST_NAMED = 2, 3


class Claim(Protocol):
    @property
    def sentence(self) -> str: ...


def span(sizes: Sequence[Size], contest: Contest) -> str:
    """Return words for some neighbouring sizes, which take in none of the contest's others."""
    axis, every = contest.axis, contest.sizes
    if axis is None:
        return ""
    first, last = wording.size(sizes[0]), wording.size(sizes[-1])
    if len(sizes) == 1:
        return f"at {axis} = {first}"
    if sizes[0] != every[0] and sizes[-1] == every[-1]:
        return f"from {axis} = {first}"
    return f"for {axis} = {first} to {last}"


@dataclass(frozen=True)
class Preference:
    """At each of these sizes, nothing is surely faster than any of these rivals."""

    rivals: list[str]
    sizes: list[Size]
    where: str


@dataclass(frozen=True)
class Choice:
    """What to use. It has no stretch if the advice is withheld."""

    stretches: list[Preference]  # the largest sizes first
    is_limited: bool  # a rival has no figure at one of their sizes
    basis: str  # the figures that it rests on, or why there is no advice
    context: str = ""

    @classmethod
    def of(cls, contest: Contest, unit: str = "call", context: str = "") -> "Choice":
        stretches: list[Preference] = []
        pending = list(contest.sizes)
        while pending and len(stretches) < MOST_STRETCHES:
            sizes = [pending.pop()]
            best = contest.best(sizes[0])
            while best and pending and set(best) <= set(contest.best(pending[-1])):
                sizes.insert(0, pending.pop())
            if best:
                stretches.append(Preference(best, sizes, span(sizes, contest)))
        is_limited = any(contest.gaps[size] for each in stretches for size in each.sizes)
        return cls(stretches, is_limited, _basis(contest, stretches, unit), context)

    @property
    def sentence(self) -> str:
        if not self.stretches:
            return wording.sentence(self.basis, self.context)
        parts = [f"{_either(each.rivals)} {each.where}".strip() for each in self.stretches]
        is_tie = len(self.stretches[0].rivals) > 1
        if is_tie and len(parts) > 1:
            parts[0] += ", where they tie"
        text = f"use {', and '.join(parts)}"
        if self.basis:
            text += f": {self.basis}"
        context = ", ".join(
            filter(None, [self.context, "of those measured" if self.is_limited else ""])
        )
        return wording.sentence(text, context)

    def marks(self, contest: Contest) -> list[Mark]:
        return [
            contest.mark(each.rivals[0], each.sizes[0], "tie" if each.rivals[1:] else "fastest")
            for each in self.stretches
        ]


def _either(rivals: Sequence[str]) -> str:
    if len(rivals) > MOST_NAMED:
        return f"{rivals[0]} or any of {len(rivals) - 1} others"
    return wording.listed(rivals, "or")


def _why_withheld(contest: Contest, unit: str) -> str:
    gaps = {name: gap for own in contest.gaps.values() for name, gap in own.items()}
    if doubtful := [name for name, gap in gaps.items() if gap.leaves_it_open]:
        names = (
            wording.listed(doubtful) if len(doubtful) <= MOST_NAMED else f"{len(doubtful)} rivals"
        )
        return f"nothing can be recommended yet, for want of a trusted figure for {names}"
    for size in reversed(contest.sizes):
        for name, figure in contest.figures[size].items():
            time = f"{figure.as_time} a {unit} {span([size], contest)}".strip()
            return f"{name} takes {time}, and no rival has a figure to set beside that"
    return "nothing can be recommended, since nothing gave a figure"


def _basis(contest: Contest, stretches: Sequence[Preference], unit: str) -> str:
    if not stretches:
        return _why_withheld(contest, unit)
    (first, *tied), size = stretches[0].rivals, stretches[0].sizes[-1]
    if contest.axis and len(contest.sizes) > 1:
        return "they tie" if tied and len(stretches) == 1 else ""
    figures = contest.figures[size]
    time = f"{figures[first].as_time} a {unit}"
    if tied:
        return f"they tie at about {time}"
    second = min((name for name in figures if name != first), key=lambda name: figures[name].value)
    return f"at {time}, it is {wording.against(figures[first], figures[second], second)}"


@dataclass(frozen=True)
class Lead:
    """How one rival stands against another, over the largest sizes at which that stays the same."""

    rival: str
    other: str
    side: int  # 1 if it is surely faster, -1 if surely slower, and 0 for a tie
    sizes: list[Size]
    where: str

    @classmethod
    def all_of(cls, contest: Contest, rival: str, other: str) -> list["Lead"]:
        """Return one for each stretch of sizes, the largest first."""

        def side_at(size: Size) -> int | None:
            figures = contest.figures[size]
            if rival not in figures or other not in figures:
                return None
            return figures[other].over(figures[rival]).side_of(1)

        stretches = ((side, list(sizes)) for side, sizes in groupby(contest.sizes, side_at))
        known = [(side, sizes) for side, sizes in stretches if side is not None]
        return [cls(rival, other, side, sizes, span(sizes, contest)) for side, sizes in known[::-1]]

    @property
    def clause(self) -> str:
        verb = {1: "beats", 0: "ties with", -1: "loses to"}[self.side]
        return f"{verb} {self.other} {self.where}".strip()


@dataclass(frozen=True)
class Leads:
    """One rival's leads, in one sentence."""

    leads: list[Lead]
    context: str = ""

    @property
    def sentence(self) -> str:
        *first, last = (lead.clause for lead in self.leads[:MOST_NAMED])
        clauses = f"{', '.join(first)}, and {last}" if first else last
        return wording.sentence(f"{self.leads[0].rival} {clauses}", self.context)

    def marks(self, contest: Contest) -> list[Mark]:
        """Each marks the smallest size from which the rival is surely the faster."""
        return [
            contest.mark(lead.rival, lead.sizes[0], f"beats {lead.other}")
            for lead in self.leads[:MOST_NAMED]
            if lead.side > 0 and contest.axis
        ]


@dataclass(frozen=True)
class Totals:
    """A one-time cost, and the time of each call after it."""

    name: str
    backend: str
    cost: Estimate
    steady: Estimate

    @classmethod
    def of(cls, results: WorkloadResults, name: str, backend: str, axes: Axes) -> "Totals | None":
        steady, gap = (
            results.estimate("steady", backend, axes),
            results.gap("compile", backend, axes),
        )
        cost = results.estimate("compile", backend, axes)
        if gap and gap.status == Status.SKIPPED:
            cost = NOTHING
        return cls(name, backend, cost, steady) if steady and cost else None

    def after(self, calls: float) -> float:
        return self.cost.value + calls * self.steady.value


@dataclass(frozen=True)
class Payback:
    """Whether what one rival spends on compiling is earned back against another."""

    own: Totals
    other: Totals
    break_even: BreakEven
    unit: str = "call"
    context: str = ""

    @classmethod
    def between(
        cls, own: Totals, other: Totals, unit: str = "call", context: str = ""
    ) -> "Payback":
        found = BreakEven.of(own.cost, own.steady, other.cost, other.steady)
        return cls(own, other, found, unit, context)

    @classmethod
    def of(cls, contest: Contest, unit: str = "call") -> "Payback | None":
        """For the fastest that compiles and the fastest that does not, at the largest size."""
        results = contest.results
        for size in reversed(contest.sizes):
            figures, compiled, plain = contest.figures[size], [], []
            for name in sorted(figures, key=lambda name: figures[name].value):
                backend = contest.rivals[name].backend
                totals = Totals.of(results, name, backend, contest.axes_of(name, size))
                if totals and not results.traits[backend].compiles_functions:
                    plain.append(totals)
                elif totals and totals.cost.value:
                    compiled.append(totals)
            if compiled and plain:
                return cls.between(compiled[0], plain[0], unit, span([size], contest))
        return None

    @property
    def sentence(self) -> str:
        text = f"{self.own.name} first spends {self.own.cost.as_time} compiling, which "
        if self.break_even.gain is Gain.PAYS:
            text += f"{wording.pays(self.break_even, self.unit)} against {self.other.name}"
        elif self.break_even.gain is Gain.NEVER:
            text += f"never pays against {self.other.name}"
        else:
            text += f"buys no clear gain over {self.other.name}"
        return wording.sentence(text, self.context)

    @property
    def mark(self) -> Mark | None:
        found = self.break_even
        if found.gain is not Gain.PAYS:
            return None
        return {"x": found.calls, "y": self.own.after(found.calls), "text": "break-even"}

    def chart(self) -> Chart | None:
        if (mark := self.mark) is None:
            return None
        calls = calls_up_to(100 * mark["x"])
        curves = [
            Curve(each.name, each.backend, calls, [each.after(n) for n in calls])
            for each in (self.own, self.other)
        ]
        curves[0].variant = int(self.own.backend == self.other.backend)
        title = ", ".join(filter(None, [f"Compiling plus all {self.unit}s", self.context]))
        return Chart(title, f"{self.unit}s", "seconds", curves, "totals", marks=[mark])


def calls_up_to(most: float) -> list[int]:
    """Return enough counts for a smooth curve on a log axis."""
    return sorted({round(10 ** (step / 4)) for step in range(math.ceil(4 * math.log10(most)) + 1)})
