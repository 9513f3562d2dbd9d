"""Answers the requests about a workload's cell."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from time import perf_counter, time
from typing import Any

from ..backends.catalogue import BUILT_IN, FRAMEWORKS
from ..backends.framework import Framework
from ..backends.runtime import Runtime
from ..errors import Blame, Lacking
from ..model import machine, phases
from ..model.cell import Value
from ..model.evidence import Shares
from ..model.source import digest_of
from ..model.task import code_digest
from .conversation import as_cell_error, surroundings_of
from .disturbance import watched
from .lines import LineMeter, peak_memory_reader
from .loading import find_workload, import_what_it_uses, prove_origin, wrote_bytecode
from .owner import Owner
from .requests import (
    AccountFor,
    Apportion,
    Compile,
    Describe,
    Examine,
    Identify,
    Load,
    Request,
    Sample,
    Start,
    Started,
    Take,
    TearDown,
    Validate,
)
from .sources import Sources
from .turn import take_turn

ACCOUNTED_CALLS = 12


class WorkloadSubject:
    def __init__(self) -> None:
        self._owners: list[Owner] = []

    def _runtime_class(self, framework: Framework) -> type[Runtime]:
        return framework.runtime

    def _start(self, request: Start) -> Started:
        self._request, cell, began = request, request.cell, time()
        machine.confine(request.cores)
        self._sources = Sources(cell, request.modules)
        self._peak_meter = LineMeter(self._sources.name_of, peak_memory_reader())
        if phases.PEAK_MEMORY.name in request.inspected:
            # From before the user's imports, which can hold memory too.
            self._peak_meter.start()
        framework = FRAMEWORKS[cell.backend.framework]
        runtime = self._runtime_class(framework)
        runtime.before_imports(cell.backend)
        surroundings = dict(os.environ), list(sys.path)
        self._workload = find_workload(cell) if cell.workload else None
        if self._workload is not None and runtime.starts_after_imports:
            import_what_it_uses(self._workload, framework.name)
        configures = surroundings != (dict(os.environ), sys.path)

        def start_framework() -> Sample:
            started = perf_counter()
            self._runtime = runtime(cell.backend, request.cache)
            return Sample(perf_counter() - started)

        try:
            self._import = watched(start_framework)
        except Exception as raised:
            error = as_cell_error(raised, request)
            # A framework that is there and does not start is no fault of any workload.
            error.blame = Blame.ENVIRONMENT if error.status.broken else error.blame
            raise error from None
        environment = surroundings_of(request, framework.versions, self._runtime.device_name)
        if framework.name not in BUILT_IN:
            environment["backend"] = asdict(cell.backend)
        environment |= self._runtime.facts
        return Started(environment, self._runtime.caveat, configures, wrote_bytecode(began))

    def _set_up(self, workload: Any, axes: Mapping[str, Value] | None = None) -> Owner:
        cell = self._request.cell
        owner = Owner(replace(cell, axes=tuple(axes.items())) if axes else cell, workload)
        self._owners.append(owner)
        owner.set_up()
        return owner

    def _load(self, request: Load) -> None:
        if self._workload is None:
            return
        # Only now, because it imports NumPy, which the time of an import includes.
        from .inspection import Inspection
        from .samples import Sampler
        from .validation import Peer, Reference

        cell = self._request.cell
        owner = self._set_up(self._workload)
        needed = self._workload.memory(self._runtime.backend.framework)
        if needed > request.available_memory:
            raise Lacking(
                f"it needs about {needed / 2**30:.1f} GiB of memory, "
                f"and {request.available_memory / 2**30:.1f} GiB is available"
            )
        peer = Peer(request.peer_stem, request.peer_name, request.peer_binds)
        if held := [
            f"{axis} = {value}" for axis, value in cell.agreed if cell.params[axis] != value
        ]:
            variant = type(self._workload)(**cell.task_axes)
            if cell.owner == cell.workload:
                self._set_up(variant, cell.task_axes)
            reference = Reference(variant, peer, ", ".join(held))
        else:
            reference = Reference(self._workload, peer)
        self._sampler = Sampler(self._runtime, self._workload, reference, owner)
        if self._request.inspected:
            self._inspection = Inspection(
                self._sampler.inspector, self._sources, self._request.cache
            )

    def _identify(self) -> str:
        if self._workload is None:
            return ""
        from .identity import inputs_digest

        cell, folder = self._request.cell, Path(self._request.cell.folder)
        inputs = inputs_digest(self._workload, dict(cell.env))
        # A program among the benchmark files is no commit's, so its edits are not the project's.
        program = code_digest(folder, folder, type(self._workload), [cell.backend.framework])
        return digest_of((inputs, program)) if program else inputs

    def _take(self, request: Take) -> Sample:
        if request.phase == phases.IMPORT.name:
            return self._import
        take = partial(self._sampler.take, request.phase)
        return self._profiled(partial(take_turn, request, take))

    def _compile(self, request: Compile) -> Sample | None:
        def take() -> Sample:
            return self._sampler.compile_first(request.cold)

        if not self._sampler.compiles:
            return None
        return watched(partial(self._profiled, take) if request.cold else take)

    def _profiled(self, take: Callable[[], Sample]) -> Sample:
        if (file := self._request.profile_file) is None:
            return take()
        import cProfile

        profiler = vars(self).setdefault("_profiler", cProfile.Profile())
        sample: Sample = profiler.runcall(take)
        profiler.dump_stats(file)
        return sample

    def _apportion(self, request: Apportion) -> tuple[Shares, dict[str, bytes]]:
        if request.phase == phases.COMPILE.name:
            return self._inspection.of_compiling(self._sampler), {}
        take = partial(self._sampler.take, request.phase, request.number)
        is_jitted = self._runtime.backend.compiles_functions
        return self._inspection.apportion(request.phase, take, is_jitted)

    def answer(self, request: Request[Any]) -> Any:
        answer: Any = None
        match request:
            case Start():
                answer = self._start(request)
            case Load():
                self._load(request)
            case Compile():
                answer = self._compile(request)
            case Validate():
                (self._sampler.validate_timed_calls if request.timed else self._sampler.validate)()
                answer = self._sampler.validated
            case Take():
                return self._take(request)
            case Examine():
                from .identity import examine

                answer = examine(self._sampler, self._request.cache)
            case Identify():
                return self._identify()
            case TearDown():
                for owner in reversed(self._owners):
                    owner.tear_down()
            case Describe():
                self._peak_meter.stop()
                answer = replace(self._inspection.describe(), raised_peak=self._peak_meter.parts())
            case AccountFor():
                self._sampler.rebuild()
                bound = self._sampler.bound
                calls = max(ACCOUNTED_CALLS, len(bound.inputs.batches))
                return self._inspection.account_for(partial(bound.time_calls, 1), calls)
            case Apportion():
                return self._apportion(request)
        prove_origin(self._request.cell, self._request.modules)
        return answer

    def remedy(self, error: Exception) -> str:
        return self._sampler.bound.remedy(error) if hasattr(self, "_sampler") else ""
