"""What both kinds share: a call to time, and what can be seen of JAX around it."""

import gc
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from inspect import isawaitable
from time import monotonic, perf_counter
from typing import Any

from ...backends.inspector import Inspector
from ...backends.jax import JAX
from ...backends.watched_jax import WatchedJax
from ...errors import Unsupported
from ...model import machine, phases
from ...model.existing import ExistingCell
from ...model.trees import arrays, held_arrays, is_array, leaves
from ..awaiting import awaited, awaiting
from ..calls import time_calls
from ..conversation import surroundings_of
from ..inspection import Inspection
from ..lines import LineMeter, peak_memory_reader, unwatched
from ..loading import TARGET_PATH, prove_origin
from ..requests import (
    AccountFor,
    Apportion,
    Compile,
    Describe,
    Identify,
    Request,
    Sample,
    Start,
    Started,
    Take,
    Validate,
    Validated,
)
from ..sources import Sources
from ..subject import ACCOUNTED_CALLS
from ..turn import take_turn

RECOMPILES = "it compiles again in every call, so its steady time includes compiling"
LEAVES_WORK = (
    "it leaves work running when it returns, so its time is too short. Return the result, or "
    "call block_until_ready on it"
)


@dataclass(frozen=True)
class Call:
    function: Callable[[], Any]
    renew: Callable[[], None] | None = None  # sets it up again, outside the clock
    must_renew: bool = False  # its author says that a call changes its data
    collects: bool = True  # whether the garbage collector stays on
    cold_calls: int = 0  # its author wants the time of just so many, the first that a process makes


@cache
def _watch_jax() -> WatchedJax:
    return WatchedJax()


def loaded_jax() -> WatchedJax | None:
    """Importing JAX for it could get ahead of the benchmark's own settings."""
    return _watch_jax() if "jax" in sys.modules else None


def prepare_process() -> None:
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    # A benchmark may start an interpreter of its own.
    os.environ["PYTHONPATH"] = os.pathsep.join(TARGET_PATH)


def _waiter(jax: WatchedJax | None, result: Any) -> Callable[[Any], object]:
    def placed(tree: Any) -> list[Any]:
        objects = (leaf for leaf in leaves(tree) if not is_array(leaf))
        found = [*arrays(tree), *(each for leaf in objects for each in held_arrays(leaf))]
        return [each for each in found if hasattr(each, "block_until_ready")]

    if jax is None or not placed(result):
        return id
    if len(placed(result)) > len(placed(arrays(result))):
        return lambda tree: jax.wait(placed(tree))
    return jax.waiter(result)


