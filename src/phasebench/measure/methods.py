"""The methods that asv discovers. They hand it samples that a worker took and proved.

asv times a method with the method's `timer`. Here that is a clock which each call moves on by one
sample, so asv's statistics, result files and comparisons all work on the worker's numbers.
"""

import inspect
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import asv_internals
from ..errors import CellError, Status
from . import host, phases
from .cell import Cell, Value
from .isolation import worker_environment
from .phases import Phase
from .settings import PLAN_VARIABLE, Settings

if TYPE_CHECKING:
    from .benchmark import Benchmark
    from .visits import Visits

# asv's own timeout only has to catch what the cell's deadline cannot.
TIMEOUT_MARGIN = 120


class Replay:
    """One phase of one cell, in the process that asv started for it."""

    cell: Cell
    visits: "Visits"

    def __init__(self, owner: "type[Benchmark]", phase: Phase, settings: Settings) -> None:
        self._owner, self.phase, self.settings = owner, phase, settings
        self.samples: list[float] = []
        self.ready = False
        self.now = 0.0

    def _in_profile(self, phase: Phase) -> bool:
        smallest = self._owner.profile(*self.cell.params.values())
        return all(map(self.settings.profile.includes, (smallest, phase.profile)))

    def prepare(self, params: tuple[Value, ...]) -> None:
        self.cell = cell = self._owner.cell(*params)
        planned = os.environ.get(PLAN_VARIABLE)
        if reason := self._owner.obstacle(cell, self.phase):
            raise NotImplementedError(reason)
        if not (planned or self._in_profile(self.phase)):
            raise NotImplementedError(f"not in the {self.settings.profile.name} profile")
        # Imported only now, because most cells have been skipped by this point.
        from .scratch import Scratch
        from .visits import Visits

        scratch = Scratch.planned(Path(planned)) if planned else Scratch.of_plain_asv()
        wanted = [
            phase
            for phase in self._owner.phases
            if not self._owner.obstacle(cell, phase)
            and (cell.asv_name(phase) in scratch.plan if scratch.plan else self._in_profile(phase))
        ]
        self.visits = Visits(cell, self.settings, scratch.cells, wanted)
        self._journal = scratch.journal
        self._refill()
        self.ready = True

    def _refill(self) -> None:
        from . import journal

        entry = journal.Entry(self.cell.asv_name(self.phase), Status.OK, version=self.cell.version)
        try:
            reading = self.visits.take(self.phase)
            self.samples = reading["samples"]
            entry.number, entry.clocked = reading["number"], reading["clocked"]
            entry.extra = reading.get("extra", {})
        except CellError as error:
            entry.status, entry.reason = error.status, error.reason
        state = self.visits.state
        entry.environment, entry.spent = state.environment, state.spent
        entry.first_compiles, entry.largest_process = state.first_compiles, state.largest_process
        entry.measured_at = journal.now()
        journal.append(self._journal, entry)
        if entry.status is Status.SKIPPED:
            raise NotImplementedError(entry.reason)
        if entry.status.broken:
            print(f"{entry.status}: {entry.reason}", file=sys.stderr, flush=True)
            # asv would bury the reason under a traceback of its own code.
            os._exit(1)

    def next_value(self) -> float:
        # It runs out when asv is told to repeat more often than the profile does.
        if not self.samples:
            self._refill()
        value = self.samples.pop(0)
        self.now += value
        return value

    def isolate_this_process(self) -> list[int]:
        cores = host.usable_cores()[: self.settings.threads]
        environment = worker_environment(len(cores), self.visits.cache)
        os.environ.clear()
        os.environ.update(environment)
        host.confine(cores)
        return cores


def _import_code(replay: Replay) -> tuple[str, str]:
    """The statement that asv times in a new interpreter, and its untimed set-up."""
    replay.isolate_this_process()
    return (
        f"BACKENDS[{replay.cell.backend_name!r}].start(Path.home())",
        "from pathlib import Path; from phasebench.backends import BACKENDS",
    )


def _profile_here(replay: Replay, profiler: Any) -> None:
    """`asv profile` sees only its own process, so for once the phase runs there."""
    import shutil
    from dataclasses import asdict

    from .worker import Service

    profiler.disable()
    cores, cache, phase = replay.isolate_this_process(), replay.visits.cache, replay.phase
    if phase in (phases.COMPILE, phases.FIRST_CALL, phases.NEW_LENGTH):
        shutil.rmtree(cache)
    service = Service()
    profile, witness = replay.settings.profile.name, replay.visits.witness
    service.start(asdict(replay.cell), profile, str(cache), cores, witness)
    if not phase.compiling:
        service.trial.validate()
    profiler.enable()
    service.trial.measure(phase.name)


def asv_method(owner: "type[Benchmark]", phase: Phase, settings: Settings) -> Callable[..., Any]:
    replay = Replay(owner, phase, settings)

    def method(self: "Benchmark", *params: Value) -> Any:
        if phase is phases.IMPORT:
            return _import_code(replay)
        if profiler := asv_internals.running_profiler():
            return _profile_here(replay, profiler)
        value = replay.next_value()
        if phase is phases.PEAK_MEMORY:
            asv_internals.report_peak_memory(int(value))
        return value

    def setup(*params: Value) -> None:
        # asv calls this again before every sample.
        if not replay.ready:
            replay.prepare(params)
            vars(method)["repeat"] = len(replay.samples) or settings.profile.samples

    vars(method).update(
        # As a partial it stays out of the source that asv's site shows.
        setup=partial(setup),
        pretty_source=f"# {phase.name} of {owner.workload or 'a framework'}\n"
        + inspect.getsource(owner.definition or owner),
        timer=lambda: replay.now,
        number=1,
        warmup_time=0,
        rounds=settings.profile.rounds if phase in (phases.SETUP, phases.STEADY) else 1,
        timeout=settings.deadline + TIMEOUT_MARGIN,
        unit=phase.unit,
    )
    return method
