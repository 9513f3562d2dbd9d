"""`@benchmark`, which turns a workload in a user's benchmark file into an asv class."""

import math
from collections.abc import Callable, Mapping, Sequence

from .backends import BACKENDS, FRAMEWORKS
from .errors import UserError
from .measure.benchmark import Benchmark
from .measure.cell import Value
from .workload import Workload

DEFAULT_BACKENDS = ("numpy", "scipy", "jax-eager", "jax-jit", "nabla-eager", "nabla-compile")
# Under plain asv each costs a process per phase, measured or not.
MOST_CELLS = 1000


def _backends(definition: type[Workload], asked: Sequence[str] | None) -> list[str]:
    name = definition.__name__
    usable = [b.name for b in BACKENDS.values() if hasattr(definition, b.framework)]
    if not usable:
        raise UserError(f"{name} has no program. Give it a method numpy, scipy, jax or nabla.")
    if asked is None:
        return [backend for backend in DEFAULT_BACKENDS if backend in usable]
    if isinstance(asked, str) or not asked or not set(asked) <= set(usable):
        raise UserError(f"backends={asked!r} on {name} must be a list out of: {', '.join(usable)}.")
    return list(dict.fromkeys(asked))


def _check_axes(definition: type[Workload], axes: Mapping[str, Sequence[Value]]) -> None:
    for axis, values in axes.items():
        where = f"The axis {axis} of {definition.__name__}"
        if axis == "backend" or hasattr(Workload, axis) or axis in FRAMEWORKS:
            raise UserError(f"{where} has a name that phasebench uses. Rename it.")
        kinds = {type(v) for v in values} if isinstance(values, list | tuple | range) else set()
        if not kinds or not (kinds <= {int, float} or kinds in ({str}, {bool})):
            raise UserError(f"{where} must be a list of plain numbers, of strings or of booleans.")
        if len(set(values)) < len(values):
            raise UserError(f"{where} lists a value twice. Remove one.")
        if float in kinds and not all(math.isfinite(float(value)) for value in values):
            raise UserError(f"{where} holds a number that is not finite. Use a string for it.")


def benchmark(
    *bare: object, backends: Sequence[str] | None = None, **axes: Sequence[Value]
) -> Callable[[type[Workload]], type[Benchmark]]:
    """Each keyword is an axis: a list of values, one of which the workload sees as `self.NAME`."""
    if bare:
        raise UserError("@benchmark needs its brackets, as in @benchmark(size=[10, 1000]).")

    def declare(definition: type[Workload]) -> type[Benchmark]:
        name = definition.__name__
        if not (isinstance(definition, type) and issubclass(definition, Workload)):
            raise UserError(f"{name} must be a class that derives from phasebench.Workload.")
        if definition.__abstractmethods__:
            raise UserError(f"{name} has no method `inputs`. Add one that returns Inputs(...).")
        if not isinstance(definition.version, str):
            raise UserError(f'The version of {name} must be a string, such as "2".')
        _check_axes(definition, axes)
        chosen = _backends(definition, backends)
        if (cells := len(chosen) * math.prod(map(len, axes.values()))) > MOST_CELLS:
            raise UserError(f"{name} has {cells:,} cells, and the limit is {MOST_CELLS:,}.")
        members = {
            "__module__": definition.__module__,
            "__doc__": definition.__doc__,
            "workload": f"{definition.__module__}:{name}",
            "definition": definition,
            "version": definition.version,
            "backends": chosen,
            "axes": axes,
        }
        return type(name, (Benchmark,), members)

    return declare
