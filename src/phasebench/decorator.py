"""`@benchmark`, which turns a workload in a benchmark file into an asv class."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .asv.methods import asv_class
from .backends.catalogue import BACKENDS, FRAMEWORKS
from .errors import UserError
from .model import phases
from .model.cell import Value
from .model.declaration import Declaration
from .workload import Workload

# Under plain asv each costs a process per phase, measured or not.
MOST_CELLS = 1000
EXTRA_PHASES = {phase.name: phase for phase in phases.EXTRA}


def _backends(definition: type, own: bool, asked: Sequence[str] | None) -> list[str]:
    name = definition.__name__
    usable = [b.name for b in BACKENDS.values() if hasattr(definition, b.framework) or not own]
    if not usable:
        raise UserError(f"{name} has no program. Give it a method out of: {', '.join(FRAMEWORKS)}.")
    if asked is None:
        return [backend for backend in usable if BACKENDS[backend].default]
    if isinstance(asked, str) or not asked or not set(asked) <= set(usable):
        raise UserError(f"backends={asked!r} on {name} must be a list out of: {', '.join(usable)}.")
    return list(dict.fromkeys(asked))


def _check_axes(definition: type, axes: Mapping[str, Sequence[Value]]) -> None:
    for axis, values in axes.items():
        where = f"The axis {axis} of {definition.__name__}"
        if (
            axis == "backend"
            or hasattr(Workload, axis)
            or (axis in FRAMEWORKS and hasattr(definition, axis))
        ):
            raise UserError(f"{where} has a name that phasebench uses. Rename it.")
        kinds = {type(v) for v in values} if isinstance(values, list | tuple | range) else set()
        if not kinds or not (kinds <= {int, float} or kinds in ({str}, {bool})):
            raise UserError(f"{where} must be a list of plain numbers, of strings or of booleans.")
        if len(set(values)) < len(values):
            raise UserError(f"{where} lists a value twice. Remove one.")
        if float in kinds and not all(math.isfinite(float(value)) for value in values):
            raise UserError(f"{where} holds a number that is not finite. Use a string for it.")


def _extra_phases(name: str, asked: Sequence[str]) -> list[phases.Phase]:
    if isinstance(asked, str) or not set(asked) <= EXTRA_PHASES.keys():
        raise UserError(
            f"extra_phases={asked!r} on {name} must be a list out of: {', '.join(EXTRA_PHASES)}."
        )
    return [phase for phase in phases.EXTRA if phase.name in asked]


def _declare(
    definition: type,
    axes: dict[str, Any],
    backends: Sequence[str] | None,
    workload: str = "",
    profile: str | Callable[..., str] = "quick",
    exclude: Callable[..., str | None] = lambda **cell: None,
    extra_phases: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    agree: str | Sequence[str] = (),
) -> Declaration:
    name, measured = definition.__name__, _extra_phases(definition.__name__, extra_phases)
    own = not workload and isinstance(definition, type) and issubclass(definition, Workload)
    if own:
        workload = f"{definition.__module__}:{name}"
        if getattr(definition, "__abstractmethods__", None):
            raise UserError(f"{name} has no method `inputs`. Add one that returns Inputs(...).")
    elif workload and not re.fullmatch(r"[\w.]+:\w+", str(workload)):
        raise UserError(f'workload={workload!r} on {name} must be written "module:Class".')
    elif not workload and measured != [phases.IMPORT]:
        raise UserError(f"{name} must be a class that derives from phasebench.Workload.")
    if workload and phases.IMPORT in measured:
        raise UserError(f"{name} has a workload, so `import` cannot be timed. Declare it apart.")
    if not isinstance(version := getattr(definition, "version", "1"), str):
        raise UserError(f'The version of {name} must be a string, such as "2".')
    if not isinstance(env := env or {}, Mapping) or not all(
        isinstance(key, str) and isinstance(value, str) and re.fullmatch(r"\w+", key)
        for key, value in env.items()
    ):
        raise UserError(f'env on {name} must map names to text, as in {{"JAX_ENABLE_X64": "1"}}.')
    _check_axes(definition, axes)
    agree = [agree] if isinstance(agree, str) else agree
    if not isinstance(agree, list | tuple | set) or not all(str(axis) in axes for axis in agree):
        raise UserError(f"agree on {name} must name axes, out of: {', '.join(axes) or 'none'}.")
    chosen = _backends(definition, own, backends)
    if (cells := len(chosen) * math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise UserError(f"{name} has {cells:,} cells, and the limit is {MOST_CELLS:,}.")
    optional = frozenset(b for b in chosen if FRAMEWORKS[BACKENDS[b].framework].opt_in)
    # A user who lists such a backend, or writes no other program, has asked for it.
    if (own and backends) or optional == set(chosen):
        optional = frozenset()
    smallest = profile if callable(profile) else lambda **cell: profile
    measured = [*phases.COMMON * bool(workload), *measured]
    return Declaration(
        definition,
        workload,
        version,
        chosen,
        axes,
        measured,
        smallest,
        exclude,
        env,
        agree,
        optional,
    )


def _is_option(keyword: str, value: Any, keywords: Mapping[str, Any]) -> bool:
    """Any name can be an axis, so an option is known by a value that no axis could have."""
    is_list = isinstance(value, list | tuple | range)
    if keyword == "agree":
        return not is_list or any(str(each) in keywords for each in value)
    if keyword == "extra_phases":
        return not is_list or all(isinstance(each, str) for each in value)
    return keyword in ("workload", "profile", "exclude", "env") and not is_list


def benchmark(
    *bare: object, backends: Sequence[str] | None = None, **keywords: Any
) -> Callable[[type], type]:
    """Each keyword is an axis: a list of values, one of which the workload sees as `self.NAME`.

    These are options instead:

    - `profile`: the smallest profile that runs the cells, or a function that gives it for each.
    - `exclude`: a function that gives the reason why a cell does not exist, or None.
    - `extra_phases`: the names of phases to measure besides the usual ones.
    - `agree`: the axis, or a list of axes, whose variants must all give the same result.
    - `env`: environment variables that the workload needs.
    - `workload`: "module:Class", for a workload that each commit holds its own version of.

    Both functions are called with `backend` and the value of each axis, as keywords.
    """
    if bare:
        raise UserError("@benchmark needs its brackets, as in @benchmark(size=[10, 1000]).")
    options = {name: value for name, value in keywords.items() if _is_option(name, value, keywords)}
    axes = {name: value for name, value in keywords.items() if name not in options}
    return lambda definition: asv_class(_declare(definition, axes, backends, **options))
