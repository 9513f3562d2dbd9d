"""One cell inside a worker. Each `measure_` method takes and proves the samples of one phase."""

import gc
from collections.abc import Callable
from functools import partial

import numpy as np

from ..backends.runtime import Counts, Runtime
from ..errors import CellError, ProofFailed, Status, Unsupported
from ..workload import Distance, Trace, Tree, Workload, leaves
from . import host, proofs, recompiles
from .instance import Instance, prove_ready, time_calls
from .phases import Reading
from .program import build_program
from .sampling import batch_size, reading_of, sample_batches, sample_count, sample_singly
from .settings import Profile
from .validation import Reference, Witness, prove_finite


def _value(value: float) -> Reading:
    return Reading(samples=[float(value)], number=1, clocked=0)


class Trial:
    def __init__(
        self, runtime: Runtime, workload: Workload, profile: Profile, witness: Witness | None = None
    ) -> None:
        self._runtime, self._workload, self._profile = runtime, workload, profile
        self.instance = Instance(runtime, workload, build_program(runtime, workload))
        self._reference = Reference(workload, witness)
        self._first_compile: tuple[float, Counts] | None = None
        self._validated = False
        # Or each full collection would walk the whole framework, inside some sample.
        gc.freeze()

    def measure(self, phase: str) -> Reading:
        reading: Reading = getattr(self, f"measure_{phase}")()
        host.release_memory()
        return reading

    @property
    def compiles(self) -> bool:
        return self._runtime.backend.compiles and not self.instance.program.on_host

    def _require_compiler(self) -> None:
        if not self.compiles:
            raise Unsupported("this program compiles nothing")

    def validate(self) -> None:
        """Run the program from its first state and check it. That also leaves it warm."""
        if not self._validated:
            self._reference.check(self.instance.trace(self._workload.checked_calls))
            self._validated = True

    def validate_timed_calls(self) -> None:
        output = self.instance.output_on_host()
        if self.instance.stateful or self.instance.inputs.batches:
            prove_finite((output, self.instance.state_on_host()))
        else:
            self._reference.check(Trace([output]))

    def _rebuild(self) -> None:
        self._runtime.use_disk_cache(False)
        self._runtime.forget()
        self.instance.program = build_program(self._runtime, self._workload)
        self._validated = False

    def fill_cache(self) -> float:
        """The first compile of the process, into an empty disk cache."""
        if not self.compiles:
            return 0.0
        before = self._runtime.counts()
        seconds = self.instance.time_compile()
        self._first_compile = seconds, self._runtime.counts().since(before)
        return seconds

    def time_first_compile(self) -> float | None:
        """One proved cold sample, for a program that compiles. It is free after `fill_cache`."""
        if not self.compiles:
            return None
        if self._first_compile is None:
            self.fill_cache()
        assert self._first_compile is not None
        seconds, counts = self._first_compile
        # Eager JAX can hit what it has itself just written to the disk cache.
        if counts.cache_hits and self._runtime.backend.can_forget:
            return self.time_cold()
        proofs.cold(counts)
        return seconds

    def time_cold(self) -> float:
        self._rebuild()
        return proofs.proved(self._runtime, proofs.cold, self.instance.time_compile)

    def time_steady(self, number: int) -> float:
        try:
            sample = partial(self.instance.time_calls, number)
            return proofs.proved(self._runtime, proofs.steady, sample)
        except proofs.Recompiled as failure:
            raise ProofFailed(f"{failure.reason}: {recompiles.explain(self.instance)}") from None

    def time_setup(self, number: int) -> float:
        return self.instance.time_setup(number)

    def batch_size(self, phase: str, sample_time: float) -> int:
        return batch_size(getattr(self, f"time_{phase}"), sample_time)[0]

    def _sample(self, time_batch: Callable[[int], float], share: float = 1) -> Reading:
        return sample_batches(time_batch, self._profile.sample_time * share, self._profile.samples)

    def measure_setup(self) -> Reading:
        return self._sample(self.time_setup, share=0.25)

    def measure_compile(self) -> Reading:
        self._require_compiler()
        first = self.time_first_compile()
        assert first is not None
        count = (
            sample_count(first, self._profile.samples) if self._runtime.backend.can_forget else 1
        )
        # The first compile also loads the compiler, so it is kept only when another costs too much.
        if count > 1:
            reading = reading_of([self.time_cold() for _ in range(count)])
        else:
            reading = Reading(samples=[first], number=1, clocked=0)
        self.validate()
        return reading

    def measure_cached(self) -> Reading:
        self._require_compiler()
        seconds = proofs.proved(self._runtime, proofs.cached, self.instance.time_compile)
        self.validate()
        return reading_of([seconds])

    def measure_lower(self) -> Reading:
        if self.instance.lowering() is None:
            raise Unsupported("this program is not one jitted function")

        def take_sample() -> float:
            self._rebuild()
            lower = self.instance.lowering()
            assert lower is not None
            return time_calls(lower, (), id, 1)[0]

        return sample_singly(take_sample, self._profile.samples)

    def measure_steady(self) -> Reading:
        self.validate()
        reading = self._sample(self.time_steady)
        self.validate_timed_calls()
        return reading

    def _peak(self, read_peak: Callable[[], int]) -> Reading:
        self.instance.trace(self._workload.checked_calls)
        peak = read_peak()
        host.release_memory()
        self.validate()
        return _value(peak)

    def measure_peak_memory(self) -> Reading:
        return self._peak(host.peak_memory)

    def measure_device_memory(self) -> Reading:
        return self._peak(self._runtime.peak_device_memory)

    def measure_error(self) -> Reading:
        self.validate()
        calls = max(self._workload.checked_calls, self._workload.thorough_calls)
        instance, reference = self.instance, self._reference
        equivalents = self._workload.equivalents()
        misses: list[CellError] = []
        while True:
            try:
                distances = reference.check(instance.trace(calls))
                break
            except CellError as error:
                misses.append(error)
                if error.status is not Status.WRONG or not (other := next(equivalents, None)):
                    raise misses[0] from None
                instance = Instance(self._runtime, other, instance.program)
                reference = Reference(other)
        if reference.is_own_witness:
            raise Unsupported("there is no reference, and the others are checked against this one")
        reading = _value(distances[0].value)
        reading["extra"] = {distance.name: float(distance.value) for distance in distances}
        if misses:
            reading["extra"]["missed in other orders"] = [miss.reason for miss in misses]
        return reading

    def _sample_function(self, function: Callable[[], Tree]) -> tuple[Reading, Tree]:
        result = function()
        wait = self._runtime.waiter(result)
        wait(result)

        def time_batch(number: int) -> float:
            nonlocal result
            seconds, result = time_calls(function, (), wait, number)
            prove_ready(self._runtime, result, "outputs")
            return seconds

        def steady_batch(number: int) -> float:
            return proofs.proved(self._runtime, proofs.steady, partial(time_batch, number))

        return self._sample(steady_batch, share=0.25), self._runtime.to_host(result)

    def measure_transfer(self) -> Reading:
        runtime, args = self._runtime, self._workload.inputs().args
        reading, returned = self._sample_function(lambda: runtime.to_host(runtime.to_device(args)))
        if Distance.between("transfer", returned, args, 0).value != 0:
            raise CellError(Status.WRONG, "the inputs came back from the device changed")
        return reading

    def measure_generate(self) -> Reading:
        if (generate := self.instance.program.generate) is None:
            raise Unsupported("this program has no generator")
        reading, made = self._sample_function(generate)
        wanted = self._workload.inputs().args[0]
        # The values differ between generators, so only their form can be checked.
        if [(a.shape, a.dtype) for a in leaves(made)] != [
            (a.shape, a.dtype) for a in leaves(wanted)
        ]:
            raise ProofFailed("the generated input has another shape or dtype than was asked for")
        prove_finite(made)
        return reading

    def measure_first_call(self) -> Reading:
        self._runtime.use_disk_cache(False)
        proof = proofs.cold if self.compiles else proofs.uncached
        seconds = proofs.proved(self._runtime, proof, lambda: self.instance.time_calls(1))
        self.validate_timed_calls()
        return reading_of([seconds])

    def measure_new_length(self) -> Reading:
        self.validate()
        self._runtime.use_disk_cache(False)
        workload = self._workload

        def take_sample() -> float:
            nonlocal workload
            workload = workload.grown()
            longer = Instance(self._runtime, workload, self.instance.program)
            seconds = proofs.proved(self._runtime, proofs.uncached, lambda: longer.time_calls(1))
            Reference(workload).check(Trace([longer.output_on_host()]))
            return seconds

        once = self.compiles and not self._runtime.backend.can_forget
        return sample_singly(take_sample, 1 if once else min(self._profile.samples, 5))

    def measure_whole_run(self) -> Reading:
        self.validate()
        warm_up, timed = self._workload.whole_run_calls
        self.instance.trace(warm_up)
        losses, seconds = [], []
        for _ in range(timed):
            seconds.append(self.time_steady(1))
            losses.append(float(self.instance.output_on_host()))
        prove_finite(np.array(losses))
        reading = reading_of([sum(seconds)])
        reading["extra"] = {
            "loss": losses,
            "elapsed": np.cumsum(seconds).tolist(),
            **self._workload.summarise(self.instance.state_on_host()),
        }
        return reading
