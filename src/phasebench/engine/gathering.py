"""Gathers evidence about a cell from fresh workers, one on each target, outside any verdict."""

import math
import random
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import median
from time import monotonic

from ..errors import CellError
from ..model import phases as catalogue
from ..model.cell import Cell
from ..model.evidence import Evidence
from ..model.phases import Phase
from ..worker.requests import Apportion, Compile, Describe, Take, Validate
from .pairs import BASE, HEAD, PACES, Pair, SideFailed, Sides, log_ratios
from .turns import batch_for

# A phase is looked at in turns, this often, or until this much time has passed.
MOST_LOOKS, LOOKING_SECONDS = 12, 3.0
# A look's calls. Each leaves dozens of events in a profile, which are slow to read.
LOOK_SECONDS, MOST_CALLS = 0.02, 200


@dataclass
class Gathered:
    evidence: dict[str, Evidence]  # by side
    seen: dict[Phase, float] = field(default_factory=dict)  # the ratio between these workers
    errors: dict[str, CellError] = field(default_factory=dict)


def _look(pair: Pair, phase: Phase, found: Gathered) -> None:
    numbers, started = dict.fromkeys(found.evidence, 1), monotonic()
    if phase is not catalogue.COMPILE:
        numbers = pair.base_then_head(lambda worker: batch_for(worker, phase, LOOK_SECONDS).number)
    for _ in range(MOST_LOOKS):
        for side in random.sample(list(numbers), len(numbers)):
            shares, files = pair.ask(side, Apportion(phase.name, min(numbers[side], MOST_CALLS)))
            found.evidence[side].shares.setdefault(phase.name, []).append(shares)
            found.evidence[side].profiles |= files
        if monotonic() - started > LOOKING_SECONDS:
            break


def _gather(pair: Pair, cell: Cell, phases: Collection[Phase], found: Gathered) -> None:
    pair.at_once(lambda worker: worker.ask(Compile(cold=False)))
    peaks = pair.at_once(lambda worker: worker.ask(Take(catalogue.PEAK_MEMORY.name)).value)
    found.evidence = pair.at_once(lambda worker: worker.ask(Describe()))
    for side, evidence in found.evidence.items():
        evidence.versions, evidence.peak_memory = pair.versions[side], peaks[side]
    pair.base_then_head(lambda worker: worker.ask(Validate()))
    pair.group.move_to_timing_cores()
    two_sided = len(found.evidence) > 1
    for phase in (phase for phase in PACES if phase in phases):
        if phase is not catalogue.COMPILE:
            if two_sided:
                turns = pair.take_turns(phase, pair.batch_sizes(phase), settling=0)
                found.seen[phase] = math.exp(median(log_ratios(turns)))
            _look(pair, phase, found)
        elif cell.backend.can_forget and not cell.backend.tunes:
            _look(pair, phase, found)
    if two_sided and catalogue.PEAK_MEMORY in phases:
        found.seen[catalogue.PEAK_MEMORY] = peaks[HEAD] / peaks[BASE]


def gather(sides: Sides, cell: Cell, phases: Collection[Phase]) -> Gathered:
    found = Gathered({side: Evidence() for side in sides.targets})
    try:
        with sides.pair(cell, inspected=frozenset(phase.name for phase in phases)) as pair:
            _gather(pair, cell, phases, found)
    except SideFailed as failure:
        found.errors = failure.errors
    return found
