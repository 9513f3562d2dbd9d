"""The catalogue of phases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from ..backends import Backend


class Reading(TypedDict):
    """What measuring one phase of one cell gave."""

    samples: list[float]
    number: int  # calls per sample; each sample is already divided by it
    clocked: float  # seconds spent inside the clock
    extra: NotRequired[dict[str, Any]]


@dataclass(frozen=True)
class Phase:
    name: str
    method: str
    profile: str = "standard"  # the smallest that measures it
    unit: str = "seconds"
    applies: Callable[[Backend], bool] = lambda backend: True
    otherwise: str = ""
    compiling: bool = False  # its clock counts as compilation in a run's accounts


def _compiling(name: str, profile: str = "standard") -> Phase:
    return Phase(
        name,
        f"time_{name}",
        profile,
        applies=lambda backend: backend.compiles,
        otherwise="this backend compiles nothing",
        compiling=True,
    )


SETUP = Phase("setup", "time_setup", "quick")
COMPILE = _compiling("compile", "quick")
STEADY = Phase("steady", "time_steady", "quick")
CACHED = _compiling("cached")
LOWER = Phase(
    "lower",
    "time_lower",
    applies=lambda backend: (backend.framework, backend.mode) == ("jax", "compiled"),
    otherwise="only JAX under jit lowers apart from compiling",
    compiling=True,
)
PEAK_MEMORY = Phase("peak_memory", "peakmem_process", unit="bytes")
DEVICE_MEMORY = Phase(
    "device_memory",
    "track_device_memory",
    unit="bytes",
    applies=lambda backend: backend.device == "gpu",
    otherwise="this backend has no device memory",
)
ERROR = Phase("error", "track_error", unit="error")
IMPORT = Phase("import", "timeraw_import")
TRANSFER = Phase(
    "transfer",
    "time_transfer",
    applies=lambda backend: backend.compiles,
    otherwise="this backend computes on the host",
)
GENERATE = Phase("generate", "time_generate")
FIRST_CALL = Phase("first_call", "time_first_call", compiling=True)
NEW_LENGTH = Phase("new_length", "time_new_length", compiling=True)
WHOLE_RUN = Phase("whole_run", "time_whole_run", "full")

BY_METHOD = {phase.method: phase for phase in list(globals().values()) if isinstance(phase, Phase)}
MAIN = (SETUP, COMPILE, STEADY)
COMMON = (*MAIN, LOWER, CACHED, PEAK_MEMORY, DEVICE_MEMORY, ERROR)
