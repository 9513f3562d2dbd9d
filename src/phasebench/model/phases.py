"""The catalogue of phases."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from ..backends import Backend

# Raise it when a change to phasebench could move a figure. No step is proposed across versions.
METHOD_VERSION = 2


class Sampling(Enum):
    TURNS = "batches of calls, for which the workers of a group take turns"
    REPEATED = "single calls, one after another"
    PROCESSES = "a new process for each sample"
    ONCE = "one figure"


@dataclass(frozen=True)
class Phase:
    name: str
    method: str
    sampling: Sampling
    profile: str = "standard"  # the smallest that measures it
    unit: str = "seconds"
    applies: Callable[[Backend], bool] = lambda backend: True
    otherwise: str = ""
    compiling: bool = False  # its clock counts as compilation in a run's accounts
    share: float = 1  # of the profile's length of a sample


def _compiling(name: str, sampling: Sampling, profile: str = "standard") -> Phase:
    return Phase(
        name,
        f"time_{name}",
        sampling,
        profile,
        applies=lambda backend: backend.compiles,
        otherwise="this backend compiles nothing",
        compiling=True,
    )


SETUP = Phase("setup", "time_setup", Sampling.TURNS, "quick", share=0.25)
COMPILE = _compiling("compile", Sampling.REPEATED, "quick")
STEADY = Phase("steady", "time_steady", Sampling.TURNS, "quick")
CACHED = replace(
    _compiling("cached", Sampling.PROCESSES),
    applies=lambda backend: backend.compiles and backend.caches,
    otherwise="this backend keeps no compiled program on disk",
)
LOWER = Phase(
    "lower",
    "time_lower",
    Sampling.REPEATED,
    applies=lambda backend: backend.lowers,
    otherwise="this backend does not lower apart from compiling",
    compiling=True,
)
PEAK_MEMORY = Phase("peak_memory", "peakmem_process", Sampling.ONCE, "quick", "bytes")
PROGRAM_MEMORY = Phase(
    "program_memory",
    "track_program_memory",
    Sampling.ONCE,
    "quick",
    "bytes",
    applies=lambda backend: backend.lowers,
    otherwise="this backend does not report a program's buffers",
)
DEVICE_MEMORY = Phase(
    "device_memory",
    "track_device_memory",
    Sampling.ONCE,
    unit="bytes",
    applies=lambda backend: backend.device == "gpu",
    otherwise="this backend has no device memory",
)
ERROR = Phase("error", "track_error", Sampling.ONCE, unit="error")
IMPORT = Phase("import", "timeraw_import", Sampling.PROCESSES)
TRANSFER = Phase(
    "transfer",
    "time_transfer",
    Sampling.TURNS,
    applies=lambda backend: backend.transfers,
    otherwise="this backend computes on the host",
    share=0.25,
)
GENERATE = Phase("generate", "time_generate", Sampling.TURNS, share=0.25)
FIRST_CALL = Phase("first_call", "time_first_call", Sampling.PROCESSES, compiling=True)
NEW_LENGTH = Phase("new_length", "time_new_length", Sampling.REPEATED, compiling=True)
WHOLE_RUN = Phase("whole_run", "time_whole_run", Sampling.ONCE, "full")

MAIN = (SETUP, COMPILE, STEADY)
MEMORY = (PROGRAM_MEMORY, PEAK_MEMORY)
# A comparison gives a verdict on these, and a history finds their steps.
JUDGED = (*MAIN, *MEMORY)
# Every workload has the first, and a declaration may ask for any of the second.
COMMON = (*MAIN, LOWER, CACHED, *MEMORY, DEVICE_MEMORY, ERROR)
EXTRA = (IMPORT, TRANSFER, GENERATE, FIRST_CALL, NEW_LENGTH, WHOLE_RUN)
# These need a process that has just compiled for the first time, with nothing in its disk cache.
COLD = (PEAK_MEMORY, DEVICE_MEMORY, COMPILE)
BY_NAME = {phase.name: phase for phase in (*COMMON, *EXTRA)}
BY_METHOD = {phase.method: phase for phase in BY_NAME.values()}
