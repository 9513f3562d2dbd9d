"""What a framework's file declares. Reading it must import neither the framework nor NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .backend import Backend
from .runtime import Runtime

BASE_PINS = "requirements.txt"


@dataclass(frozen=True)
class Package:
    """One whose releases `history` can measure."""

    name: str
    pins: tuple[str, ...]  # how the names of the pins that go with its version start
    module: str = ""  # if it is pure Python, the folder that shows a repository to be its own
    companions: tuple[str, ...] = ()  # compiled packages that are released with it
    with_dependencies: bool = True
    gpu_extra: Callable[[str], str] | None = None  # by version, what makes it run on a GPU
    gpu_plug_ins: tuple[str, ...] = ()  # what such extras install, which works with one release
    obstacle: Callable[[str], str] = lambda version: ""  # why a release cannot run at all


@dataclass(frozen=True)
class Framework:
    name: str  # also that of a workload's method for it
    backends: tuple[Backend, ...]
    runtime: type[Runtime]
    versions: tuple[str, ...]  # the packages whose versions a result records
    compile_seconds: float = 0  # typically, to start it and compile one program
    packages: tuple[Package, ...] = ()
    # Importing these starts nothing that a fork would break. With none, workers start afresh.
    preloaded: tuple[str, ...] = ()

    opt_in: bool = False  # its backends run only when they are asked for
    pin_file: str = BASE_PINS
    own_environment: bool = False  # which holds that file's pins and no others
    install_advice: str = ""  # for when they cannot be installed
    gpu_pin_file: str = ""
    obstacle: Callable[[], str] = lambda: ""  # why it cannot be installed on this platform
    # How the names of the pins that it loads start. A pin that no framework claims affects all.
    loads: tuple[str, ...] = ()

    # Regular expressions for the start of a variable's name. A worker does not inherit the first
    # kind, except those of the second. These choose which code runs, and so make a series.
    dropped: str = "$"
    flags: str = "$"
    # For the whole names of those that it is known to read. Of any other, a digest is recorded.
    settings: str = "$^"
    # What a worker gets, given its number of threads and its cache folder.
    variables: Callable[[int, Path], Mapping[str, str]] = lambda threads, cache: {}
