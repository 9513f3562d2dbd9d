"""Judges the questions about one cell by the observations of its pairs, and by nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import Blame, Status
from ..model.phases import PROGRAM_MEMORY, STEADY, ByLevels, Phase
from .questions import BASE, HEAD, SIDES, Failure, Observation, Question, Topic
from .rules import Answer, by_its_rule, level_change
from .verdict import CellVerdict, Shift

SAME_WORK = "both sides were seen to run the same code, and their figures agree"
UNREPEATABLE = "its result differs from process to process, so no change in it can be seen"
Observations = Sequence[Observation]


def describe_failure(failures: Mapping[str, object]) -> str:
    reasons = {side: str(failures[side]) for side in SIDES if side in failures}
    if len(reasons) == len(SIDES) and reasons[BASE] == reasons[HEAD]:
        return reasons[BASE]
    return "; ".join(f"on the {side}, {reason}" for side, reason in reasons.items())


def _agrees(question: Question, answer: Answer) -> bool:
    """Whether its figures give no reason to doubt that both sides do the same work."""
    phase, before, after = question.phase, answer.before, answer.after
    if answer.change is not Shift.UNSURE or before is None or after is None:
        return False
    if phase.is_metric:
        return before == after
    is_level = isinstance(phase.judged, ByLevels)
    change = level_change(phase, before, after) if is_level else after / before - 1
    return -question.limit < change < question.limit / 2


def judge(question: Question, observations: Observations) -> Answer | None:
    """Return the answer, or None if the cell turns out to have no such phase."""
    phase = question.phase
    readings = [each.readings[phase.name] for each in observations if phase.name in each.readings]
    lacking = next(
        (each.lacking[phase.name] for each in observations if phase.name in each.lacking), {}
    )
    if lacking and not readings:
        # A head that no longer compiles anything has got rid of the cost.
        if BASE in lacking or phase.compiling or phase is PROGRAM_MEMORY:
            return None
        return Answer(Shift.LOST, reason=f"skipped: {lacking[HEAD]}", is_final=True)
    answer = by_its_rule(question, readings)
    if observations and observations[0].same_work and _agrees(question, answer):
        figures = answer.before, answer.after
        return Answer(Shift.SAME, True, 1, *figures, None, answer.pairs, SAME_WORK, is_final=True)
    if lacking and not answer.is_final:
        return replace(answer, reason=describe_failure(lacking), pairs_needed=0, is_final=True)
    return answer


def _follows(phase: Phase, answers: Mapping[str, Answer]) -> bool:
    """Whether its change is no more than what a change in another phase brings with it."""
    own = answers[phase.name]
    if not (isinstance(phase.judged, ByLevels) and own.interval) or own.change is Shift.SAME:
        return False
    others = [answers[name] for name in phase.judged.follows if name in answers]
    # Single figures are coarse, so twice the other's change is still taken to be the same one.
    if own.interval.ratio > 1:
        slower = (each.interval for each in others if each.change is Shift.SLOWER)
        return any(each and own.interval.ratio < 2 * each.ratio for each in slower)
    faster = (each.interval for each in others if each.change is Shift.FASTER)
    return any(
        each and each.ratio / 2 < own.interval.ratio <= own.interval.high <= 1 for each in faster
    )


def answers_to(questions: Sequence[Question], observations: Observations) -> dict[Question, Answer]:
    """Return the answers about one topic, without those that another one accounts for."""
    judged = {question: judge(question, observations) for question in questions}
    found = {question: answer for question, answer in judged.items() if answer}
    by_name = {question.phase.name: answer for question, answer in found.items()}
    return {each: answer for each, answer in found.items() if not _follows(each.phase, by_name)}


def cost_of_a_pair(phase: Phase, observations: Observations) -> float:
    """Return the seconds that another pair for this phase is likely to take."""
    telling = [each for each in observations if phase.name in each.readings] or observations
    return telling[-1].seconds - (0 if phase.afresh else telling[-1].compiling) if telling else 0


def result_change(observations: Observations) -> str:
    """Return how the head's result differs, unless the base does not even repeat its own."""
    if any(BASE in each.result_changes for each in observations):
        return ""
    return next((each.result_changes[HEAD] for each in observations if each.result_changes), "")


