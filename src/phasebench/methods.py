"""The methods that asv finds on every benchmark class, one for each phase."""

from collections.abc import Callable
from typing import Any, TypeVar

from .errors import UserError

Method = TypeVar("Method", bound=Callable[..., Any])


def _once_declared(method: Method) -> Method:
    """Hide it from asv until `@benchmark` has said which phases a class has."""
    vars(method)["skip_benchmark"] = True
    return method


class Phases:
    """Each method gives asv the next sample that a worker process took and proved.

    The work itself is the workload's: its `inputs`, and its method for the backend's framework.
    The clocks are in `phasebench.worker.samples`, each in the `take_` method of the phase's name.
    """

    def _sample(self, phase: str) -> Any:
        raise UserError(
            f"Only asv calls the method for {phase}. Use `phasebench run` or `phasebench.timeit`."
        )

    @_once_declared
    def time_setup(self, *params: object) -> Any:
        """Time `inputs()`, and placing its arrays on the device, until they are ready."""
        return self._sample("setup")

    @_once_declared
    def time_compile(self, *params: object) -> Any:
        """Time tracing and compiling the program, with every cache empty."""
        return self._sample("compile")

    @_once_declared
    def time_steady(self, *params: object) -> Any:
        """Time a warm call until its result is ready. Nothing may compile meanwhile."""
        return self._sample("steady")

    @_once_declared
    def time_warm_up(self, *params: object) -> Any:
        """Time the program's first call in a process."""
        return self._sample("warm_up")

    @_once_declared
    def time_lower(self, *params: object) -> Any:
        """Time tracing and lowering the program, without compiling it."""
        return self._sample("lower")

    @_once_declared
    def time_cached(self, *params: object) -> Any:
        """Time loading the compiled program from the disk cache, in a new process."""
        return self._sample("cached")

    @_once_declared
    def track_program_memory(self, *params: object) -> Any:
        """Report the bytes that the compiler plans for a call, besides its arguments."""
        return self._sample("program_memory")

    @_once_declared
    def peakmem_process(self, *params: object) -> Any:
        """Report the worker's peak memory during the first calls."""
        return self._sample("peak_memory")

    @_once_declared
    def track_compile_memory(self, *params: object) -> Any:
        """Report the worker's peak memory up to the end of its first compile."""
        return self._sample("compile_memory")

    @_once_declared
    def track_growth(self, *params: object) -> Any:
        """Report the bytes that each warm call leaves behind."""
        return self._sample("growth")

    @_once_declared
    def track_device_memory(self, *params: object) -> Any:
        """Report the GPU's peak memory during the first calls."""
        return self._sample("device_memory")

    @_once_declared
    def track_gpu_memory(self, *params: object) -> Any:
        """Report the peak memory that the compiler plans on each of the GPUs."""
        return self._sample("gpu_memory")

    @_once_declared
    def track_output_memory(self, *params: object) -> Any:
        """Report the bytes of the outputs, on each GPU, that reuse no donated argument."""
        return self._sample("output_memory")

    @_once_declared
    def track_communication(self, *params: object) -> Any:
        """Report the bytes that the collectives of a call give each GPU."""
        return self._sample("communication")

    @_once_declared
    def track_error(self, *params: object) -> Any:
        """Report how far the result is from the reference."""
        return self._sample("error")

    @_once_declared
    def timeraw_import(self, *params: object) -> Any:
        """Time importing and starting the framework, in a new process."""
        return self._sample("import")

    @_once_declared
    def time_transfer(self, *params: object) -> Any:
        """Time sending the arguments to the device and fetching them back."""
        return self._sample("transfer")

    @_once_declared
    def time_generate(self, *params: object) -> Any:
        """Time making the first argument with the framework's own random generator."""
        return self._sample("generate")

    @_once_declared
    def time_first_call(self, *params: object) -> Any:
        """Time a first call in a new process, with all that it compiles and loads."""
        return self._sample("first_call")

    @_once_declared
    def time_new_length(self, *params: object) -> Any:
        """Time the first call on an input that is a little longer than any before."""
        return self._sample("new_length")

    @_once_declared
    def time_whole_run(self, *params: object) -> Any:
        """Time a whole training run of warm calls, and keep its losses."""
        return self._sample("whole_run")
