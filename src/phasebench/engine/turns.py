"""Workers that are alive together, and take turns on the same cores.

Whatever slows the machine for longer than a turn slows them all alike, and cancels in a ratio.
"""

import random
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from pathlib import Path
from typing import NamedTuple, Self

from ..errors import CellError
from ..model.cell import Cell
from ..model.machine import usable_cores
from ..model.phases import Phase
from ..model.settings import Settings
from ..model.target import Target
from ..worker.requests import Answer, Sample, Started, Take
from .worker import Worker

# A batch that is shorter than this is timed twice before its length is believed.
BRIEF_SECONDS = 0.1


class Batch(NamedTuple):
    number: int
    seconds_each: float


def calibrate(seconds_per_call: Callable[[int], float], seconds: float) -> Batch:
    """The calls that fill a turn of this length. This also warms the program up."""
    number = 1
    while True:
        each = seconds_per_call(number)
        # A disturbance can only make a batch slower.
        if seconds / 4 <= each * number < BRIEF_SECONDS:
            each = min(each, seconds_per_call(number))
        if each * number >= seconds / 4:
            return Batch(ceil(seconds / each), each)
        number *= 4


def batch_for(worker: Worker, phase: Phase, seconds: float) -> Batch:
    return calibrate(lambda number: worker.ask(Take(phase.name, number)).value, seconds)


def attempt(step: Callable[[Worker], Answer], worker: Worker) -> Answer | CellError:
    try:
        return step(worker)
    except CellError as error:
        return error


def take_turn(requests: Mapping[Worker, Take]) -> dict[Worker, Sample | CellError]:
    """A sample from each worker, in random order."""
    order = random.sample(list(requests), len(requests))
    return {worker: attempt(lambda each: each.ask(requests[each]), worker) for worker in order}


class Group:
    """Workers start wherever there is room. All are timed on the last of the usable cores."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workers: list[Worker] = []
        cores, threads = usable_cores(), settings.threads
        # The last, because the first tends to serve the interrupts.
        self._places = [
            cores[end - threads : end] for end in range(len(cores), threads - 1, -threads)
        ]
        self._pool = ThreadPoolExecutor(len(cores))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def add(
        self, target: Target, cell: Cell, cache: Path, variables: Mapping[str, str] | None = None
    ) -> Worker:
        place = self._places[len(self._workers) % len(self._places)]
        self._workers.append(Worker(target, cell, cache, place, self._settings.deadline, variables))
        return self._workers[-1]

    def at_once(
        self, step: Callable[[Worker], Answer], workers: Iterable[Worker]
    ) -> dict[Worker, Answer | CellError]:
        """For work outside any clock. Each is heard out, whether or not another fails."""
        pending = {worker: self._pool.submit(attempt, step, worker) for worker in workers}
        return {worker: future.result() for worker, future in pending.items()}

    def start(self, profile_file: Path | None) -> dict[Worker, Started | CellError]:
        started = self.at_once(lambda worker: worker.start(profile_file), self._workers)
        self.move_to_timing_cores()
        return started

    def move_to_timing_cores(self) -> None:
        for worker in self._workers:
            worker.confine(self._places[0])
