"""Spends the budget on the cells whose answer is still open."""

from collections.abc import Callable, Sequence
from time import monotonic

from ..measure import phases
from .contest import Contest
from .statistics import LOOKS, Question
from .verdict import DOUBT

SECONDS_PER_CELL, SMALLEST_BUDGET = 12, 90


def default_budget(cells: int) -> float:
    return max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells)


def _leans(question: Question) -> bool:
    """Whether its estimate is a change worth reporting, though not yet a sure one."""
    ratio = question.answer.ratio if question.answer else 1
    return max(ratio, 1 / ratio) >= 1 + question.threshold


def _weight(contest: Contest) -> int:
    """Its claim on the budget: most where the verdict may turn, least to confirm sameness."""
    questions = contest.open_questions
    steady = questions.get(phases.STEADY)
    if steady and (steady.answer is None or steady.answer.high >= DOUBT):
        return 16
    if steady and _leans(steady):
        return 8
    return 3 if any(map(_leans, questions.values())) else 1


def settle(contests: Sequence[Contest], budget: float, report: Callable[[str], None]) -> None:
    # Every cell gets one pair whatever the budget, as that finds the lost ones and compiles.
    for done, contest in enumerate(contests):
        report(f"first pair {done + 1}/{len(contests)}: {contest.cell.label}")
        contest.run_pair()
    deadline = monotonic() + budget
    while waiting := [contest for contest in contests if contest.open_questions]:
        left = deadline - monotonic()

        def cost_of_next_look(contest: Contest) -> float:
            pairs = next(look for look in LOOKS if look > contest.pairs) - contest.pairs
            return pairs * contest.spent / max(contest.pairs - 1, 1)

        # Pairs short of a look are never judged, so they are not begun.
        if not (affordable := [c for c in waiting if cost_of_next_look(c) < left]):
            return
        contest = min(affordable, key=lambda c: (c.spent + cost_of_next_look(c)) / _weight(c))
        report(f"{len(waiting)} open, at most {left:.0f} s left: {contest.cell.label}")
        contest.run_pair()
        while contest.open_questions and contest.pairs not in LOOKS and monotonic() < deadline:
            contest.run_pair()