class ExistingSubject(ABC):
    unproved = ""  # the note that says which proofs do not apply

    def _begin(self, start: Start) -> None:
        assert isinstance(start.cell, ExistingCell)
        self._start, self._cell = start, start.cell
        machine.confine(start.cores)
        self._sources = Sources(start.cell, start.modules)
        self._peak_meter = LineMeter(self._sources.name_of, peak_memory_reader())
        self._call: Call | None = None
        self._notes: list[str] | None = None
        self._inspection: Inspection | None = None
        self._compiling = self._began = self._ended = 0.0
        self.result: Any = None  # of the latest call
        self.seconds: list[float] = []  # of each batch, for one call

    def _started(self, wrote_bytecode: bool = False) -> Started:
        environment = surroundings_of(self._start, JAX.versions, "as written")
        return Started(environment, "", wrote_bytecode=wrote_bytecode)

    def _before_set_up(self) -> None:
        self._began, jax = monotonic(), loaded_jax()
        if self._start.inspected:
            inspector = jax.inspector() if jax else Inspector()
            self._start.cache.mkdir(parents=True, exist_ok=True)
            self._inspection = Inspection(inspector, self._sources, self._start.cache)
        if phases.PEAK_MEMORY.name in self._start.inspected:
            self._peak_meter.start()

    def _first_call(self, call: Call) -> None:
        loaded_jax()
        self.result = call.function()
        if isawaitable(self.result):
            self.result, call = (
                awaited(self.result),
                replace(call, function=awaiting(call.function)),
            )
        jax = loaded_jax()
        self._wait = _waiter(jax, self.result)
        self._wait(self.result)
        self._compiling = jax.compiling_since(self._began) if jax else 0
        # Setting it up again would make each call compile what the first one did.
        is_kept = self._compiling and not call.must_renew
        self._call = replace(call, renew=None) if is_kept else call

    def _clocked(self, number: int) -> float:
        assert self._call
        pauses_collector = gc.isenabled() and not self._call.collects
        # Or the earlier result would be freed inside the clock.
        self.result = None
        if pauses_collector:
            gc.disable()
        try:
            seconds, self.result = time_calls(self._call.function, (), self._wait, number)
            self._ended = monotonic()
        finally:
            if pauses_collector:
                gc.enable()
        return seconds

    def _time_cold(self, call: Call) -> Sample:
        def wait(result: Any) -> None:
            _waiter(loaded_jax(), result)(result)

        loaded_jax()
        seconds, self.result = time_calls(awaiting(call.function), (), wait, call.cold_calls)
        return Sample(seconds / call.cold_calls, calls=call.cold_calls)

    def _time(self, number: int) -> Sample:
        assert self._call
        if self._call.cold_calls:
            return self._time_cold(self._call)
        if self._call.renew is None:
            return Sample(self._clocked(number) / number, calls=number, ended=self._ended)
        began, seconds = perf_counter(), 0.0
        for _ in range(number):
            with unwatched():
                self._call.renew()
            seconds += self._clocked(1)
        untimed = perf_counter() - began - seconds
        return Sample(seconds / number, calls=number, untimed=untimed / number, ended=self._ended)

    def _warnings(self) -> list[str]:
        jax = loaded_jax()
        if not (jax and self._call):
            return []
        # Some programs compile once more in their second call, and then settle.
        for _ in range(2):
            if self._call.renew:
                self._call.renew()
            before = jax.counts()
            self._clocked(1)
            if not any(jax.counts().since(before)):
                return [LEAVES_WORK] if jax.has_work_running() else []
        return [RECOMPILES]

    def _validated(self) -> Validated:
        if self._notes is None:
            self._notes = [self.unproved, *self._warnings()]
        recompiles, is_cold = RECOMPILES in self._notes, bool(self._call and self._call.cold_calls)
        return Validated(self._notes, is_first_to_run=False, recompiles=recompiles, is_cold=is_cold)

    def _take(self, phase: str, number: int) -> Sample:
        if phase == phases.PEAK_MEMORY.name:
            return Sample(machine.peak_memory())
        if phase == phases.FIRST_COMPILE.name:
            if not self._compiling:
                raise Unsupported("it compiles nothing with JAX")
            return Sample(self._compiling)
        sample = self._time(number)
        self.seconds.append(sample.value)
        return sample

    def _prove_origin(self) -> None:
        prove_origin(self._cell, self._start.modules)

    @abstractmethod
    def _prepare(self) -> None:
        """Set it up and make its first call, unless that has been done."""

    def _answer(self, request: Request[Any]) -> Any:
        answer: Any = None
        match request:
            case Compile():
                self._prepare()
            case Validate():
                self._prepare()
                answer = self._validated()
            case Take():
                self._prepare()
                return take_turn(request, partial(self._take, request.phase))
            case Identify():
                return self._cell.code
            case Describe():
                assert self._inspection
                self._peak_meter.stop()
                answer = replace(self._inspection.describe(), raised_peak=self._peak_meter.parts())
            case AccountFor():
                self._prepare()
                assert self._inspection
                return self._inspection.account_for(partial(self._time, 1), ACCOUNTED_CALLS)
            case Apportion():
                assert self._inspection
                take = partial(self._take, request.phase, request.number)
                return self._inspection.apportion(request.phase, take, bool(self._compiling))
        self._prove_origin()
        return answer
