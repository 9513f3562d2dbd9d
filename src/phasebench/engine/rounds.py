"""Pairs that give a sample each, for a tool that judges the samples itself."""

import math
from collections.abc import Sequence
from functools import partial
from statistics import fmean, geometric_mean, stdev

from ..model.cell import Cell
from ..model.phases import Phase, in_sampling_order
from ..results.result import Result
from .life import Life
from .pairs import HEAD, SIDES, Sides, Timed, WorkerPair
from .sampling import SLOW_SECONDS

# Below seven samples a side, asv's test cannot reach its level.
FEWEST_PAIRS = 7
# Steady time gets more, until the standard error of its log ratio is this small.
MOST_PAIRS, LARGEST_ERROR = 20, 0.03
# A disturbed pair is timed again this often. After so many such pairs, the machine is too busy.
ATTEMPTS, MOST_DISTURBED = 6, 3
BUSY = "other work kept the machine busy while both commits were timed"


def _undisturbed(pair: WorkerPair, phase: Phase) -> Timed:
    sizes = pair.batch_sizes(phase)
    for _ in range(ATTEMPTS):
        timed = pair.time(phase, sizes, settling=0)
        if not timed.disturbed or max(timed.means.values()) > SLOW_SECONDS:
            break
    pair.at_once(partial(Life.check_calls, phase=phase))
    return timed


def _needs_more(phase: Phase, taken: Sequence[Timed]) -> bool:
    """It goes by how far the pairs disagree, and never by what they show."""
    clean = [each for each in taken if not each.disturbed]
    if len(taken) - len(clean) >= MOST_DISTURBED or len(clean) >= MOST_PAIRS:
        return False
    if phase.compiling and clean and max(clean[0].means.values()) > SLOW_SECONDS:
        return False
    if len(clean) < FEWEST_PAIRS:
        return True
    return (
        phase.decisive
        and stdev(each.log_ratio for each in clean) / math.sqrt(len(clean)) > LARGEST_ERROR
    )


def _levelled(taken: Sequence[Timed], side: str) -> list[float]:
    """Return one side's times, without the swing that both sides of a pair went through alike.

    What is left differs from process to process. Each side gets half its variance, so a test of
    two independent samples is as sure of the ratio as the pairs are, and no surer.
    """
    level = geometric_mean([each.means[side] for each in taken])
    centre, sign = fmean(each.log_ratio for each in taken), 1 if side == HEAD else -1
    return [level * math.exp(sign * (each.log_ratio - centre) / math.sqrt(2)) for each in taken]


def _result(cell: Cell, phase: Phase, taken: Sequence[Timed], side: str, life: Life) -> Result:
    clean = [each for each in taken if not each.disturbed]
    is_busy = len(taken) - len(clean) >= MOST_DISTURBED and len(clean) < FEWEST_PAIRS
    samples = _levelled(taken if is_busy else clean, side)
    result = Result.measured(
        cell,
        phase,
        samples,
        environment=life.environment,
        notes=life.validated.notes if life.validated else [],
        declared=cell.digest,
        inputs=life.inputs,
        title=cell.title,
    )
    return result.as_disturbed(BUSY) if is_busy else result


def in_pairs(sides: Sides, cell: Cell, phases: Sequence[Phase]) -> dict[str, list[Result]]:
    """Return each side's results, with a sample from each pair. It raises `SideFailed`."""
    taken: dict[Phase, list[Timed]] = {phase: [] for phase in in_sampling_order(phases)}
    first: dict[str, Life] = {}
    while any(_needs_more(phase, own) for phase, own in taken.items()):
        with sides.pair(cell) as pair:
            if first:
                pair.at_once(Life.validate)
            else:
                pair.compile_first(cold=False, timed=False)
                pair.base_then_head(Life.validate)
                if not all(life.first_compile for life in pair.lives.values()):
                    taken = {phase: [] for phase in taken if not phase.compiling}
            pair.group.move_to_timing_cores()
            for phase, own in taken.items():
                if _needs_more(phase, own):
                    own.append(_undisturbed(pair, phase))
            if not first:
                pair.at_once(Life.finish)
                first = pair.lives
    return {
        side: [_result(cell, phase, own, side, first[side]) for phase, own in taken.items()]
        for side in SIDES
    }
