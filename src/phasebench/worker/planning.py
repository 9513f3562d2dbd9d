"""One cell that is compiled for a GPU which is not there. Its program is never called."""

import os
from functools import cached_property
from time import monotonic, perf_counter
from typing import Any

from ..backends.framework import Framework
from ..backends.inspector import Inspector
from ..backends.jax_for_gpu import JaxForGpu
from ..backends.runtime import Runtime
from ..backends.xla.absent_gpu import Compiled, compile_for
from ..errors import Unsupported
from ..model import phases
from ..model.evidence import Locate, Programs, Shares, total_size
from ..model.source import digest_of
from ..model.trees import is_array, is_shape, leaves
from ..workload import Workload
from .calls import checked_inputs
from .disturbance import watched
from .inspection import Inspection
from .loading import prove_origin
from .mode import build_program
from .requests import (
    Apportion,
    Compile,
    Describe,
    Examine,
    Examined,
    Load,
    Request,
    Sample,
    Take,
    Validate,
    Validated,
)
from .subject import WorkloadSubject
from .turn import take_turn
from .values import needs_64_bits


class Planner(Inspector):
    def __init__(self, runtime: JaxForGpu, workload: Workload, is_inspected: bool) -> None:
        self._runtime, self._workload, self._is_inspected = runtime, workload, is_inspected
        self._program = build_program(runtime, workload)
        if self._program.on_host:
            raise Unsupported("this program compiles nothing")
        args, state, batches = checked_inputs(self._program.encode(workload.inputs()))
        self._arguments = [] if state is None else [state]
        self._arguments += [*args, *(batches[0] if batches else ())]
        given = [leaf for leaf in leaves(self._arguments) if is_array(leaf) or is_shape(leaf)]
        if any(map(needs_64_bits, given)):
            runtime.allow_64_bits()
        self._latest: Compiled | None = None

    def compile(self) -> Sample:
        """Nothing is cached, so each compile is cold once the traces are forgotten."""
        if self._latest:
            self._runtime.forget()
            self._program = build_program(self._runtime, self._workload)
        started, gpu, call = perf_counter(), self._runtime.gpu, self._program.call
        self._latest = compile_for(gpu, call, self._arguments, {}, self._is_inspected)
        seconds = perf_counter() - started
        return Sample(seconds, compiler=self._latest.compiler_seconds / seconds, ended=monotonic())

    @property
    def _compiled(self) -> Compiled:
        if self._latest is None:
            self.compile()
        assert self._latest
        return self._latest

    def programs(self, locate: Locate) -> Programs:
        return self._compiled.programs(locate)

    @cached_property
    def _unlocated(self) -> Programs:
        return self.programs(lambda frames: None)

    def take(self, phase: str) -> Sample:
        if phase == phases.COMPILE.name:
            return self.compile()
        needs, buffers = self._unlocated.needs, self._unlocated.buffers
        assert needs and buffers
        if phase == phases.OUTPUT_MEMORY.name:
            return Sample(buffers.outputs - buffers.aliased)
        if phase == phases.COMMUNICATION.name:
            return Sample(total_size(needs.collectives))
        return Sample(needs.peak, self._unlocated.facts())

    @property
    def validated(self) -> Validated:
        notes = self._latest.notes if self._latest else []
        return Validated([phases.PLANNED_NOTE, *notes], is_first_to_run=False)

    def examine(self) -> Examined:
        traced, optimised = self._unlocated.traced, self._unlocated.optimised
        assert traced and optimised
        flags = os.environ.get("XLA_FLAGS")
        identity = digest_of((str(self._compiled.traced), optimised.text, flags))
        counts = {"traced_operations": traced.operations.total(), **self._unlocated.counts()}
        return Examined(identity, counts)

    def of_compiling(self) -> Shares:
        sample = self.compile()
        assert sample.compiler is not None
        return Shares(sample.value, python=1 - sample.compiler, program=sample.compiler)


class PlannedSubject(WorkloadSubject):
    def _runtime_class(self, framework: Framework) -> type[Runtime]:
        return JaxForGpu

    def _load(self, request: Load) -> None:
        assert isinstance(self._runtime, JaxForGpu) and self._workload
        self._set_up(self._workload)
        self._planner = Planner(self._runtime, self._workload, bool(self._request.inspected))

    def answer(self, request: Request[Any]) -> Any:
        answer: Any
        match request:
            case Compile():
                answer = watched(self._planner.compile)
            case Take():
                return take_turn(request, lambda _: self._planner.take(request.phase))
            case Validate():
                answer = self._planner.validated
            case Examine():
                answer = self._planner.examine()
            case Describe():
                answer = Inspection(self._planner, self._sources, self._request.cache).describe()
            case Apportion():
                answer = self._planner.of_compiling(), {}
            case _:
                return super().answer(request)
        prove_origin(self._request.cell, self._request.modules)
        return answer
