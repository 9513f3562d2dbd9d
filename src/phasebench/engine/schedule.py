"""Spends the budget on the cells whose answer is still open."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from statistics import fmean
from time import monotonic

from ..analysis.statistics import LOOKS, PROCESS_BOUND, SequentialTest
from ..analysis.verdict import DOUBT
from ..model import phases
from ..model.phases import Phase
from .paired_cell import PairedCell

SECONDS_PER_CELL, SMALLEST_BUDGET = 10, 60
# A cell that shows no sign of change, and is not yet the same after this many, is too noisy for it.
PAIRS_FOR_SAME = 20


class Rank(IntEnum):
    """In the order in which the budget is spent."""

    GROSS_STEADY = auto()
    DOUBTFUL_STEADY = auto()
    GROSS_OTHER = auto()
    STEADY = auto()
    LEANING_OTHER = auto()
    OTHER = auto()


def default_budget(cells: int) -> float:
    return max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells)


def _claim(phase: Phase, test: SequentialTest) -> tuple[Rank, float] | None:
    """Its rank, and its weight within that rank. None if it is worth no pair."""
    size = abs(fmean(test.log_ratios))
    # How many thresholds the estimate is from no change.
    lean = size / math.log1p(test.threshold)
    gross = size > math.log(PROCESS_BOUND) and lean > 1
    if phase is not phases.STEADY:
        if gross or lean > 1:
            return (Rank.GROSS_OTHER if gross else Rank.LEANING_OTHER), 1
        return (Rank.OTHER, 1) if lean > 0.5 or len(test.log_ratios) < LOOKS[0] else None
    if gross:
        return Rank.GROSS_STEADY, 1
    if test.answer is None or test.answer.high >= DOUBT:
        return Rank.DOUBTFUL_STEADY, 1
    if lean < 0.5 and len(test.log_ratios) >= PAIRS_FOR_SAME:
        return None
    return Rank.STEADY, (4 if lean > 1 else 1)


def _next_test(cells: Sequence[PairedCell], left: float) -> tuple[PairedCell, Phase] | None:
    candidates = []
    for index, paired in enumerate(cells):
        for phase, test in paired.open_tests.items():
            cost, look = paired.cost(phase), test.next_look
            # Pairs that fall short of a look are never judged, so they are not begun.
            if cost * (look - len(test.log_ratios)) < left and (claim := _claim(phase, test)):
                candidates.append(((claim[0], cost * look / claim[1], index), (paired, phase)))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def settle(cells: Sequence[PairedCell], budget: float, report: Callable[[str], None]) -> None:
    # Every cell gets one pair whatever the budget, as that finds the lost ones and compiles.
    for done, paired in enumerate(cells):
        report(f"first pair {done + 1}/{len(cells)}: {paired.cell.label}")
        paired.run_first_pair()
        while paired.doubts_memory:
            paired.run_pair(phases.PEAK_MEMORY)
    deadline = monotonic() + budget
    while chosen := _next_test(cells, left := deadline - monotonic()):
        paired, phase = chosen
        test = paired.tests[phase]
        look = test.next_look
        report(f"at most {left:.0f} s left: {paired.cell.label}, {phase.name} to {look} pairs")
        while phase in paired.open_tests and len(test.log_ratios) < look and monotonic() < deadline:
            paired.run_pair(phase)
