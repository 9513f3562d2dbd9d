"""Lends a worker to one test after another, since a suite can take minutes to import.

It cannot be forked instead, as importing such a suite often starts its framework's threads.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from ..errors import CellError
from ..model import machine
from ..worker.requests import Answer, Request, TearDown, Validated
from .contender import Launch
from .worker import Worker

# Enough for three rounds on two sides.
MOST_WAITING = 6


@dataclass(eq=False)
class Shared:
    kind: object  # all that it was started with
    worker: Worker
    served: set[str] = field(default_factory=set)


class SharedProcess:
    """A shared worker, for as long as it holds one test."""

    def __init__(self, workers: "SharedWorkers", launch: Launch) -> None:
        self._workers, self._launch, self._is_over = workers, launch, False
        self._shared, self._cores = workers.take(launch), launch.cores
        self._asked: list[Request[Any]] = []
        self.spent, self.peak_memory = 0.0, 0

    def _ask(self, request: Request[Answer]) -> Answer:
        worker = self._shared.worker
        worker.spent = self.spent
        try:
            return worker.ask(request)
        finally:
            self.spent, self.peak_memory = worker.spent, worker.peak_memory

    def ask(self, request: Request[Answer]) -> Answer:
        answer = self._ask(request)
        self._asked.append(request)
        if isinstance(answer, Validated) and answer.is_cold:
            self._workers.cold.add(self._launch.cell.label)
            if len(self._shared.served) > 1:
                self._move_to_a_new_worker()
        return answer

    def _move_to_a_new_worker(self) -> None:
        """An earlier test may have warmed what this one means to time cold."""
        self._shared.worker.close()
        self._shared = self._workers.take(self._launch)
        for request in self._asked:
            self._ask(request)
        self.confine(self._cores)

    def confine(self, cores: list[int]) -> None:
        self._cores = cores
        self._shared.worker.confine(cores)

    def close(self) -> None:
        if not self._is_over:
            self._is_over = True
            self._workers.give_back(self._shared)


class SharedWorkers:
    """None holds one test twice, so that a test's pairs stay independent."""

    def __init__(self) -> None:
        self._waiting: list[Shared] = []  # the most recently used last
        self.cold: set[str] = set()  # the tests that are known to need a new process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for shared in self._waiting:
            shared.worker.close()

    def take(self, launch: Launch) -> Shared:
        # Each side has its own folder of caches, even where both have one target.
        kind, label = (launch.target, launch.cache.parent, launch.cell.folder), launch.cell.label
        unused = (s for s in self._waiting if s.kind == kind and label not in s.served)
        if label not in self.cold and (shared := next(unused, None)):
            self._waiting.remove(shared)
        else:
            shared = Shared(kind, Worker(launch))
        shared.served.add(label)
        return shared

    def give_back(self, shared: Shared) -> None:
        worker = shared.worker
        if worker.is_idle:
            with suppress(CellError):
                worker.ask(TearDown())
        if not worker.is_idle:
            worker.close()
            return
        self._waiting.append(shared)
        while len(self._waiting) > MOST_WAITING or (
            len(self._waiting) > 2 and machine.available_memory() < 4 * worker.peak_memory
        ):
            self._waiting.pop(0).worker.close()
