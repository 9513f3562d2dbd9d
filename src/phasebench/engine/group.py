"""Processes that are alive together, and take turns on the same cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Self

from ..errors import CellError
from ..model.cell import Cell
from ..model.machine import usable_cores
from ..model.settings import Settings
from ..model.target import Target
from .contender import Clock, Launch, Launcher, Process
from .life import Life
from .sharing import SharedProcess, SharedWorkers
from .spawning import Parents
from .worker import Worker

Step = Callable[[Life], object]


@dataclass(frozen=True)
class Engine:
    """The settings, and the engine's only ways to start a process and to tell the time."""

    settings: Settings
    launcher: Launcher = Worker
    clock: Clock = monotonic

    @contextmanager
    def forking(self) -> Iterator["Engine"]:
        """Give an engine that imports a framework, or a suite of tests, once for many cells."""
        if self.launcher is not Worker:
            yield self
            return
        with Parents() as parents, SharedWorkers() as shared:

            def launcher(launch: Launch) -> Process:
                return (
                    SharedProcess(shared, launch)
                    if launch.cell.is_test
                    else Worker(launch, parents)
                )

            yield replace(self, launcher=launcher)


def _attempt(step: Step, life: Life) -> CellError | None:
    try:
        step(life)
    except CellError as error:
        return error
    return None


def one_by_one(step: Step, lives: Iterable[Life]) -> dict[Life, CellError]:
    """Return the errors. Each takes the step, whether or not another fails."""
    errors = {life: _attempt(step, life) for life in lives}
    return {life: error for life, error in errors.items() if error}


class Group:
    """Processes start wherever there is room. All are timed on the last of the usable cores."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lives: list[Life] = []
        cores, threads = usable_cores(), engine.settings.threads
        # The last come first, because the first core tends to serve the interrupts.
        self._places = [
            cores[end - threads : end] for end in range(len(cores), threads - 1, -threads)
        ]
        self._pool = ThreadPoolExecutor(len(cores))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for life in self._lives:
            life.process.close()

    def add(self, target: Target, cell: Cell, cache: Path, layout: int = 0) -> Life:
        cores = self._places[len(self._lives) % len(self._places)]
        target, deadline = target.of(cell.backend), self._engine.settings.deadline
        launch = Launch(target, cell, cache, cores, deadline, layout)
        life = Life(self._engine.launcher(launch), launch)
        self._lives.append(life)
        return life

    def at_once(self, step: Step) -> dict[Life, CellError]:
        """Like `one_by_one`, for work that is outside any clock."""
        pending = {life: self._pool.submit(_attempt, step, life) for life in self._lives}
        errors = {life: future.result() for life, future in pending.items()}
        return {life: error for life, error in errors.items() if error}

    def move_to_timing_cores(self) -> None:
        for life in self._lives:
            life.process.confine(self._places[0])
