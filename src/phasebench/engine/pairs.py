"""Two fresh workers that hold one cell, one on each side of a comparison, and take turns."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import monotonic
from typing import NamedTuple

from ..analysis.statistics import PROCESS_BOUND
from ..errors import CellError
from ..model import machine
from ..model import phases as catalogue
from ..model.cell import Cell
from ..model.phases import Phase
from ..model.settings import Settings
from ..model.target import Target
from ..worker.requests import Answer, Load, Request, Take
from .turns import Group, attempt, batch_for, take_turn
from .worker import Worker

BASE, HEAD = SIDES = ("base", "head")
# glibc returns the top of its heap to the system and faults it in again, as often as each
# process's layout happens to dictate. That alone spread identical NumPy pairs by 9%, against 1%.
# The second value is the limit to which glibc would raise that threshold by itself.
KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
# How long a pair may go on past its pace, to settle a change that looks gross.
LONGEST_PAIR = 5.0


class Pace(NamedTuple):
    """A pair takes turns until `seconds` have passed and it has taken at least `fewest`."""

    seconds: float
    fewest: int
    turn: float = 0  # calls are batched up to this


# Compiling comes last, because it throws the warm program away.
PACES = {
    catalogue.STEADY: Pace(seconds=0.25, fewest=4, turn=0.002),
    catalogue.SETUP: Pace(seconds=0.04, fewest=3, turn=0.001),
    catalogue.COMPILE: Pace(seconds=0.3, fewest=1),
}


def log_ratios(turns: Sequence[Mapping[str, float]]) -> list[float]:
    return [math.log(turn[HEAD] / turn[BASE]) for turn in turns]


class SideFailed(Exception):
    def __init__(self, errors: Mapping[str, CellError]) -> None:
        self.errors = dict(errors)


class Pair:
    def __init__(self, group: Group, workers: Mapping[str, Worker]) -> None:
        self.group, self._workers = group, workers
        self.versions: dict[str, dict[str, str]] = {}  # by side, those of its libraries

    def _by_side(self, answers: Mapping[Worker, Answer | CellError]) -> dict[str, Answer]:
        found = {side: answers[w] for side, w in self._workers.items() if w in answers}
        if errors := {side: a for side, a in found.items() if isinstance(a, CellError)}:
            raise SideFailed(errors)
        return {side: a for side, a in found.items() if not isinstance(a, CellError)}

    def at_once(self, step: Callable[[Worker], Answer]) -> dict[str, Answer]:
        return self._by_side(self.group.at_once(step, self._workers.values()))

    def base_then_head(self, step: Callable[[Worker], Answer]) -> dict[str, Answer]:
        return self._by_side({w: attempt(step, w) for _, w in sorted(self._workers.items())})

    def ask(self, side: str, request: Request[Answer]) -> Answer:
        worker = self._workers[side]
        return self._by_side({worker: attempt(lambda each: each.ask(request), worker)})[side]

    def batch_sizes(self, phase: Phase) -> dict[str, int]:
        if not (seconds := PACES[phase].turn):
            return dict.fromkeys(SIDES, 1)
        sizes = self.base_then_head(lambda worker: batch_for(worker, phase, seconds).number)
        # A turn starts with cold processor caches, which weighs less in a longer batch. So the
        # batches are equal, unless that would make one side's turn far longer than the other's.
        if max(sizes.values()) <= 4 * min(sizes.values()):
            return dict.fromkeys(sizes, min(sizes.values()))
        return sizes

    def take_turns(
        self, phase: Phase, sizes: Mapping[str, int], settling: int
    ) -> list[dict[str, float]]:
        """`settling` is the number of turns that would settle a gross change."""
        pace, started, turns = PACES[phase], monotonic(), list[dict[str, float]]()
        requests = {worker: Take(phase.name, sizes[side]) for side, worker in self._workers.items()}

        def goes_on(seconds: float) -> bool:
            if len(turns) < pace.fewest or seconds < pace.seconds:
                return True
            gross = abs(median(log_ratios(turns))) > math.log(PROCESS_BOUND)
            return gross and len(turns) < settling and seconds < LONGEST_PAIR

        while goes_on(monotonic() - started):
            turns.append({side: s.value for side, s in self._by_side(take_turn(requests)).items()})
        return turns


@dataclass(frozen=True)
class Sides:
    targets: Mapping[str, Target]
    settings: Settings
    folder: Path  # for their disk caches, which must start empty

    def start_error(self, side: str, cell: Cell) -> CellError | None:
        with Group(self.settings) as group:
            worker = group.add(self.targets[side], cell, self.folder / side / cell.key)
            started = attempt(Worker.start, worker)
        return started if isinstance(started, CellError) else None

    @contextmanager
    def pair(self, cell: Cell, inspected: frozenset[str] = frozenset()) -> Iterator[Pair]:
        with Group(self.settings) as group:
            # In random order, so that neither side always has the same core or the head start.
            workers = {
                side: group.add(self.targets[side], cell, self.folder / side / cell.key, KEEP_HEAP)
                for side in random.sample(list(self.targets), len(self.targets))
            }
            stem, memory = str(self.folder / cell.key), machine.available_memory()
            names = {worker: f"the {side}" for side, worker in workers.items()}
            pair = Pair(group, workers)
            started = pair.at_once(lambda worker: worker.start(inspected=inspected))
            pair.versions = {side: each.environment["versions"] for side, each in started.items()}
            pair.at_once(lambda worker: worker.ask(Load(memory, stem, names[worker])))
            yield pair
