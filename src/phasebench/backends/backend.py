"""A framework, an execution mode and a device. No trait is inferred from the name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backend:
    name: str
    framework: str
    mode: str = "eager"
    device: str = "cpu"
    default: bool = True  # a workload with a method for the framework gets it without asking
    transfers: bool = False  # its arrays are not NumPy's, so data has to be moved to them
    compiles: bool = False  # a first call compiles something, if only single operations
    compiles_functions: bool = False  # `mode.compile` makes one program of a function
    lowers: bool = False  # it can trace and lower a function without compiling it
    can_forget: bool = False  # one process can take more than one cold sample
    baseline: str = ""  # the eager backend that its compiling has to beat
    caches: bool = True  # if it compiles, it keeps the programs on disk
    tunes: bool = False  # it tries kernels as it compiles, and its process never forgets which won
    successor: str = ""  # the backend that took its place in a later API
    executes: bool = True  # otherwise it only compiles, for a device that is not there

    @property
    def compiles_afresh(self) -> bool:
        """Whether a later compile in one process does all the work of the first."""
        return self.can_forget and not self.tunes