def notes_of(observations: Observations) -> list[str]:
    notes = [note for each in observations for note in each.notes]
    notes += [UNREPEATABLE for each in observations if BASE in each.result_changes]
    return list(dict.fromkeys(notes))


def is_skipped_on_purpose(topic: Topic, failures: Mapping[str, Failure]) -> bool:
    """Whether the user's own code skips it on both sides, or it lacks a GPU."""
    skips = [each for each in failures.values() if each.status is Status.SKIPPED]
    on_purpose = all(each.blame is Blame.UNKNOWN for each in skips)
    return len(skips) == len(SIDES) and (on_purpose or topic.cell.backend.device == "gpu")


def _verdict(question: Question, answer: Answer, observations: Observations) -> CellVerdict:
    phase = question.phase
    verdict = replace(
        CellVerdict.of(question.cell, phase, answer.change),
        before=answer.before,
        after=answer.after,
        pairs=answer.pairs,
        reason=answer.reason,
        at_most=answer.at_most,
        limit=None if phase.is_metric else 1 + question.limit,
        under_limit=answer.under_limit,
        suspect=answer.seems is Shift.SLOWER,
        **(vars(answer.interval) if answer.interval else {}),
    )
    if verdict.doubtful and observations:
        cost = cost_of_a_pair(phase, observations)
        needed = None if answer.pairs_needed is None else cost * answer.pairs_needed
        verdict = replace(verdict, seconds_needed=needed, busy=answer.is_busy)
    if phase is STEADY and observations:
        verdict = replace(verdict, items_per_call=observations[0].items_per_call)
    readings = [each.readings[phase.name] for each in observations if phase.name in each.readings]
    if readings and readings[-1].compiler and answer.before and answer.after:
        sides = list(zip((answer.before, answer.after), readings[-1].compiler, strict=True))
        tracing = [seconds * (1 - share) for seconds, share in sides]
        compiling = [seconds * share for seconds, share in sides]
        verdict = replace(verdict, parts={"tracing": tracing, "compiling": compiling})
    return verdict


def _after_failure(topic: Topic, observations: Observations) -> CellVerdict | None:
    """Return what the failure says, or None if the cell works on neither side."""
    cell, last = topic.cell, observations[-1]
    phase = topic.method or (STEADY if cell.is_existing else cell.main_phase)
    verdict = replace(
        CellVerdict.of(cell, phase, Shift.UNSURE),
        before=last.alone.get(BASE),
        after=last.alone.get(HEAD),
        reason=describe_failure(last.failures),
    )
    if not topic.method and cell.main_phase is not STEADY:
        verdict = replace(verdict, own_unit=cell.main_phase.unit)
    failing = {side: failure for side, failure in last.failures.items() if side not in last.alone}
    if not failing:
        remedy = "Each side works alone, so free some memory to let them be paired"
        return replace(verdict, reason=f"{verdict.reason}. {remedy}")
    if list(failing) == [HEAD]:
        return replace(verdict, change=Shift.LOST, reason=str(failing[HEAD]))
    if any(reading.turns for each in observations for reading in each.readings.values()):
        return verdict
    # Neither of these shows that a side lacks the cell, only that it could not be run.
    doubts = {Blame.ENVIRONMENT, Blame.ABSENT} if HEAD in failing else {Blame.ENVIRONMENT}
    lacks_gpu = cell.backend.device == "gpu" and failing[BASE].status is Status.SKIPPED
    if lacks_gpu or doubts.isdisjoint(each.blame for each in failing.values()):
        return None if HEAD in failing else replace(verdict, change=Shift.NEW)
    return verdict


def verdicts_on(questions: Sequence[Question], observations: Observations) -> list[CellVerdict]:
    """Return what a report says about one topic."""
    answers = answers_to(questions, observations)
    found = [_verdict(question, answer, observations) for question, answer in answers.items()]
    if not observations:
        return found
    if found:
        changed = result_change(observations)
        found[0] = replace(found[0], program=observations[0].program, result_change=changed)
    if not observations[-1].failures:
        return found
    # A change that was settled stays so, and the failure stands for all the other phases.
    settled = [each for each in found if each.shifted or each.result_change]
    ending = _after_failure(questions[0].topic, observations)
    return [ending, *settled] if ending else settled
