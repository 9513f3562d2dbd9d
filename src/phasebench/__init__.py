"""Times setup, compilation and steady state separately for NumPy, JAX and nabla.

These names are the public interface. They load on first use, because the install script and the
timing of imports need this package without NumPy.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import compare as compare
    from .api import load as load
    from .api import run as run
    from .backends import Backend as Backend
    from .decorator import benchmark as benchmark
    from .errors import ProofFailed as ProofFailed
    from .errors import UserError as UserError
    from .inprocess import race as race
    from .inprocess import timeit as timeit
    from .inprocess.footprint import footprint as footprint
    from .methods import Phases as Phases
    from .script import explain as explain
    from .workload import Distance as Distance
    from .workload import Inputs as Inputs
    from .workload import Mode as Mode
    from .workload import Program as Program
    from .workload import Trace as Trace
    from .workload import Unsupported as Unsupported
    from .workload import Workload as Workload
else:
    _HOMES = {
        "api": ("compare", "load", "run"),
        "backends": ("Backend",),
        "decorator": ("benchmark",),
        "errors": ("ProofFailed", "UserError"),
        "inprocess": ("race", "timeit"),
        "inprocess.footprint": ("footprint",),
        "methods": ("Phases",),
        "script": ("explain",),
        "workload": ("Distance", "Inputs", "Mode", "Program", "Trace", "Unsupported", "Workload"),
    }
    # A benchmark file that imports `*` runs in workers, which have only NumPy and its framework.
    __all__ = [name for home, names in _HOMES.items() for name in names if home != "api"]

    def __dir__() -> list[str]:
        return [name for names in _HOMES.values() for name in names]

    def __getattr__(name: str) -> object:
        home = next((home for home, names in _HOMES.items() if name in names), None)
        if home is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import random

        if sys.platform == "win32":
            raise ImportError(import_module(".errors", __name__).ON_WINDOWS)
        # Importing rich draws a number, which would shift a stream that the caller has seeded.
        state = random.getstate()
        module = import_module(f".{home}", __name__)
        random.setstate(state)
        return getattr(module, name)
