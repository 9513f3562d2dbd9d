"""The loop of a comparison: it has the most useful question observed, until none is left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..analysis.judging import answers_to, cost_of_a_pair, result_change, verdicts_on
from ..analysis.questions import Criteria, Observation, Question, Topic
from ..analysis.rules import Answer
from ..analysis.verdict import CellVerdict, Shift
from ..model.cell import Cell
from ..model.phases import METRIC, Phase, named
from ..model.units import duration
from .contender import Clock
from .measure import Cells
from .observing import Observer

SECONDS_PER_CELL, SMALLEST_BUDGET, LARGEST_BUDGET = 20, 60, 1800
# Where pairs are dear, the default budget is enough to repeat the first ones this often.
REPEATS = 5
# It is told what has begun, and how much of the work is done.
Report = Callable[[str, float], None]
# It says whether these verdicts on a cell are enough to fail the whole comparison.
Fails = Callable[[Cell, list[CellVerdict]], bool]
Priority = tuple[int, float]
SUSPECT, UNBOUNDED, GAIN, OWED = range(4)


def default_budget(cells: int, first_pairs: float) -> float:
    """`first_pairs` is the seconds that those took."""
    wanted = max(SMALLEST_BUDGET, SECONDS_PER_CELL * cells, round(REPEATS * first_pairs))
    return min(wanted, LARGEST_BUDGET)


@dataclass
class Inquiry:
    """The questions about one topic, and all that is known of it."""

    topic: Topic
    questions: list[Question] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    unsettled: dict[Question, Answer] = field(default_factory=dict)  # those that can take a pair

    def add(self, seen: Observation, criteria: Criteria) -> None:
        self.observations.append(seen)
        # A test's metrics are not known until it has run.
        asked = {question.phase.name for question in self.questions}
        raised = [name for name in seen.readings if name.startswith(METRIC) and name not in asked]
        self.questions += [criteria.question(self.topic.cell, named(name)) for name in raised]
        answers = {} if seen.failures else answers_to(self.questions, self.observations)
        self.unsettled = {each: answer for each, answer in answers.items() if not answer.is_final}

    def verdicts(self) -> list[CellVerdict]:
        return verdicts_on(self.questions, self.observations)


def _priority(answer: Answer, left: float, cost: float, has_failed: bool) -> Priority | None:
    """Return its place in the queue, the lowest first, or None if it is to get no pair."""
    if cost < left:
        if answer.seems is Shift.SLOWER:
            return SUSPECT, -answer.likelihood
        # A verdict that has failed needs no bounds, but should name all that is slower.
        if not (answer.under_limit or has_failed):
            return UNBOUNDED, answer.pairs * cost
        if answer.seems is Shift.FASTER and not has_failed:
            return GAIN, -answer.likelihood
    # It comes last, since a change in time can account for a level's.
    return (OWED, 0) if answer.is_owed_a_pair else None


def _is_nearly_shown(answer: Answer) -> bool:
    """Whether it is slower by its bound's standard, though not yet by the stricter alarm's."""
    return answer.seems is Shift.SLOWER and answer.interval is not None and answer.interval.low > 1


def most_useful(
    inquiries: Sequence[Inquiry], left: float, budget: float, has_failed: bool
) -> tuple[Inquiry, list[Phase]] | None:
    """Return what to observe next, with the phases that the same pair may as well give."""
    queue: list[tuple[Priority, Inquiry, Phase]] = []
    for inquiry in inquiries:
        for question, answer in inquiry.unsettled.items():
            # The second half of the budget is kept for what the verdict still depends on.
            is_optional = (answer.under_limit and not _is_nearly_shown(answer)) or has_failed
            cost = cost_of_a_pair(question.phase, inquiry.observations)
            if priority := _priority(answer, left - is_optional * budget / 2, cost, has_failed):
                queue.append((priority, inquiry, question.phase))
    if not queue:
        return None
    _, chosen, first = min(queue, key=lambda entry: entry[0])
    # Compiling afresh makes a pair dear, so only a suspect may add that to another's pair.
    others = [
        phase
        for (rank, _), inquiry, phase in queue
        if inquiry is chosen and phase is not first
        if rank == SUSPECT or first.afresh or not phase.afresh
    ]
    return chosen, [first, *others]


def _first_pairs(
    inquiries: Sequence[Inquiry],
    observer: Observer,
    criteria: Criteria,
    clock: Clock,
    report: Report,
) -> None:
    """Every cell gets one whatever the budget, as that finds the lost ones and compiles."""
    began = clock()
    for done, inquiry in enumerate(inquiries):
        text = f"first pair {done + 1}/{len(inquiries)}"
        if done:
            text += f", about {duration((clock() - began) / done * (len(inquiries) - done))} left"
        report(f"{text}: {inquiry.topic.cell.label}", done / len(inquiries) / 2)
        phases = [question.phase for question in inquiry.questions]
        inquiry.add(observer.observe(inquiry.topic, phases, is_first=True), criteria)
        if result_change(inquiry.observations) and not inquiry.observations[-1].failures:
            # A second pair shows whether the base even agrees with itself.
            inquiry.add(observer.observe(inquiry.topic, [], is_first=False), criteria)


@dataclass(frozen=True)
class Settled:
    inquiries: Mapping[Topic, Inquiry]
    budget: float


def settle(
    observer: Observer,
    cells: Cells,
    criteria: Criteria,
    budget: float | None,
    clock: Clock,
    report: Report = lambda text, done: None,
    fails: Fails = lambda cell, verdicts: False,
) -> Settled:
    """Observe the cells until every question is answered, or the budget is spent."""
    by_topic: dict[Topic, Inquiry] = {}
    for question in criteria.plan(cells):
        by_topic.setdefault(question.topic, Inquiry(question.topic)).questions.append(question)
    inquiries, began = list(by_topic.values()), clock()
    _first_pairs(inquiries, observer, criteria, clock, report)
    if budget is None:
        budget = default_budget(len(inquiries), clock() - began)
    deadline = clock() + budget
    has_failed = any(fails(each.topic.cell, each.verdicts()) for each in inquiries)
    while choice := most_useful(inquiries, left := max(0, deadline - clock()), budget, has_failed):
        inquiry, phases = choice
        text = f"at most {left:.0f} s left: {inquiry.topic.cell.label}, {phases[0].name}"
        report(text, 1 - left / (budget or 1) / 2)
        inquiry.add(observer.observe(inquiry.topic, phases, is_first=False), criteria)
        has_failed = has_failed or fails(inquiry.topic.cell, inquiry.verdicts())
    return Settled(by_topic, budget)
