"""Divides a comparison's error rate, and spends its budget on the answers that are open."""

import math
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from statistics import fmean

from ..analysis.statistics import LOOKS, PROCESS_BOUND, SequentialTest
from ..analysis.verdict import DOUBT
from ..model.phases import BY_TURNS, Phase
from .contender import Clock
from .measure import Cells
from .paired_cell import PairedCell
from .pairs import Sides

SECONDS_PER_CELL, SMALLEST_BUDGET = 10, 60
# A cell that shows no sign of change, and is not yet the same after this many, is too noisy for it.
PAIRS_FOR_SAME = 20


class Rank(IntEnum):
    """In the order in which the budget is spent."""

    GROSS_DECISIVE = auto()
    DOUBTFUL_DECISIVE = auto()
    GROSS_OTHER = auto()
    DECISIVE = auto()
    LEANING_OTHER = auto()
    OTHER = auto()


def default_budget(cells: int) -> float:
    return max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells)


def divide_error_rate(error_rate: float, cells: Cells) -> dict[Phase, float]:
    """Return the share of one cell's test of each phase. Those of all the tests add up to it."""
    tested = [phase for phases in cells.values() for phase in phases if phase in BY_TURNS]
    total = sum(phase.by_turns.weight for phase in tested)
    return {phase: error_rate * phase.by_turns.weight / total for phase in tested}


def _claim(phase: Phase, test: SequentialTest) -> tuple[Rank, float] | None:
    """Return its rank and its weight within that rank, or None if it is worth no pair."""
    size = abs(fmean(test.log_ratios))
    # How many thresholds the estimate is from no change.
    lean = size / math.log1p(test.threshold)
    gross = size > math.log(PROCESS_BOUND) and lean > 1
    if not phase.decisive:
        if gross or lean > 1:
            return (Rank.GROSS_OTHER if gross else Rank.LEANING_OTHER), 1
        return (Rank.OTHER, 1) if lean > 0.5 or len(test.log_ratios) < LOOKS[0] else None
    if gross:
        return Rank.GROSS_DECISIVE, 1
    if test.answer is None or test.answer.high >= DOUBT:
        return Rank.DOUBTFUL_DECISIVE, 1
    if lean < 0.5 and len(test.log_ratios) >= PAIRS_FOR_SAME:
        return None
    return Rank.DECISIVE, (4 if lean > 1 else 1)


def _next_test(cells: Sequence[PairedCell], left: float) -> tuple[PairedCell, Phase] | None:
    candidates = []
    for index, paired in enumerate(cells):
        for phase, test in paired.open_tests.items():
            cost, look = paired.cost(phase), test.next_look
            # Pairs that fall short of a look are never judged, so they are not begun.
            if cost * (look - len(test.log_ratios)) < left and (claim := _claim(phase, test)):
                candidates.append(((claim[0], cost * look / claim[1], index), (paired, phase)))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _settle(
    cells: Sequence[PairedCell], budget: float, clock: Clock, report: Callable[[str], None]
) -> None:
    # Every cell gets one pair whatever the budget, as that finds the lost ones and compiles.
    for done, paired in enumerate(cells):
        report(f"first pair {done + 1}/{len(cells)}: {paired.cell.label}")
        paired.run_first_pair()
        paired.confirm_result_change()
    deadline = clock() + budget
    while chosen := _next_test(cells, deadline - clock()):
        paired, phase = chosen
        left = deadline - clock()
        test = paired.tests[phase]
        look = test.next_look
        report(f"at most {left:.0f} s left: {paired.cell.label}, {phase.name} to {look} pairs")
        while phase in paired.open_tests and len(test.log_ratios) < look and clock() < deadline:
            paired.run_pair(phase)
    # These come last, since a change in time can account for them, and whatever the budget.
    for paired in cells:
        while paired.open_levels:
            report(f"confirming: {paired.cell.label}, {paired.open_levels[0].name}")
            paired.run_pair(paired.open_levels[0])


def judge(
    sides: Sides,
    cells: Cells,
    thresholds: Mapping[str, float],
    error_rate: float,
    budget: float,
    report: Callable[[str], None],
) -> list[PairedCell]:
    """Pair every cell, until its answers are settled or the budget is spent."""
    rates = divide_error_rate(error_rate, cells)
    paired = [PairedCell(sides, cell, phases, thresholds, rates) for cell, phases in cells.items()]
    _settle(paired, budget, sides.engine.clock, report)
    return paired
