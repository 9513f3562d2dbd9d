"""One cell in two live processes, one per commit, that take turns on the same cores.

Whatever slows the machine for longer than a turn slows both sides alike, and cancels in the ratio.
"""

import math
import random
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Any

from ..errors import CellError
from ..measure.cell import Cell
from ..measure.host import usable_cores
from ..measure.process import Worker
from ..measure.settings import Settings

BASE, HEAD = SIDES = ("base", "head")
# glibc returns the top of its heap to the system and faults it in again, as often as each
# process's layout happens to dictate. That alone spread identical NumPy pairs by 9%, against 1%.
# The second value is the limit to which glibc would raise that threshold by itself.
KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@dataclass(frozen=True)
class Turns:
    """Turns are taken until `seconds` have passed and there are at least `fewest`."""

    request: str
    seconds: float
    fewest: int
    sample_time: float = 0  # calls are batched up to this


TURNS = {
    "steady": Turns("time_steady", seconds=0.25, fewest=4, sample_time=0.002),
    "setup": Turns("time_setup", seconds=0.04, fewest=3, sample_time=0.001),
    "compile": Turns("time_cold", seconds=0.3, fewest=1),
}


@dataclass(frozen=True)
class Sample:
    """What one pair of processes says about one phase."""

    before: float
    after: float
    log_ratio: float


class SideFailed(Exception):
    def __init__(self, errors: Mapping[str, CellError]) -> None:
        self.errors = dict(errors)


class Pair:
    def __init__(self, workers: Mapping[str, Worker]) -> None:
        self._workers = workers

    def replies(self) -> dict[str, Any]:
        # Every side is heard out, so that one's failure does not waste the other's compile.
        replies, errors = {}, {}
        for side, worker in self._workers.items():
            try:
                replies[side] = worker.receive()
            except CellError as error:
                errors[side] = error
        if errors:
            raise SideFailed(errors)
        return replies

    def at_once(self, request: str, *arguments: Any) -> dict[str, Any]:
        for worker in self._workers.values():
            worker.send(request, *arguments)
        return self.replies()

    def ask(self, side: str, request: str, *arguments: Any) -> Any:
        try:
            return self._workers[side].call(request, *arguments)
        except CellError as error:
            raise SideFailed({side: error}) from None

    def _batch_size(self, side: str, phase: str) -> int:
        """The largest of a few estimates, since a disturbance can only make one smaller."""
        estimate = partial(self.ask, side, "batch_size", phase, TURNS[phase].sample_time)
        first = int(estimate())
        return max(first, estimate(), estimate()) if first > 1 else first

    def batch_sizes(self, phase: str) -> dict[str, int]:
        sizes = {side: self._batch_size(side, phase) for side in SIDES}
        # A turn starts with cold processor caches, which weighs less in a longer batch. So the
        # batches are equal, unless that would make one side's turn far longer than the other's.
        if max(sizes.values()) <= 4 * min(sizes.values()):
            return dict.fromkeys(sizes, min(sizes.values()))
        return sizes

    def time(self, side: str, phase: str, sizes: Mapping[str, int] | None) -> float:
        if sizes is None:
            return float(self.ask(side, TURNS[phase].request))
        return float(self.ask(side, TURNS[phase].request, sizes[side]) / sizes[side])

    def take_turns(self, phase: str, sizes: Mapping[str, int] | None) -> Sample:
        plan, started = TURNS[phase], monotonic()
        turns: list[dict[str, float]] = []
        while len(turns) < plan.fewest or monotonic() - started < plan.seconds:
            turns.append({side: self.time(side, phase, sizes) for side in random.sample(SIDES, 2)})
        return Sample(
            median(turn[BASE] for turn in turns),
            median(turn[HEAD] for turn in turns),
            median(math.log(turn[HEAD] / turn[BASE]) for turn in turns),
        )


@dataclass(frozen=True)
class Arena:
    """Where pairs are started: each side's interpreter, and a folder for their disk caches."""

    pythons: Mapping[str, Path]
    settings: Settings
    folder: Path

    @property
    def shared_cores(self) -> list[int]:
        # The last, because the first tends to serve the interrupts.
        return usable_cores()[-self.settings.threads :]

    @contextmanager
    def start(self, cell: Cell, sides: tuple[str, ...] = SIDES) -> Iterator[Pair]:
        """New processes. They start on separate cores where there are enough, to save time."""
        threads, cores = self.settings.threads, usable_cores()
        places = [self.shared_cores, cores[:threads]]
        with ExitStack() as stack:
            workers = {}
            # In random order, so that neither side always has the same core or the head start.
            for side, place in zip(random.sample(sides, len(sides)), places, strict=False):
                cache = self.folder / side / cell.key
                python = str(self.pythons[side])
                witness = str(self.folder / cell.key), f"the {side}"
                worker = Worker(python, cell, self.settings, cache, place, 0, KEEP_HEAP, witness)
                workers[side] = stack.enter_context(worker)
            pair = Pair(workers)
            pair.replies()
            yield pair
