"""Spends the budget on the cells whose answer is still open."""

from collections.abc import Callable, Sequence
from time import monotonic

from .. import phases
from ..analysis.statistics import SequentialTest
from ..analysis.verdict import DOUBT
from ..phases import Phase
from .pairs import PairedCell

SECONDS_PER_CELL, SMALLEST_BUDGET = 20, 150


def default_budget(cells: int) -> float:
    return max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells)


def _urgency(phase: Phase, test: SequentialTest) -> float:
    """Its claim on the budget: most where the verdict may turn, least to confirm sameness."""
    answer, steady = test.answer, phase is phases.STEADY
    if answer is None or (steady and answer.high >= DOUBT):
        return 32
    # How many thresholds the estimate is from no change.
    lean = (max(answer.ratio, 1 / answer.ratio) - 1) / test.threshold
    return (1 if lean < 1 else 8 if lean < 1.75 else 16) * (1 if steady else 0.25)


def _next_test(cells: Sequence[PairedCell], left: float) -> tuple[PairedCell, Phase] | None:
    best: tuple[float, PairedCell, Phase] | None = None
    for paired in cells:
        for phase, test in paired.open_tests.items():
            cost, look = paired.cost(phase), test.next_look
            claim = cost * look / _urgency(phase, test)
            # Pairs that fall short of a look are never judged, so they are not begun.
            affordable = cost * (look - len(test.log_ratios)) < left
            if affordable and (best is None or claim < best[0]):
                best = claim, paired, phase
    return best[1:] if best else None


def settle(cells: Sequence[PairedCell], budget: float, report: Callable[[str], None]) -> None:
    # Every cell gets one pair whatever the budget, as that finds the lost ones and compiles.
    for done, paired in enumerate(cells):
        report(f"first pair {done + 1}/{len(cells)}: {paired.cell.label}")
        paired.run_first_pair()
    deadline = monotonic() + budget
    while chosen := _next_test(cells, left := deadline - monotonic()):
        paired, phase = chosen
        test = paired.tests[phase]
        look = test.next_look
        report(f"at most {left:.0f} s left: {paired.cell.label}, {phase.name} to {look} pairs")
        while not paired.errors and test.pairs < look and monotonic() < deadline:
            paired.run_pair(phase)
