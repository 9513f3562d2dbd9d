"""The methods that asv discovers. They hand it samples that a worker took and proved.

asv times a method with the method's `timer`. Here that is a clock which each call moves on by one
sample, so asv's statistics, result files and comparisons all work on the worker's numbers.
"""

import inspect
import os
import sys
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from ..errors import Status, UserError
from ..model import phases
from ..model.cell import Value
from ..model.declaration import Declaration
from ..model.phases import Phase
from ..model.settings import Settings
from . import internals

# asv's own timeout only has to catch what the cell's deadline cannot.
TIMEOUT_MARGIN = 120


def _settings(threads: int | None = None) -> Settings:
    try:
        return Settings.read(threads=threads)
    except UserError as error:
        raise SystemExit(f"phasebench: {error}") from None


class Replay:
    """One phase of one cell, in the process that asv started for it."""

    def __init__(self, declaration: Declaration, phase: Phase) -> None:
        self._declaration, self._phase = declaration, phase
        self.samples: list[float] = []
        self.ready = False
        self.now = 0.0

    def prepare(self, params: tuple[Value, ...]) -> None:
        cell, settings = self._declaration.cell(*params), _settings()
        if reason := self._declaration.obstacle(cell, self._phase):
            raise NotImplementedError(reason)
        wanted = self._declaration.phases_in(settings.profile, cell)
        if self._phase not in wanted:
            raise NotImplementedError(f"not in the {settings.profile.name} profile")
        if sys.platform == "darwin" and "run_server" in sys.argv:
            print(
                "Forking is unsafe on macOS. Add --launch-method=spawn.",
                file=sys.stderr,
                flush=True,
            )
            os._exit(1)
        # Imported only now, because most cells have been skipped by this point.
        from .handover import Handover

        self.handover = Handover(cell, wanted, settings)
        self._refill()
        self.ready = True

    def _refill(self) -> None:
        result = self.handover.take(self._phase)
        if result.status is Status.SKIPPED:
            raise NotImplementedError(result.reason)
        if result.status.broken:
            print(result.error, file=sys.stderr, flush=True)
            # asv would bury the reason under a traceback of its own code.
            os._exit(1)
        # asv takes the median, so the samples are scaled to make that the figure, which is a mean.
        middle = median(result.samples)
        scale = (result.figure or 0) / middle if middle else 1
        self.samples = [sample * scale for sample in result.samples]

    def next_value(self) -> float:
        # It runs out when asv is told to repeat more often than the profile does.
        if not self.samples:
            self._refill()
        value = self.samples.pop(0)
        self.now += value
        return value


def _method(
    declaration: Declaration, phase: Phase, settings: Settings, code: str
) -> Callable[..., Any]:
    replay = Replay(declaration, phase)

    def method(self: object, *params: Value) -> Any:
        if profiler := internals.running_profiler():
            return internals.replace_profile(profiler, replay.handover.profile(phase))
        value = replay.next_value()
        if phase is phases.IMPORT:
            # asv runs this in a new interpreter, and takes what that prints for the time.
            return "", f"print({value!r}); raise SystemExit"
        if phase is phases.PEAK_MEMORY:
            internals.report_peak_memory(int(value))
        return value

    def setup(*params: Value) -> None:
        # asv calls this again before every sample.
        if not replay.ready:
            replay.prepare(params)
            vars(method)["repeat"] = len(replay.samples)

    is_paired = phase in phases.BY_TURNS and phase.sampling is phases.Sampling.TURNS
    method.__qualname__ = phase.method
    vars(method).update(
        # As a partial it stays out of the source that asv's site shows.
        setup=partial(setup),
        pretty_source=f"# {phase.name} of {declaration.workload or 'a framework'}\n{code}",
        timer=lambda: replay.now,
        number=1,
        warmup_time=0,
        rounds=settings.profile.rounds if is_paired else 1,
        timeout=settings.deadline + TIMEOUT_MARGIN,
        unit=phase.unit,
    )
    return method


def asv_class(declaration: Declaration, source: type) -> type:
    # Workers import benchmark files too, on fewer cores than the user's setting may name.
    settings = _settings(threads=1)
    members = {
        "__module__": source.__module__,
        "__doc__": source.__doc__,
        "declaration": declaration,
        "definition": source,
        "version": declaration.version,
        "params": declaration.params,
        "param_names": ["backend", *declaration.axes],
    }
    code = inspect.getsource(source)
    methods = {p.method: _method(declaration, p, settings, code) for p in declaration.phases}
    return type(source.__name__, (), members | methods)
