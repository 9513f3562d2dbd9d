"""One of the caller's functions, held as a worker holds a cell's program."""

import copy
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import median, quantiles
from typing import Any, cast

import numpy as np

from ..backends.jax import borrow_jax
from ..backends.numpy import BorrowedHost
from ..engine.sampling import Samples
from ..errors import ProofFailed
from ..model.trees import Array, arrays, map_arrays
from ..worker import proofs, recompiles
from ..worker.calls import BoundProgram
from ..worker.disturbance import watched
from ..worker.requests import Answer, Request, Sample, Take
from ..worker.validation import irregular
from ..workload import Distance, Inputs, Program, Trace, Workload
from .results import Timing


def _duplicate(array: Array) -> Array:
    """A copy of a strided view would be faster to work on than the view."""
    is_view = isinstance(array, np.ndarray) and not (array.flags.forc and array.flags.writeable)
    return array if is_view else copy.copy(array)


class Arguments(Workload):
    """Copies, so that a function which donates or changes an argument leaves the caller's alone."""

    given: tuple[Any, ...]

    def inputs(self) -> Inputs:
        return Inputs(args=map_arrays(_duplicate, self.given))


class Function:
    """A contender that answers in this process. It is warm once it has been made."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> None:
        self.name = name
        self._notes: list[str] = []
        program = Program(partial(function, **kwargs) if kwargs else function, on_host=True)
        self._runtime = borrow_jax() if "jax" in sys.modules else BorrowedHost()
        self._bound = BoundProgram(self._runtime, Arguments(given=args), program)
        self._runtime.wait(self._bound.inputs)
        self._compile_first()
        self._output = self._bound.output_on_host()
        call, arguments = self._bound.program.call, self._bound.next_arguments()
        if removed := self._runtime.removed_work(call, arguments):
            raise ProofFailed(f"{name}: {removed.replace('in Inputs', 'as an argument')}")
        if any(kind == "NaN" for _, kind in irregular(self._output)):
            self._notes.append("its result holds NaN")
        if hasattr(call, "lower") and any(isinstance(a, np.ndarray) for a in arrays(arguments)):
            self._notes.append("each call also moves its NumPy arguments to the device")

    def _compile_first(self) -> None:
        runtime, bound = self._runtime, self._bound
        before, self._includes_a_call = runtime.counts(), bound.lowering() is None
        self._compile = bound.time_compile()
        if not self._includes_a_call:
            bound.time_calls(1)
        counts = runtime.counts().since(before)
        if not (counts.compiled or counts.cache_hits):
            self._compile, self._includes_a_call = 0, False
            if seconds := runtime.time_compile_again(bound.program.call, bound.next_arguments()):
                self._compile = seconds
                self._notes.append("it was compiled already, so a copy was, with less tracing")
            elif any(hasattr(each, "sharding") for each in arrays(bound.last_output)):
                self._notes.append("its first call compiled nothing, as all was compiled already")
        if runtime.counts().since(before).cache_hits:
            self._notes.append("compiling was cut short by JAX's disk cache")

    def distance_from(self, other: "Function") -> Distance:
        return next(self._bound.workload.distances(Trace([self._output]), Trace([other._output])))

    @staticmethod
    def share_arguments(contenders: Sequence["Function"]) -> None:
        """Where an array lies in memory can change a time by more than a race is decided by."""
        careful = [each._bound for each in contenders if not each._bound.uses_up_arguments]
        for bound in careful:
            bound.inputs = careful[0].inputs

    def _seconds_per_call(self, number: int) -> float:
        try:
            calls = partial(self._bound.time_calls, number)
            return proofs.proved(self._runtime, proofs.steady, calls) / number
        except proofs.Recompiled:
            raise ProofFailed(f"{self.name}: {recompiles.explain(self._bound)}") from None

    def ask(self, request: Request[Answer]) -> Answer:
        assert isinstance(request, Take)

        def take() -> Sample:
            return Sample(self._seconds_per_call(request.number))

        return cast(Answer, watched(take) if request.watch else take())

    def timing(self, samples: Samples, values: Sequence[float]) -> Timing:
        """`values` are those of the samples that count."""
        steady = median(values)
        low, _, high = quantiles([*values, *values])  # doubled, since one sample has none
        notes = list(self._notes)
        if samples.reason:
            notes.append(f"disturbed: {samples.reason}")
        compiling = max(0.0, self._compile - steady) if self._includes_a_call else self._compile
        return Timing(self.name, float(compiling), steady, (low, high), tuple(notes), tuple(values))
