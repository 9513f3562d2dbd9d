"""A program with its inputs on the device: the only code that calls a program."""

from collections.abc import Callable
from itertools import cycle, repeat
from time import perf_counter
from typing import Any

import numpy as np

from ..backends.runtime import Runtime
from ..errors import ProofFailed, Unsupported
from ..workload import Inputs, Program, Trace, Tree, Workload, leaves, map_leaves


def build_program(runtime: Runtime, workload: Workload) -> Program:
    framework = runtime.backend.framework
    if not hasattr(workload, framework):
        raise Unsupported(f"this commit has no {framework} program for the workload")
    program: Program = getattr(workload, framework)(runtime)
    return program


def prove_ready(runtime: Runtime, tree: Tree, what: str) -> None:
    """Call straight after the clock stops."""
    arrays = [leaf for leaf in leaves(tree) if not isinstance(leaf, np.ndarray | np.generic)]
    # The last to be made is the likeliest to be unfinished, and the race is short.
    if not all(runtime.is_ready(array) for array in reversed(arrays)):
        raise ProofFailed(f"the {what} were not ready when the clock stopped")


def time_calls(
    call: Callable[..., Tree], args: tuple[Tree, ...], wait: Callable[[Tree], object], number: int
) -> tuple[float, Tree]:
    result = None
    start = perf_counter()
    for _ in repeat(None, number):
        result = call(*args)
        wait(result)
    return perf_counter() - start, result


class Instance:
    def __init__(self, runtime: Runtime, workload: Workload, program: Program) -> None:
        self.runtime, self.workload, self.program = runtime, workload, program
        self._wait: Callable[[Tree], object] | None = None
        self.last_output: Tree = None
        host = self._host_inputs()
        dtypes = [leaf.dtype for leaf in leaves(host)]
        if any(dtype.name in ("float64", "complex128", "int64") for dtype in dtypes):
            runtime.allow_float64()
        self._adopt(self._place(host))
        for asked, placed in zip(dtypes, leaves(runtime.to_host(self.inputs)), strict=True):
            if placed.dtype != asked:
                raise ProofFailed(f"a {asked} input became {placed.dtype} on the device")
        if not self._inputs_stay_on_host:
            self._prove_on_device(self.inputs, "an input")

    @property
    def stateful(self) -> bool:
        return self.inputs.state is not None

    @property
    def _inputs_stay_on_host(self) -> bool:
        return self.program.round_trip or self.program.on_host

    def _host_inputs(self) -> Inputs:
        return self.program.encode(self.workload.inputs())

    def _place(self, host: Inputs) -> Inputs:
        if self._inputs_stay_on_host:
            return host
        placed: Inputs = self.runtime.to_device(host)
        self.runtime.wait(placed)
        return placed

    def _adopt(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._batches = cycle(inputs.batches or [()])

    def _prove_on_device(self, tree: Tree, what: str) -> None:
        if not all(self.runtime.is_on_device(leaf) for leaf in leaves(tree)):
            raise ProofFailed(f"{what} is not on the device of {self.runtime.backend.name}")

    def time_setup(self, number: int) -> float:
        seconds, inputs = time_calls(lambda: self._place(self._host_inputs()), (), id, number)
        prove_ready(self.runtime, inputs, "inputs")
        self._adopt(inputs)
        return seconds

    def restart(self) -> None:
        """Go back to the first state and the first batch."""
        self._adopt(self._place(self._host_inputs()) if self.stateful else self.inputs)

    def _round_trip(self, *args: Tree) -> Tree:
        return self.runtime.to_host(self.program.call(*self.runtime.to_device(args)))

    def time_calls(self, number: int) -> float:
        """The seconds that `number` calls take, each until its outputs are ready."""
        moves = self.program.round_trip and self.runtime.backend.compiles
        call = self._round_trip if moves else self.program.call
        wait = self._wait or self.runtime.wait
        args, state, batches = self.inputs.args, self.inputs.state, self._batches
        if self.stateful:
            # Or the first state would stay alive throughout, and add to the peak memory.
            self.inputs = self.inputs._replace(state=())
            start = perf_counter()
            for _ in repeat(None, number):
                result = call(state, *args, *next(batches))
                wait(result)
                state = result[0]
            seconds = perf_counter() - start
        elif self.inputs.batches:
            seconds, result = time_calls(lambda: call(*args, *next(batches)), (), wait, number)
        else:
            seconds, result = time_calls(call, args, wait, number)
        prove_ready(self.runtime, result, "outputs")
        if not moves:
            self._prove_on_device(result, "an output")
        self._wait = self._wait or self.runtime.waiter(result)
        self.last_output = result[1] if self.stateful else result
        self.inputs = self.inputs._replace(state=state)
        return seconds

    def output_on_host(self) -> Tree:
        # A copy, because a program may write into the same array again.
        return self.program.decode(map_leaves(np.array, self.runtime.to_host(self.last_output)))

    def state_on_host(self) -> Tree:
        return self.runtime.to_host(self.inputs.state)

    def trace(self, calls: int) -> Trace:
        self.restart()
        outputs = []
        for _ in range(calls):
            self.time_calls(1)
            outputs.append(self.output_on_host())
        return Trace(outputs, self.state_on_host())

    def lowering(self) -> Callable[[], Any] | None:
        """What lowers the whole program without running it, where the mode can."""
        if (lower := self.runtime.lowerer(self.program.call)) is None:
            return None
        args, state, batches = self.inputs
        arguments = (*([state] if self.stateful else []), *args, *(batches[0] if batches else ()))
        if self._inputs_stay_on_host:
            arguments = self.runtime.to_device(arguments)
            self.runtime.wait(arguments)
        return lambda: lower(*arguments)

    def time_compile(self) -> float:
        if (lower := self.lowering()) is None:
            return self.time_calls(1)
        return time_calls(lambda: lower().compile(), (), id, 1)[0]
