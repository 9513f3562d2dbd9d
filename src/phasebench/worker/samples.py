"""One cell inside a worker. Each `take_` method takes and proves one sample of a phase."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from ..backends.runtime import Runtime
from ..errors import ProofFailed, Unsupported, WrongResult
from ..model import machine
from ..model.evidence import Programs
from ..workload import Distance, Trace, Tree, Workload, leaves
from . import proofs, recompiles
from .calls import BoundProgram, prove_ready, time_calls
from .mode import build_program
from .numbers import as_number
from .owner import Owner
from .requests import Sample, Validated
from .validation import UNSEEDED, Reference, irregular, prove_finite

# Memory has to rise in each of this many stretches of calls, to count as growing.
GROWTH_STRETCHES, GROWTH_SECONDS = 3, 0.04
# A young heap grows by some pages in each of its first stretches, so a smaller rise has to last.
SETTLING_BYTES, SETTLING_STRETCHES = 8 * 2**20, 20


def _declared_items(workload: Workload) -> dict[str, float]:
    items = getattr(workload, "items_per_call", None)
    if items is None:
        return {}
    return {"items_per_call": as_number("items_per_call", items() if callable(items) else items)}


class Sampler:
    def __init__(
        self,
        runtime: Runtime,
        workload: Workload,
        reference: Reference | None = None,
        owner: Owner | None = None,
    ) -> None:
        self._runtime, self._workload, self._owner = runtime, workload, owner
        self.bound = BoundProgram(runtime, workload, build_program(runtime, workload))
        self.inspector = runtime.inspector()
        self._reference = reference or Reference(workload)
        self._longest = workload
        self._validated = False
        self._notes: list[str] | None = None
        self._irregular: set[tuple[str, str]] = set()
        self._waiters: dict[str, Callable[[Tree], object]] = {}
        self._compile_peak: int | None = None
        self._facts = _declared_items(workload)
        # The program's module may have named a cache of its own.
        runtime.claim_cache()

    def take(self, phase: str, number: int) -> Sample:
        taken = getattr(self, f"take_{phase}", partial(self._take_own, phase))(number)
        return taken if isinstance(taken, Sample) else Sample(taken / number, calls=number)

    @property
    def compiles(self) -> bool:
        return self._runtime.backend.compiles and not self.bound.program.on_host

    def validate(self) -> None:
        if not self._validated:
            trace = self.bound.trace(self._workload.checked_calls)
            distances = self._reference.check(trace)
            if distances and self._reference.is_exact:
                self._facts["error"] = float(distances[0].value)
            if self._notes is None:
                doubt = self.bound.prove_work_remains() if self.compiles else ""
                self._notes = [*self.bound.notes, *self._runtime.notes(), doubt]
                self._notes.append(self._reference.precision_note(trace))
                self._irregular.update(*(irregular((each, trace.state)) for each in trace.outputs))
            if self._runtime.backend.can_forget:
                self.bound.settle()
            self._validated = True
            del trace
            machine.release_memory()

    @property
    def validated(self) -> Validated:
        reference, notes = self._reference, list(filter(None, self._notes or ()))
        if reference.unseeded:
            notes.append(f"{UNSEEDED}, so its result is unchecked")
        cycle = len(self.bound.inputs.batches) or 1
        facts, compiles = dict(self._facts), len(self.bound.compiling_batches)
        if compiles > 1:
            facts["compiles"] = compiles
            notes.append(f"it settles after {compiles} compiles, and `compile` times the first")
        peer = reference.is_first_to_run, reference.changed
        return Validated(notes, *peer, cycle, facts, recompiles=compiles > 1)

    def validate_timed_calls(self) -> None:
        output = self.bound.output_on_host()
        if self.bound.varies:
            prove_finite((output, self.bound.state_on_host()), self._irregular)
        else:
            self._reference.check(Trace([output]))

    def rebuild(self, disk_cache: bool = False) -> None:
        self._runtime.use_disk_cache(disk_cache)
        self._runtime.forget()
        self.bound.program = build_program(self._runtime, self._workload)
        self._validated = False

    def _time_compile(self) -> Sample:
        before = self.inspector.compiler_seconds()
        seconds = self.bound.time_compile()
        ended, after = self.bound.ended, self.inspector.compiler_seconds()
        if before is None or after is None:
            return Sample(seconds, ended=ended)
        return Sample(seconds, compiler=min(1, (after - before) / seconds), ended=ended)

    def compile_first(self, cold: bool) -> Sample:
        sample = self._compile_first(cold)
        self._compile_peak = machine.peak_memory()
        # Or the compiler's peak would hide any smaller one of the running program.
        machine.release_memory()
        machine.forget_peak_memory()
        return sample

    def _compile_first(self, cold: bool) -> Sample:
        backend, before = self._runtime.backend, self._runtime.counts()
        if cold and backend.tunes and not backend.compiles_functions:
            # It must be cold at the first try, so it cannot risk hitting its own disk cache.
            return self.take_compile(1)
        sample = self._time_compile()
        counts = self._runtime.counts().since(before)
        # Eager JAX can hit what it has itself just written to the disk cache.
        if cold and counts.cache_hits and backend.can_forget:
            return self.take_compile(1)
        if cold:
            proofs.cold(counts)
        return sample

    def take_compile(self, _: int) -> Sample:
        self.rebuild()
        return proofs.proved(self._runtime, proofs.cold, self._time_compile)

    def take_cached(self, _: int) -> float:
        try:
            seconds = proofs.proved(self._runtime, proofs.cached, self.bound.time_compile)
        except ProofFailed:
            if reason := self._runtime.why_uncached():
                raise Unsupported(reason) from None
            raise
        self.validate()
        return seconds

    def take_lower(self, _: int) -> float:
        if self.bound.lowering() is None:
            raise Unsupported("this program is not one jitted function")
        self.rebuild()
        lower = self.bound.lowering()
        assert lower is not None
        return time_calls(lower, (), id, 1)[0]

    def take_steady(self, number: int) -> Sample:
        self.validate()
        try:
            calls = partial(self.bound.time_calls, number)
            seconds = proofs.proved(self._runtime, proofs.steady, calls)
        except proofs.Recompiled as failure:
            raise ProofFailed(f"{failure.reason}: {recompiles.explain(self.bound)}") from None
        return Sample(seconds / number, calls=number, ended=self.bound.ended)

    def take_setup(self, number: int) -> float:
        return self.bound.time_setup(number)

    def take_peak_memory(self, _: int) -> float:
        self.bound.trace(self._workload.checked_calls)
        peak = machine.peak_memory()
        machine.release_memory()
        return peak

    def take_compile_memory(self, _: int) -> float:
        if self._compile_peak is None:
            raise Unsupported("this program compiles nothing")
        return self._compile_peak

    def take_warm_up(self, _: int) -> Sample:
        if self.bound.first_call is None:
            self.bound.time_calls(1)
        assert self.bound.first_call is not None
        return Sample(self.bound.first_call, ended=self.bound.first_call_ended)

    def take_growth(self, _: int) -> float:
        """Return the bytes that a call leaves behind, by the least of several stretches."""
        self.validate()
        rates = []
        level = first = machine.settled_memory()
        for stretch in range(1, SETTLING_STRETCHES + 1):
            calls, seconds = 0, 0.0
            while seconds < GROWTH_SECONDS:
                number = calls or 1
                seconds += self.bound.time_calls(number)
                calls += number
            before, level = level, machine.settled_memory()
            rates.append((level - before) / calls)
            if rates[-1] <= 0:
                return 0
            if stretch >= GROWTH_STRETCHES and level - first > SETTLING_BYTES:
                break
        return round(min(rates))

    @cached_property
    def programs(self) -> Programs:
        """Those that the first call runs."""
        self.bound.trace(1)
        # Not every release of a framework can be looked into.
        with suppress(Exception):
            return self.inspector.programs(lambda frames: None)
        return Programs()

    def take_program_memory(self, _: int) -> Sample:
        if self.programs.buffers is None:
            raise Unsupported("no compiled program reports its buffers")
        return Sample(self.programs.buffers.allocated, self.programs.facts())

    def take_device_memory(self, _: int) -> float:
        self.bound.trace(self._workload.checked_calls)
        return self._runtime.peak_device_memory()

    def take_error(self, _: int) -> Sample:
        calls = max(self._workload.checked_calls, self._workload.thorough_calls)
        distances = self._reference.check(self.bound.trace(calls))
        if self._reference.is_first_to_run or not distances:
            raise Unsupported("there is no reference, and the others are checked against this one")
        return Sample(float(distances[0].value), {d.name: float(d.value) for d in distances})

    def _time_function(
        self, name: str, function: Callable[[], Tree], check: Callable[[Tree], None], number: int
    ) -> float:
        """For a phase that calls something other than the program. Its first call is checked."""
        if name not in self._waiters:
            self._waiters[name] = self._runtime.waiter(result := function())
            self._waiters[name](result)
            check(self._runtime.to_host(result))

        def sample() -> float:
            seconds, result = time_calls(function, (), self._waiters[name], number)
            prove_ready(self._runtime, result, "outputs")
            return seconds

        return proofs.proved(self._runtime, proofs.steady, sample)

    def _take_own(self, name: str, number: int) -> float:
        """For a benchmark method that the user wrote."""
        assert self._owner
        method = self._owner.method(name)
        if name.startswith("time_"):
            return self._time_function(name, method, lambda result: None, number)
        if name.startswith("peakmem_"):
            self._runtime.wait(method())
            return machine.peak_memory()
        if self._owner.takes_result(name):
            method = partial(method, self.bound.trace(1).outputs[0])
        return as_number(name, method())

    @cached_property
    def _host_args(self) -> Tree:
        return self._workload.inputs().args

    def take_transfer(self, number: int) -> float:
        runtime, args = self._runtime, self._host_args

        def check(returned: Tree) -> None:
            if Distance.between("transfer", returned, args, 0).value != 0:
                raise WrongResult("the inputs came back from the device changed")

        def there_and_back() -> Tree:
            return runtime.to_host(runtime.to_device(args))

        return self._time_function("transfer", there_and_back, check, number)

    def take_generate(self, number: int) -> float:
        if (generate := self.bound.program.generate) is None:
            raise Unsupported("this program has no generator")

        def check(made: Tree) -> None:
            # The values differ between generators, so only their form can be checked.
            wanted = self._host_args[0]
            forms = [[(a.shape, a.dtype) for a in leaves(tree)] for tree in (made, wanted)]
            if forms[0] != forms[1]:
                raise ProofFailed("the generated input has another shape or dtype than it should")
            prove_finite(made)

        return self._time_function("generate", generate, check, number)

    def take_first_call(self, _: int) -> float:
        self._runtime.use_disk_cache(False)
        proof = proofs.cold if self.compiles else proofs.uncached
        seconds = proofs.proved(self._runtime, proof, partial(self.bound.time_calls, 1))
        (self.validate if self.bound.varies else self.validate_timed_calls)()
        return seconds

    def take_new_length(self, _: int) -> float:
        self.validate()
        self._runtime.use_disk_cache(False)
        self._longest = self._longest.grown()
        longer = BoundProgram(self._runtime, self._longest, self.bound.program)
        seconds = proofs.proved(self._runtime, proofs.uncached, partial(longer.time_calls, 1))
        Reference(self._longest).check(Trace([longer.output_on_host()]))
        return seconds

    def take_whole_run(self, _: int) -> Sample:
        self.validate()
        warm_up, timed = self._workload.whole_run_calls
        if not timed:
            raise Unsupported("this workload sets no whole_run_calls")
        self.bound.trace(warm_up)
        losses, seconds = [], []
        for _ in range(timed):
            seconds.append(self.take_steady(1).value)
            losses.append(float(self.bound.output_on_host()))
        prove_finite(np.array(losses))
        # Through JSON now, so that a value which cannot be stored fails only this cell.
        summary = json.loads(json.dumps(self._workload.summarise(self.bound.state_on_host())))
        curves = {"loss": losses, "elapsed": np.cumsum(seconds).tolist()}
        return Sample(sum(seconds), curves | summary)
