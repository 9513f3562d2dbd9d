"""Divides a comparison's error rate, and spends its budget on the answers that are open."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from ..analysis.metrics import Rule
from ..analysis.statistics import LOOKS, PROCESS_BOUND
from ..analysis.verdict import DOUBT
from ..model.cell import Cell
from ..model.phases import BY_TURNS, COMPILE, Phase
from ..model.units import duration
from .contender import Clock
from .measure import Cells
from .paired_cell import PairedCell
from .pairs import Sides

SECONDS_PER_CELL, SMALLEST_BUDGET, LARGEST_BUDGET = 10, 60, 1800
# Tests need their suite imported again for each round of pairs, and get time for this many.
ROUNDS_OF_TESTS = 6
# It is told what has begun, and how much of the work is done.
Report = Callable[[str, float], None]
# A cell that shows no sign of change, and is not yet the same after this many, is too noisy for it.
PAIRS_FOR_SAME = 20
# From so many pairs on, their spread says how many more a test needs.
PAIRS_FOR_SPREAD = 5
# The tests of one rank share a round, unless one would cost so many times more than the cheapest.
ROUND_FACTOR = 2


class Rank(IntEnum):
    """In the order in which the budget is spent."""

    GROSS_DECISIVE = auto()
    SUSPECT_COMPILE = auto()  # its pairs sample steady time too
    DOUBTFUL_DECISIVE = auto()
    GROSS_OTHER = auto()
    OTHER_PROGRAM = auto()  # the compile of a program that changed
    DECISIVE = auto()
    HOPELESS = auto()  # too noisy to be decided in the time that is left
    LEANING_OTHER = auto()
    OTHER = auto()


def default_budget(cells: int, collecting: float = 0) -> float:
    """`collecting` is the seconds in which a suite of tests is imported."""
    for_cells = min(max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells), LARGEST_BUDGET)
    return for_cells + round(ROUNDS_OF_TESTS * collecting)


def divide_error_rate(error_rate: float, cells: Cells) -> dict[Phase, float]:
    """Return the share of one cell's test of each phase. Those of all the tests add up to it."""
    tested = [phase for phases in cells.values() for phase in phases if phase in BY_TURNS]
    total = sum(phase.by_turns.weight for phase in tested)
    return {phase: error_rate * phase.by_turns.weight / total for phase in tested}


def _rank_of_other(paired: PairedCell, phase: Phase, lean: float, gross: bool) -> Rank | None:
    is_promising = lean > 0.5 or len(paired.tests[phase].log_ratios) < LOOKS[0]
    if phase is COMPILE and paired.has_other_program and is_promising:
        seems_slower = paired.estimate(phase) > 0 and lean > 0.5
        return Rank.SUSPECT_COMPILE if seems_slower else Rank.OTHER_PROGRAM
    if lean > 1:
        return Rank.GROSS_OTHER if gross else Rank.LEANING_OTHER
    return Rank.OTHER if is_promising and not paired.has_same_program else None


def _rank(paired: PairedCell, phase: Phase, left: float) -> Rank | None:
    """Return None for a test that is worth no pair."""
    test = paired.tests[phase]
    size, pairs = abs(paired.estimate(phase)), len(test.log_ratios)
    # How many thresholds the estimate is from no change.
    lean = size / math.log1p(test.threshold)
    gross = size > math.log(PROCESS_BOUND) and lean > 1
    if not phase.decisive:
        return _rank_of_other(paired, phase, lean, gross)
    if gross:
        return Rank.GROSS_DECISIVE
    is_doubtful = test.answer is None or test.answer.high >= DOUBT
    if is_doubtful and pairs >= PAIRS_FOR_SPREAD:
        needed = test.pairs_to_decide(DOUBT)
        if needed is None or (needed - pairs) * paired.cost(phase) > left:
            return Rank.HOPELESS
    if is_doubtful or lean > 1:
        return Rank.DOUBTFUL_DECISIVE
    if lean < 0.5 and (pairs >= PAIRS_FOR_SAME or paired.has_same_program):
        return None
    return Rank.DECISIVE


