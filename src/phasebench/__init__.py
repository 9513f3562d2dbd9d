"""Times setup, compilation and steady state separately for NumPy, JAX and nabla.

These names are the public interface. They load on first use, because the install script and the
timing of imports need this package without NumPy.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Backend",
    "Distance",
    "Inputs",
    "Mode",
    "Program",
    "ProofFailed",
    "Trace",
    "Unsupported",
    "Workload",
    "benchmark",
    "race",
    "timeit",
]

if TYPE_CHECKING:
    from .backends import Backend
    from .decorator import benchmark
    from .errors import ProofFailed
    from .inprocess import race, timeit
    from .workload import Distance, Inputs, Mode, Program, Trace, Unsupported, Workload
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if sys.platform == "win32":
            raise ImportError(import_module(".errors", __name__).ON_WINDOWS)
        homes = {"Backend": ".backends", "ProofFailed": ".errors", "benchmark": ".decorator"}
        module = (homes | dict.fromkeys(("race", "timeit"), ".inprocess")).get(name, ".workload")
        return getattr(import_module(module, __name__), name)
