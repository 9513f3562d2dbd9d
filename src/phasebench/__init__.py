"""Times setup, compilation and steady state separately for NumPy, JAX and nabla.

These names are the public interface. They load on first use, because the install script and the
timing of imports need this package without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Backend",
    "Distance",
    "Inputs",
    "Mode",
    "Program",
    "Trace",
    "Unsupported",
    "Workload",
    "benchmark",
]

if TYPE_CHECKING:
    from .backends import Backend
    from .decorator import benchmark
    from .workload import Distance, Inputs, Mode, Program, Trace, Unsupported, Workload
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"Backend": ".backends", "benchmark": ".decorator"}.get(name, ".workload")
        return getattr(import_module(module, __name__), name)
