"""A program with its inputs on the device: the only code that calls a program."""

from collections.abc import Callable, Iterator
from itertools import count, cycle, islice, repeat
from time import perf_counter
from typing import Any
from zlib import crc32

import numpy as np

from ..backends.runtime import Runtime
from ..errors import ProofFailed
from ..model.trees import arrays, is_array, is_numeric, leaves, map_arrays, named_leaves
from ..workload import Array, Distance, Inputs, Program, Trace, Tree, Workload


def prove_ready(runtime: Runtime, tree: Tree, what: str) -> None:
    """Call straight after the clock stops."""
    placed = [leaf for leaf in arrays(tree) if not isinstance(leaf, np.ndarray | np.generic)]
    # The last to be made is the likeliest to be unfinished, and the race is short.
    if not all(runtime.is_ready(array) for array in reversed(placed)):
        raise ProofFailed(f"the {what} were not ready when the clock stopped")


def _prove_transparent(result: Tree) -> None:
    """Work that is hidden in an object, or not returned at all, would never be waited for."""
    if not leaves(result):
        raise ProofFailed("the function returns nothing. Return what it computes")
    for name, leaf in named_leaves(result, "result"):
        if not (is_numeric(leaf) or callable(leaf) or isinstance(leaf, str)):
            raise ProofFailed(
                f"{name} is of type {type(leaf).__name__}, which is not a pytree, so its arrays "
                "cannot be waited for. Return them in a tuple or a dict"
            )


def _needs_64_bits(array: Array) -> bool:
    if str(array.dtype) in ("int64", "uint64"):
        return bool((np.asarray(array).astype(f"{array.dtype.kind}4") != array).any())
    return str(array.dtype) in ("float64", "complex128")


def _contents(tree: Tree) -> list[tuple[Any, int]]:
    """Each leaf, with a checksum if it can be written to."""
    return [
        (leaf, crc32(np.ascontiguousarray(leaf).data) if _is_writable(leaf) else 0)
        for leaf in leaves(tree)
    ]


