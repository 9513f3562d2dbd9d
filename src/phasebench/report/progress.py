"""Shows which cell is done and how long the rest should take."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ..model.units import duration
from ..project.selection import Plan, cells_of, expected_seconds
from ..results.result import Result
from .terminal import err, say

# How many seconds of guesses the observed pace must outweigh.
INERTIA = 60


class CellProgress:
    def __init__(self, plans: Sequence[Plan], costs: Mapping[str, float]) -> None:
        cells = cells_of(plans)
        self._pending = {
            cell.label: max(costs.get(cell.asv_name(phase), 0) for phase in phases)
            or expected_seconds(cell, phases)
            for cell, phases in cells.items()
        }
        self._done = 0.0  # the seconds that were expected of the finished cells
        self._took = 0.0
        self._count, self._total = len(self._pending), sum(self._pending.values())
        self._bar = Progress(
            BarColumn(bar_width=20),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=err,
            transient=True,
            disable=not err.is_terminal,
            # Drawing takes a core from the benchmark.
            refresh_per_second=1,
        )
        self._task = self._bar.add_task(self._summary(), total=self._total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While something is printed on standard output."""
        self.__exit__()
        yield
        self.__enter__()

    def _summary(self) -> str:
        """The rest is expected to keep the pace that this machine has had."""
        pace = (self._took + INERTIA) / (self._done + INERTIA)
        left = pace * sum(self._pending.values())
        done = self._count - len(self._pending)
        return f"{done}/{self._count} cells, about {duration(left)} left"

    def advance(self, result: Result) -> None:
        cost = self._pending.pop(result.subject.cell)
        self._took += result.spent
        self._done += cost
        line = f"{self._summary()}: {result.subject.cell}"
        self._bar.update(self._task, advance=cost, description=line)
        if self._bar.disable or result.status.broken:
            say(f"{line} {result.status}" if result.status.broken else line, console=err)
