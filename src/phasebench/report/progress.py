"""Shows which cell is done and how long the rest should take."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from ..measure.cell import Cell
from ..measure.journal import Entry
from ..project.selection import Plan, expected_seconds
from .terminal import duration, err, plain, say

# How many seconds of guesses the observed pace must outweigh.
INERTIA = 60


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Shows the latest message on a terminal, and every message in a log."""
    if not err.is_terminal:
        yield lambda message: say(message, console=err)
        return
    with err.status("", refresh_per_second=1) as status:
        yield lambda message: status.update(Text(plain(message)))


class CellProgress:
    def __init__(self, plans: Sequence[Plan], costs: Mapping[str, float]) -> None:
        self._cells: dict[str, Cell] = {}
        self._pending: dict[Cell, float] = {}
        for plan in plans:
            for cell, phases in plan.cells.items():
                names = [cell.asv_name(phase) for phase in phases]
                self._cells |= dict.fromkeys(names, cell)
                known = max(costs.get(name, 0) for name in names)
                self._pending[cell] = known or expected_seconds(cell, phases)
        self._count, self._total = len(self._pending), sum(self._pending.values())
        self._started = monotonic()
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

    def _summary(self) -> str:
        left = sum(self._pending.values())
        pace = (monotonic() - self._started + INERTIA) / (self._total - left + INERTIA)
        done = self._count - len(self._pending)
        return f"{done}/{self._count} cells, about {duration(left * pace)} left"

    def advance(self, entry: Entry) -> None:
        cell = self._cells[entry.name]
        # Nearly all of a cell's time goes by before its first entry.
        if (cost := self._pending.pop(cell, None)) is None:
            return
        line = f"{self._summary()}: {cell.label}"
        self._bar.update(self._task, advance=cost, description=line)
        if self._bar.disable or entry.status.broken:
            say(line + (f" {entry.status}" if entry.status.broken else ""), console=err)
