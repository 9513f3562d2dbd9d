"""Gets a cell's readings with as few processes and compiles as can be.

asv asks for each phase from a new process. But a worker that has just compiled can measure the
other phases at once, so it does, and they wait in the cell's folder until asv asks. Each reading
is handed out once.
"""

import json
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from ..errors import CellError, Status
from . import host, phases
from .cell import Cell
from .phases import Phase, Reading
from .process import Worker
from .sampling import reading_of, sample_count
from .settings import Settings

# These need a process that has just compiled for the first time.
COLD = (phases.PEAK_MEMORY, phases.DEVICE_MEMORY, phases.COMPILE)
# In the order of measuring: memory before any reference, and lowering before the last compile.
SHARED = (
    *COLD[:2],
    phases.LOWER,
    phases.COMPILE,
    phases.STEADY,
    phases.SETUP,
    phases.TRANSFER,
    phases.GENERATE,
    phases.ERROR,
    phases.NEW_LENGTH,
)
PROCESS_PER_SAMPLE = (phases.CACHED, phases.FIRST_CALL)


@dataclass
class CellState:
    readings: dict[str, Reading] = field(default_factory=dict)
    skips: dict[str, str] = field(default_factory=dict)
    ending: tuple[str, str] | None = None  # the status and reason that ended the whole cell
    cache_filled: bool = False
    environment: dict[str, Any] = field(default_factory=dict)
    spent: float = 0
    first_compiles: float = 0
    largest_process: int = 0


class Visits:
    def __init__(
        self, cell: Cell, settings: Settings, scratch: Path, wanted: Collection[Phase]
    ) -> None:
        self._cell, self._settings, self._wanted = cell, settings, wanted
        folder = scratch / cell.key
        folder.mkdir(parents=True, exist_ok=True)
        self.cache, self._file = folder / "cache", folder / "state.json"
        self.witness = str(scratch / cell.task_key), cell.backend_name
        saved = json.loads(self._file.read_text()) if self._file.exists() else {}
        self.state = CellState(**saved)

    def take(self, phase: Phase) -> Reading:
        """A reading that nobody has had before, or the `CellError` that prevents one."""
        state = self.state
        if not (state.ending or phase.name in state.readings or phase.name in state.skips):
            try:
                self._measure(phase)
            except CellError as error:
                state.ending = (error.status, error.reason)
        reading = state.readings.pop(phase.name, None)
        self._file.write_text(json.dumps(asdict(state)))
        if state.ending:
            raise CellError(Status(state.ending[0]), state.ending[1])
        if reading is None:
            raise CellError(Status.SKIPPED, state.skips[phase.name])
        return reading

    def _measure(self, phase: Phase) -> None:
        if phase in COLD:
            along = [other for other in SHARED if other is phase or other in self._wanted]
            self._visit(along, cold=True)
        elif phase is phases.IMPORT:
            self._visit([])
            self.state.readings[phase.name] = reading_of([])
        elif phase is phases.SETUP or self.state.cache_filled or not self._cell.backend.compiles:
            self._visit_warm(phase)
        else:
            # Nobody has asked for the compile time yet. nabla's is too dear to take again later.
            keep = [] if self._cell.backend.can_forget else [phases.COMPILE]
            if phase in PROCESS_PER_SAMPLE:
                self._visit(keep, cold=True)
                self._visit_warm(phase)
            else:
                self._visit([*keep, phase], cold=True)

    def _visit_warm(self, phase: Phase) -> None:
        if phase not in PROCESS_PER_SAMPLE:
            self._visit([phase])
            return
        samples: list[float] = []
        wanted = self._settings.profile.processes
        while len(samples) < wanted:
            # Importing is most of what these cost, so they do it together, and then go one by one.
            fitting = host.available_memory() // (2 * (self.state.largest_process or sys.maxsize))
            together = max(1, min(wanted - len(samples), len(host.usable_cores()) + 1, fitting))
            with self._workers(together) as workers:
                while workers and len(samples) < wanted:
                    with workers.pop() as worker:
                        self._read(worker, phase)
                    if phase.name in self.state.skips:
                        return
                    samples += self.state.readings[phase.name]["samples"]
                    wanted = sample_count(samples[0], wanted)
        self.state.readings[phase.name] = reading_of(samples)

    @contextmanager
    def _workers(self, count: int) -> Iterator[list[Worker]]:
        """New workers, all started and idle. Their lifetime counts against the deadline."""
        state, started = self.state, monotonic()
        cores = host.usable_cores()[: self._settings.threads]
        start = partial(Worker, sys.executable, self._cell, self._settings, self.cache, cores)
        try:
            with ExitStack() as stack:
                workers = [
                    stack.enter_context(start(state.spent, witness=self.witness))
                    for _ in range(count)
                ]
                for worker in workers:
                    state.environment = worker.receive()
                yield workers
        finally:
            state.spent += monotonic() - started

    def _visit(self, measured: list[Phase], cold: bool = False) -> None:
        if cold:
            shutil.rmtree(self.cache, ignore_errors=True)
        with self._workers(1) as (worker,):
            if cold:
                self.state.first_compiles += worker.call("fill_cache")
                self.state.cache_filled = True
            for phase in measured:
                self._read(worker, phase)

    def _read(self, worker: Worker, phase: Phase) -> None:
        try:
            self.state.readings[phase.name] = worker.call("measure", phase.name)
        except CellError as error:
            if error.status.broken:
                raise CellError(error.status, f"in {phase.name}, {error.reason}") from None
            self.state.skips[phase.name] = error.reason
        self.state.largest_process = max(self.state.largest_process, worker.call("peak_memory"))
