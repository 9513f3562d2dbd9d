"""The rules that answer a question from the readings of its pairs. They are pure functions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean, median

from ..model.phases import ByTurns, Phase
from ..model.units import quantity
from .questions import Question, Reading
from .statistics import (
    LOOKS,
    PROCESS_BOUND,
    Interval,
    alarm_rate,
    at_latest_look,
    bound_rate,
    interval,
    spread_of,
)
from .verdict import Shift

# A metric may be noisy, so one that would fail the comparison has to do so in this many pairs.
AGREEING_METRICS = 3
# A level whose pairs still disagree after this many is given no more.
MOST_LEVELS = 20
# Sides whose page faults differ by less than this share of their time count as alike.
FEW_FAULTS = 0.05


@dataclass(frozen=True)
class Answer:
    """It starts with no bound, so a question that nobody answers cannot pass."""

    change: Shift = Shift.UNSURE
    under_limit: bool = False
    at_most: float | None = None  # the largest ratio that the evidence does not rule out
    before: float | None = None
    after: float | None = None
    interval: Interval | None = None
    pairs: int = 0
    reason: str = ""
    seems: Shift | None = None  # the change that more pairs might yet show
    likelihood: float = 0  # the size of that change, over the spread of its pairs
    # The further pairs that would rule out its limit, or show a change. None if no number would.
    pairs_needed: int | None = LOOKS[0]
    is_busy: bool = False  # other work disturbed most of its pairs
    is_owed_a_pair: bool = False  # its rule cannot speak without one, whatever the budget
    is_final: bool = False  # it takes no more pairs


def _shown(found: Interval | None, threshold: float) -> Shift | None:
    if found and found.low > 1 and found.ratio >= 1 + threshold:
        return Shift.SLOWER
    if found and found.high < 1 and found.ratio <= 1 / (1 + threshold):
        return Shift.FASTER
    return None


def _pairs_needed(question: Question, log_ratios: Sequence[float]) -> int | None:
    if len(log_ratios) < LOOKS[0]:
        return LOOKS[1] - len(log_ratios)
    mean, error = fmean(log_ratios), spread_of(log_ratios) / math.sqrt(len(log_ratios))
    # The next pairs need not share the luck of these.
    unlucky = [each - min(mean, 0) for each in log_ratios]
    for look in (look for look in LOOKS if look > len(log_ratios)):
        alarm = interval(log_ratios, alarm_rate(question.error_rate, look), look)
        would_show = mean > 3 * error and _shown(alarm, question.threshold)
        if would_show or interval(unlucky, bound_rate(look), look).high <= 1 + question.limit:
            return look - len(log_ratios)
    return None


def _clearness(log_ratios: Sequence[float], threshold: float) -> float:
    """Return their mean over their spread, or 0 if the mean is not near the threshold."""
    if not log_ratios:
        return 0
    smallest, count, mean = math.log1p(threshold), len(log_ratios), fmean(log_ratios)
    spread = spread_of(log_ratios) if count > 1 else smallest / 2
    error = spread / math.sqrt(count)
    # It has to stand out of the noise too, or a noisy cell would seem changed half of the time.
    return mean / spread if mean >= max(error, smallest - min(error, smallest / 2)) else 0


def _could_be_gross(reading: Reading) -> bool:
    """Page faults can set two sides further apart than a look at turns allows for.

    So can the luck of one long sample, such as a compile, whose turns all show the same ratio.
    """
    size, is_one_sample = abs(reading.log_ratio), len(set(reading.turns)) == 1
    return reading.faults <= size / 4 and not (is_one_sample and size < 2 * math.log(PROCESS_BOUND))


def _alarm(question: Question, readings: Sequence[Reading]) -> Interval | None:
    """Return the interval that shows a change, in the total time or else in the typical turn.

    A stall of the scheduler, or the luck of a heap, drowns a small change in the total. The typical
    turn would miss a rare slow call, so it can only show a slowdown, and never rule one out.
    """
    totals, rate = [each.log_ratio for each in readings], partial(alarm_rate, question.error_rate)
    turns = [each.turns if _could_be_gross(each) else [] for each in readings]
    total = at_latest_look(totals, turns, rate)
    if _shown(total, question.threshold):
        return total
    typical = at_latest_look(_typical(readings), [], rate)
    is_slower = _shown(typical, question.threshold) is Shift.SLOWER
    return typical if is_slower and fmean(totals) > 0 else None


def _typical(readings: Sequence[Reading]) -> list[float]:
    """Return the mean of each pair's middle turns, where the sides had the same page faults."""
    ordered = (sorted(each.turns) for each in readings if each.turns and each.faults < FEW_FAULTS)
    return [fmean(each[len(each) // 5 : len(each) - len(each) // 5]) for each in ordered]


def timed(question: Question, readings: Sequence[Reading]) -> Answer:
    """Answer by the sequential test."""
    log_ratios, threshold = [each.log_ratio for each in readings], question.threshold
    # Threads that lose their cores can be so slow that no change shows beside it.
    calm = [each for each in readings if not each.disturbed]
    calm_ratios = [each.log_ratio for each in calm]
    bound = at_latest_look(calm_ratios, [each.turns for each in calm], bound_rate)
    alarm, before = _alarm(question, readings), median(each.base for each in readings)
    found = alarm or bound
    answer = Answer(
        under_limit=bound is not None and bound.high <= 1 + question.limit,
        at_most=bound.high if bound else None,
        before=before,
        # From the paired ratio, which is far steadier than a second median.
        after=before * (found.ratio if found else math.exp(fmean(log_ratios))),
        interval=found,
        pairs=len(readings),
    )
    if shown := _shown(alarm, threshold):
        under_limit = answer.under_limit or shown is Shift.FASTER
        return replace(answer, change=shown, under_limit=under_limit, is_final=True)
    if bound and max(bound.high, 1 / bound.low) < 1 + threshold:
        return replace(answer, change=Shift.SAME, is_final=True)
    slower = max(_clearness(each, threshold) for each in (log_ratios, _typical(readings)))
    faster = _clearness([-each for each in log_ratios], threshold)
    return replace(
        answer,
        seems=Shift.SLOWER if slower else Shift.FASTER if faster else None,
        likelihood=slower or faster,
        pairs_needed=_pairs_needed(question, calm_ratios),
        is_busy=2 * len(calm) < len(readings),
        is_final=len(readings) >= LOOKS[-1],
    )


def level_ratio(before: float, after: float) -> float:
    """A program that works in place can need no memory at all, which counts as one byte."""
    return (after or 1) / (before or 1)


def level_change(phase: Phase, before: float, after: float) -> float:
    """Return the share by which the larger exceeds the smaller. A fall is negative."""
    if abs(after - before) < phase.by_levels.smallest_change:
        return 0
    ratio = level_ratio(before, after)
    return ratio - 1 if ratio > 1 else 1 - 1 / ratio


def _worsening(question: Question, reading: Reading) -> float:
    before, after = reading.base, reading.head
    if reading.capacity is not None and before <= reading.capacity < after:
        return math.inf
    if not question.phase.is_metric:
        return level_change(question.phase, before, after)
    if before == after:
        return 0
    rise = (after - before) / abs(before) if before else math.copysign(math.inf, after)
    return rise if question.lower_is_better else -rise


def _of_metric(phase: Phase, readings: Sequence[Reading], answer: Answer) -> Answer:
    """A metric has no interval, and it may have moved where no rule minds that."""
    before, after, reason = answer.before or 0, answer.after or 0, ""
    if len({each.base for each in readings}) > 1:
        reason = f"{phase.name} also differs from process to process on the base"
    elif before != after and quantity(before, phase.unit) == quantity(after, phase.unit):
        reason = f"{phase.name} went from {before!r} to {after!r}"
    has_moved = any(each.base != each.head for each in readings)
    is_unruled = answer.change in (Shift.SAME, Shift.UNSURE) and answer.under_limit
    ratio = after / before if before * after > 0 else None
    return replace(
        answer,
        change=Shift.CHANGED if has_moved and is_unruled else answer.change,
        interval=Interval(ratio, ratio, ratio) if ratio else None,
        at_most=None,
        reason=reason,
    )


def _remark(phase: Phase, reading: Reading) -> str:
    if reading.capacity is not None and reading.head > reading.capacity:
        fit = "no longer fits" if reading.base <= reading.capacity else "does not fit"
        return f"it {fit} the {quantity(reading.capacity, 'bytes')} that JAX takes of the GPU"
    return ""


def level(question: Question, readings: Sequence[Reading]) -> Answer:
    """Answer by whether the pairs agree. An exact figure is a level that needs only one.

    A pair that dissents is outweighed only by one more that agrees.
    """
    phase, threshold, count = question.phase, question.threshold, len(readings)
    agreeing = AGREEING_METRICS if phase.is_metric else phase.by_levels.agreeing_pairs
    # One pair could itself be the dissenter, so it is enough only where a second is dear or idle.
    fewest = 1 if phase.afresh or question.lower_is_better is None else min(2, agreeing)
    dissenting = max(0, count - agreeing) // 2
    ordered = sorted(readings, key=lambda each: (_worsening(question, each), each.head))
    kept = ordered[dissenting : count - dissenting]
    least, most = (_worsening(question, each) for each in (kept[0], kept[-1]))
    seems = Shift.SLOWER if least > threshold else Shift.FASTER if most < -threshold else None
    change = Shift.UNSURE
    if seems and count >= agreeing:
        change = seems
    elif count >= fewest and max(most, -least) <= threshold:
        change = Shift.SAME
    middle, ratios = ordered[count // 2], [level_ratio(each.base, each.head) for each in kept]
    answer = Answer(
        change,
        under_limit=count >= fewest and most <= question.limit,
        at_most=max(ratios),
        before=middle.base,
        after=middle.head,
        interval=Interval(level_ratio(middle.base, middle.head), min(ratios), max(ratios)),
        pairs=count,
        reason=_remark(phase, kept[-1]),
        pairs_needed=2 * agreeing if count < MOST_LEVELS else None,
        is_owed_a_pair=count < (agreeing if seems else fewest),
        is_final=change is not Shift.UNSURE or count >= MOST_LEVELS,
    )
    if not answer.is_final and _worsening(question, middle) > threshold:
        answer = replace(answer, seems=Shift.SLOWER)
    return _of_metric(phase, readings, answer) if phase.is_metric else answer


def by_its_rule(question: Question, readings: Sequence[Reading]) -> Answer:
    if not readings:
        return Answer(reason="no pair has measured it")
    return (timed if isinstance(question.phase.judged, ByTurns) else level)(question, readings)