def _is_writable(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biufc"


def time_calls(
    call: Callable[..., Tree], args: tuple[Tree, ...], wait: Callable[[Tree], object], number: int
) -> tuple[float, Tree]:
    result = None
    start = perf_counter()
    for _ in repeat(None, number):
        result = call(*args)
        wait(result)
    return perf_counter() - start, result


class BoundProgram:
    def __init__(self, runtime: Runtime, workload: Workload, program: Program) -> None:
        self.runtime, self.workload, self.program = runtime, workload, program
        self._wait: Callable[[Tree], object] | None = None
        self.last_output: Tree = None
        host = self._host_inputs()
        if not isinstance(host, Inputs) or not isinstance(host.args, tuple | list):
            raise ProofFailed("`inputs` must return Inputs(args=(...)), with a tuple of arguments")
        if not all(isinstance(batch, tuple | list) for batch in host.batches):
            raise ProofFailed("each of Inputs(batches=[...]) must be a tuple of arguments")
        self._only_arrays = all(map(is_array, leaves(host)))
        # By their place among the arguments' arrays, those that a call uses up or changes.
        self._originals: dict[int, Array] = {}
        self.notes: list[str] = []
        wide = [leaf.dtype for leaf in arrays(host) if _needs_64_bits(leaf)]
        if wide and runtime.allow_64_bits():
            self.notes.append(f"phasebench turned 64-bit mode on, because an input is {wide[0]}")
        dtypes = [leaf.dtype for leaf in arrays(host)]
        self._adopt(self._place(host))
        for asked, placed in zip(dtypes, arrays(runtime.to_host(self.inputs)), strict=True):
            # Integers that fit may be narrowed, as they would be in the user's own program.
            if isinstance(asked, np.dtype) and asked.kind not in "iu" and placed.dtype != asked:
                raise ProofFailed(f"a {asked} input became {placed.dtype} on the device")
        if not self._inputs_stay_on_host:
            self._prove_on_device(self.inputs, "an input")

    @property
    def stateful(self) -> bool:
        return self.inputs.state is not None

    @property
    def varies(self) -> bool:
        """Whether its calls are meant to give different results."""
        return self.stateful or bool(self.inputs.batches)

    @property
    def uses_up_arguments(self) -> bool:
        return bool(self._originals)

    @property
    def _inputs_stay_on_host(self) -> bool:
        return self.program.round_trip or self.program.on_host

    def _host_inputs(self) -> Inputs:
        return self.program.encode(self.workload.inputs())

    def _place(self, host: Inputs) -> Inputs:
        if self._inputs_stay_on_host:
            return host
        move = self.runtime.to_device
        placed: Inputs = move(host) if self._only_arrays else map_arrays(move, host)
        self.runtime.wait(placed)
        return placed

    def _adopt(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._batches: Iterator[tuple[Tree, ...]] = cycle(inputs.batches or [()])
        self._calls = 0

    def _prove_on_device(self, tree: Tree, what: str) -> None:
        for leaf in arrays(tree):
            if not self.runtime.is_on_device(leaf):
                kind = f"{type(leaf).__module__.partition('.')[0]} array"
                backend = self.runtime.backend.name
                raise ProofFailed(f"{what} is not on the device of {backend}: it is a {kind}")

    def time_setup(self, number: int) -> float:
        seconds, inputs = time_calls(lambda: self._place(self._host_inputs()), (), id, number)
        prove_ready(self.runtime, inputs, "inputs")
        self._adopt(inputs)
        return seconds

    def restart(self) -> None:
        """Go back to the first state and the first batch."""
        self._adopt(self._place(self._host_inputs()) if self.stateful else self.inputs)

    def next_arguments(self) -> tuple[Tree, ...]:
        args, state, batches = self.inputs
        batch = batches[self._calls % len(batches)] if batches else ()
        return *([state] if self.stateful else []), *args, *batch

    def _renew_arguments(self) -> None:
        """A call that uses up or changes its arguments gets new ones, placed outside the clock."""
        runtime, places = self.runtime, count()

        def renew(array: Array) -> Array:
            original = self._originals.get(next(places))
            if original is None or not (runtime.is_donated(array) or isinstance(array, np.ndarray)):
                return array
            copy = original.copy()
            return copy if isinstance(array, np.ndarray) else runtime.to_device(copy)

        args, batches = map_arrays(renew, (self.inputs.args, self.inputs.batches))
        runtime.wait((args, batches))
        self.inputs = Inputs(args, self.inputs.state, batches)
        self._batches = islice(cycle(batches or [()]), self._calls % (len(batches) or 1), None)

    def _round_trip(self, *args: Tree) -> Tree:
        return self.runtime.to_host(self.program.call(*self.runtime.to_device(args)))

    def time_calls(self, number: int) -> float:
        """The seconds that `number` calls take, each until its outputs are ready."""
        if self._originals and number > 1:
            return sum(self.time_calls(1) for _ in range(number))
        moves = self.program.round_trip and self.runtime.backend.transfers
        call = self._round_trip if moves else self.program.call
        wait = self._wait or self.runtime.wait
        args, state, batches = self.inputs.args, self.inputs.state, self._batches
        before = _contents((args, self.inputs.batches)) if self._wait is None else []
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
        if self._wait is None:
            self._check_first_call(result, before)
            self._wait = self.runtime.waiter(result)
        self.last_output = result[1] if self.stateful else result
        self.inputs = self.inputs._replace(state=state)
        self._calls += number
        if self._originals:
            self._renew_arguments()
        return seconds

    def _differ(self, old: Any, new: Any) -> bool:
        """By value, since a library's jit may put equal arrays back in place of a module's own."""
        if old is new or not (is_array(old) and is_array(new)):
            return old is not new and (is_array(old) or is_array(new) or bool(old != new))
        if self.runtime.is_donated(old):
            return True
        before, after = self.runtime.to_host((old, new))
        return Distance.between("argument", after, before, 0).value != 0

    def _check_first_call(self, result: Tree, before: list[tuple[Any, int]]) -> None:
        if self.stateful and not (isinstance(result, tuple | list) and len(result) == 2):
            raise ProofFailed("with Inputs(state=...), the function must return (state, output)")
        _prove_transparent(result)
        after = _contents((self.inputs.args, self.inputs.batches))
        pairs = zip(before, after, strict=False)
        if len(before) != len(after) or any(self._differ(a, b) for (a, _), (b, _) in pairs):
            raise ProofFailed(
                "the function changes an object among its arguments, so no two calls do the same "
                "work. Pass what changes, such as a model in training, as Inputs(state=...), and "
                "return (state, output)"
            )
        used = [
            self.runtime.is_donated(leaf) or old != new
            for (leaf, old), (_, new) in zip(before, after, strict=True)
            if is_array(leaf)
        ]
        if any(used):
            args, _, batches = self._host_inputs()
            # What a call does to one batch, a later one will do to another.
            first = len(arrays(args))
            used[first:] = [any(used[first:])] * len(used[first:])
            self._originals = {n: a for n, a in enumerate(arrays((args, batches))) if used[n]}

    def output_on_host(self) -> Tree:
        # A copy, because a program may write into the same array again.
        return self.program.decode(map_arrays(np.array, self.runtime.to_host(self.last_output)))

    def state_on_host(self) -> Tree:
        return self.runtime.to_host(self.inputs.state)

    def trace(self, calls: int) -> Trace:
        self.restart()
        outputs = []
        for _ in range(calls):
            self.time_calls(1)
            outputs.append(self.output_on_host())
        return Trace(outputs, self.state_on_host())

    def remedy(self, error: Exception) -> str:
        return self.runtime.remedy(error, self.program.call, self.next_arguments())

    def lowering(self) -> Callable[[], Any] | None:
        """What lowers the whole program without running it, where the mode can."""
        if (lower := self.runtime.lowerer(self.program.call)) is None:
            return None
        arguments = self.next_arguments()
        if self._inputs_stay_on_host:
            arguments = self.runtime.to_device(arguments)
            self.runtime.wait(arguments)
        return lambda: lower(*arguments)

    def time_compile(self) -> float:
        if (lower := self.lowering()) is None:
            return self.time_calls(1)
        return time_calls(lambda: lower().compile(), (), id, 1)[0]
