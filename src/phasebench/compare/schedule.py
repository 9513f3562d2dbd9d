"""Spends the budget on the cells whose answer is still open."""

from collections.abc import Callable, Sequence
from time import monotonic

from ..measure import phases
from ..measure.phases import Phase
from .contest import Contest
from .statistics import Question
from .verdict import DOUBT

SECONDS_PER_CELL, SMALLEST_BUDGET = 20, 150


def default_budget(cells: int) -> float:
    return max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells)


def _urgency(phase: Phase, question: Question) -> float:
    """Its claim on the budget: most where the verdict may turn, least to confirm sameness."""
    answer, steady = question.answer, phase is phases.STEADY
    if answer is None or (steady and answer.high >= DOUBT):
        return 32
    # How many thresholds the estimate is from no change.
    lean = (max(answer.ratio, 1 / answer.ratio) - 1) / question.threshold
    return (1 if lean < 1 else 8 if lean < 1.75 else 16) * (1 if steady else 0.25)


def _next_question(contests: Sequence[Contest], left: float) -> tuple[Contest, Phase] | None:
    best: tuple[float, Contest, Phase] | None = None
    for contest in contests:
        for phase, question in contest.open_questions.items():
            cost, look = contest.cost(phase), question.next_look
            claim = cost * look / _urgency(phase, question)
            # Pairs that fall short of a look are never judged, so they are not begun.
            affordable = cost * (look - len(question.log_ratios)) < left
            if affordable and (best is None or claim < best[0]):
                best = claim, contest, phase
    return best[1:] if best else None


def settle(contests: Sequence[Contest], budget: float, report: Callable[[str], None]) -> None:
    # Every cell gets one pair whatever the budget, as that finds the lost ones and compiles.
    for done, contest in enumerate(contests):
        report(f"first pair {done + 1}/{len(contests)}: {contest.cell.label}")
        contest.run_first_pair()
    deadline = monotonic() + budget
    while chosen := _next_question(contests, left := deadline - monotonic()):
        contest, phase = chosen
        question = contest.questions[phase]
        look = question.next_look
        report(f"at most {left:.0f} s left: {contest.cell.label}, {phase.name} to {look} pairs")
        while not contest.errors and question.pairs < look and monotonic() < deadline:
            contest.run_pair(phase)
