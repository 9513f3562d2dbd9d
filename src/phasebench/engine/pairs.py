"""Two fresh workers that hold one cell, one on each side of a comparison, and take turns."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from ..analysis.statistics import PROCESS_BOUND
from ..errors import CellError
from ..model.cell import Cell
from ..model.phases import Phase
from ..model.target import Target
from ..worker.requests import Answer, Request, Take
from .contender import Clock
from .group import Engine, Group, Step, one_by_one
from .life import Life
from .turns import batch_for, take_turns

BASE, HEAD = SIDES = ("base", "head")
# glibc returns the top of its heap to the system and faults it in again, as often as each
# process's layout happens to dictate. That alone spread identical NumPy pairs by 9%, against 1%.
# The second value is the limit to which glibc would raise that threshold by itself.
KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
# How long a pair may go on past its pace, to settle a change that looks gross.
LONGEST_PAIR = 5.0


def log_ratios(turns: Sequence[Mapping[str, float]]) -> list[float]:
    return [math.log(turn[HEAD] / turn[BASE]) for turn in turns]


class SideFailed(Exception):
    def __init__(self, errors: Mapping[str, CellError]) -> None:
        self.errors = dict(errors)


class WorkerPair:
    """Each of its steps raises `SideFailed` if either side fails."""

    def __init__(self, group: Group, lives: Mapping[str, Life], clock: Clock) -> None:
        self.group = group
        self.lives = dict(sorted(lives.items()))  # by side, the base first
        self._clock = clock

    def _require_none(self, errors: Mapping[Life, CellError]) -> None:
        if errors:
            lives = self.lives.items()
            raise SideFailed({side: errors[life] for side, life in lives if life in errors})

    def at_once(self, step: Step) -> None:
        self._require_none(self.group.at_once(step))

    def base_then_head(self, step: Callable[[Life], Answer]) -> dict[str, Answer]:
        answers: dict[Life, Answer] = {}

        def keep(life: Life) -> None:
            answers[life] = step(life)

        self._require_none(one_by_one(keep, self.lives.values()))
        return {side: answers[life] for side, life in self.lives.items()}

    def turns(
        self, requests: Mapping[str, Request[Answer]]
    ) -> Iterator[tuple[dict[str, Answer], float]]:
        """Yield each turn's answers by side, and the seconds so far, for as long as is asked."""
        by_life = {life: requests[side] for side, life in self.lives.items()}
        for turn in take_turns(lambda: by_life, self._clock):
            self._require_none(turn.errors)
            yield {side: turn.answers[life] for side, life in self.lives.items()}, turn.seconds

    def batch_sizes(self, phase: Phase) -> dict[str, int]:
        seconds = phase.by_turns.pace.turn
        if not seconds:
            return dict.fromkeys(self.lives, 1)
        sizes = self.base_then_head(lambda life: batch_for(life, phase, seconds).number)
        # A turn starts with cold processor caches, which weighs less in a longer batch. So the
        # batches are equal, unless that would make one side's turn far longer than the other's.
        if max(sizes.values()) <= 4 * min(sizes.values()):
            return dict.fromkeys(sizes, min(sizes.values()))
        return sizes

    def time(self, phase: Phase, sizes: Mapping[str, int], settling: int) -> list[dict[str, float]]:
        """Return each turn's times by side. `settling` turns would settle a gross change."""
        pace = phase.by_turns.pace
        requests = {side: Take(phase.name, size) for side, size in sizes.items()}
        times = []
        for samples, seconds in self.turns(requests):
            times.append({side: sample.value for side, sample in samples.items()})
            if len(times) < pace.fewest or seconds < pace.seconds:
                continue
            gross = abs(median(log_ratios(times))) > math.log(PROCESS_BOUND)
            if not gross or len(times) >= settling or seconds >= LONGEST_PAIR:
                break
        return times


@dataclass(frozen=True)
class Sides:
    targets: Mapping[str, Target]
    engine: Engine
    folder: Path  # for their disk caches, which must start empty

    def _add(self, group: Group, side: str, cell: Cell) -> Life:
        return group.add(self.targets[side], cell, self.folder / side / cell.key, KEEP_HEAP)

    def start_error(self, side: str, cell: Cell) -> CellError | None:
        with Group(self.engine) as group:
            life = self._add(group, side, cell)
            return group.at_once(Life.start).get(life)

    @contextmanager
    def pair(self, cell: Cell, inspected: Collection[Phase] = ()) -> Iterator[WorkerPair]:
        """Give a pair of fresh workers that have loaded the cell."""
        with Group(self.engine) as group:
            # In random order, so that neither side always has the same core or the head start.
            order = random.Random().sample(list(self.targets), len(self.targets))
            lives = {side: self._add(group, side, cell) for side in order}
            names = {life: f"the {side}" for side, life in lives.items()}
            pair = WorkerPair(group, lives, self.engine.clock)
            pair.at_once(lambda life: life.start(inspected=inspected))
            pair.at_once(lambda life: life.load(self.folder / cell.key, names[life]))
            yield pair