@dataclass(frozen=True)
class Bid:
    """A test that asks for the pairs up to its next look."""

    paired: PairedCell
    phase: Phase
    look: int
    seconds: float
    rank: Rank
    price: float  # the lowest of a rank is served first

    @property
    def is_due(self) -> bool:
        test = self.paired.open_tests.get(self.phase)
        return test is not None and len(test.log_ratios) < self.look


def _bids(cells: Sequence[PairedCell], left: float) -> Iterator[Bid]:
    for paired in cells:
        for phase, test in paired.open_tests.items():
            if rank := _rank(paired, phase, left):
                cost, look = paired.cost(phase), test.next_look
                seconds = cost * (look - len(test.log_ratios))
                yield Bid(paired, phase, look, seconds, rank, cost * look)


def _next_round(cells: Sequence[PairedCell], left: float, last_rank: Rank) -> list[Bid]:
    chosen: list[Bid] = []
    bids = (bid for bid in _bids(cells, left) if bid.rank <= last_rank)
    for bid in sorted(bids, key=lambda bid: (bid.rank, bid.price)):
        if chosen and (bid.rank > chosen[0].rank or bid.price > ROUND_FACTOR * chosen[0].price):
            break
        # Pairs that fall short of a look are never judged, so they are not begun.
        if bid.seconds < left:
            chosen.append(bid)
            left -= bid.seconds
    # Cells of one framework follow each other, so that they share its import.
    return sorted(chosen, key=lambda bid: bid.paired.cell.backend.framework)


def _first_pairs(cells: Sequence[PairedCell], budget: float, clock: Clock, report: Report) -> None:
    """Every cell gets one whatever the budget, as that finds the lost ones and compiles."""
    began = clock()
    for done, paired in enumerate(cells):
        text, spent = f"first pair {done + 1}/{len(cells)}", clock() - began
        left = spent / done * (len(cells) - done) if done else 0
        if done:
            text += f", about {duration(left)} left and then at most {duration(budget)}"
        report(f"{text}: {paired.cell.label}", spent / (spent + left + budget) if done else 0)
        paired.run_first_pair()
        paired.confirm_result_change()


def _spend(
    cells: Sequence[PairedCell], deadline: float, last_rank: Rank, clock: Clock, report: Report
) -> None:
    """`report` is told the seconds that are left, in place of the share that is done."""
    while bids := _next_round(cells, deadline - clock(), last_rank):
        while due := [bid for bid in bids if bid.is_due and clock() < deadline]:
            for bid in due:
                if bid.is_due and (left := deadline - clock()) > 0:
                    test = f"{bid.paired.cell.label}, {bid.phase.name}"
                    report(f"at most {left:.0f} s left: {test} to {bid.look} pairs", left)
                    bid.paired.run_pair(bid.phase)


def _settle(
    cells: Sequence[PairedCell], budget: float, overtime: float, sides: Sides, report: Report
) -> None:
    clock = sides.engine.clock
    began = clock()
    _first_pairs(cells, budget, sides.own_clock, report)
    deadline = clock() + budget

    def report_left(text: str, left: float) -> None:
        report(text, 1 - left / (clock() + left - began))

    _spend(cells, deadline, Rank.OTHER, clock, report_left)
    if overtime and not any(each.regressed for paired in cells for each in paired.verdicts()):
        _spend(cells, deadline + overtime, Rank.DOUBTFUL_DECISIVE, clock, report_left)
    # These come last, since a change in time can account for them, and whatever the budget.
    for paired in cells:
        while paired.open_levels:
            report(f"confirming: {paired.cell.label}, {paired.open_levels[0].name}", 1)
            paired.run_pair(paired.open_levels[0])


def judge(
    sides: Sides,
    cells: Cells,
    thresholds: Mapping[Cell, Mapping[str, float]],
    error_rate: float,
    budget: float,
    report: Report,
    shortcuts: bool = True,
    rules: Mapping[str, Rule] | None = None,
    overtime: float = 0,
) -> list[PairedCell]:
    """Pair every cell, until its answers are settled or the budget is spent.

    `overtime` is for nothing but the answers that would leave the verdict in doubt.
    """
    rates = divide_error_rate(error_rate, cells)
    paired = [
        PairedCell(sides, cell, phases, thresholds[cell], rates, shortcuts, rules)
        for cell, phases in cells.items()
    ]
    _settle(paired, budget, overtime, sides, report)
    return paired
