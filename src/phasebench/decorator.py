"""`@benchmark`, which turns a workload in a benchmark file into an asv class."""

import inspect
import math
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from . import conventions
from .asv.methods import asv_members
from .backends.catalogue import BACKENDS, FOR_ABSENT_GPUS, FRAMEWORKS
from .errors import UserError
from .methods import Phases
from .model import phases
from .model.cell import Value
from .model.declaration import Declaration
from .model.redaction import public_name
from .workload import Workload

# Under plain asv each costs a process per phase, measured or not.
MOST_CELLS = 1000
LONGEST_VALUE = 200
EXTRA_PHASES = {phase.name: phase for phase in phases.EXTRA}
OPTIONS = ("profile", "exclude", "extra_phases", "agree", "env", "workload")
# It marks a keyword as an axis, whatever its name.
AXIS = "axis:"
Class = TypeVar("Class", bound=type)
Decorator = TypeVar("Decorator", bound=Callable[..., Any])


def _excludes_nothing(**cell: object) -> None:
    return None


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


def _length(value: Value) -> int:
    # Python refuses to write out a very long integer.
    return round(value.bit_length() * math.log10(2)) if isinstance(value, int) else len(str(value))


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
        if (longest := max(map(_length, values))) > LONGEST_VALUE:
            raise UserError(
                f"{where} has a value of {longest:,} characters, and the limit is {LONGEST_VALUE}, "
                "since it is in every result's name. Use a short name, and look the value up."
            )
        if hidden := [each for each in map(str, values) if public_name(each) != each]:
            raise UserError(
                f"{where} holds a secret, as {public_name(hidden[0])!r}, and it would be in every "
                "result's name. Use another name, and look the value up."
            )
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
    backends: Sequence[str] | None = None,
    workload: str = "",
    profile: str | Callable[..., str] = "quick",
    exclude: Callable[..., str | None] = _excludes_nothing,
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
    # Whatever JAX compiles as one program, it can compile for a GPU.
    if workload and any(
        BACKENDS[each].lowers and BACKENDS[each].framework == "jax" for each in chosen
    ):
        added = [name for name in FOR_ABSENT_GPUS if name not in chosen]
        chosen, optional = [*chosen, *added], optional | set(added)
    smallest = profile if callable(profile) else lambda **cell: profile
    own_methods = list(conventions.own_phases(definition, ["backend", *axes]))
    if own_methods and not workload:
        raise UserError(
            f"{name} has no workload, so `{own_methods[0].name}` cannot be measured there."
        )
    if workload:
        measured = [*phases.COMMON, *measured, *own_methods]
    attributes = {
        phase.name: conventions.attributes_of(definition, phase, axes) for phase in measured
    }
    attributes[""] = conventions.attributes_of(definition, None, axes)
    is_needed = own_methods or conventions.has_hooks(definition)
    summary = inspect.cleandoc(definition.__doc__ or "").partition("\n")[0]
    if summary.startswith(f"{name}("):
        # `dataclass` gives a class without a docstring its signature for one.
        summary = ""
    package, *modules = definition.__module__.split(".")
    return Declaration(
        name=".".join([*modules, name]),
        folder=str(Path(inspect.getfile(sys.modules[package])).parent),
        workload=workload,
        version=version,
        declared_backends=chosen,
        axes={axis: list(values) for axis, values in axes.items()},
        declared_phases=measured,
        profile=smallest,
        exclude=exclude,
        env=dict(env),
        agree=list(agree),
        optional=optional,
        owner=f"{definition.__module__}:{name}" if is_needed else "",
        attributes=attributes,
        title=attributes[""].pretty_name or summary,
        expected_seconds=conventions.expected_seconds(definition),
    )


def _members(definition: type, axes: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Return what makes a benchmark of a class. It inherits any axis or option that it lacks."""
    inherited_axes, inherited_options = getattr(definition, "_declared_with", ({}, {}))
    axes, options = inherited_axes | axes, inherited_options | options
    declaration = _declare(definition, axes, **options)
    own: dict[str, Any] = {"declaration": declaration, "version": declaration.version}
    if not hasattr(definition, "params") or hasattr(definition, "param_names"):
        own |= {"params": declaration.params, "param_names": ["backend", *axes]}
    return own | {"_declared_with": (axes, options)} | asv_members(declaration, definition)


class Declared(Phases):
    """As in asv, a subclass of a benchmark is a benchmark too, with or without a decorator."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "declaration" not in vars(cls):
            for name, member in _members(cls, {}, {}).items():
                setattr(cls, name, member)


def _benchmark_class(definition: Any, axes: dict[str, Any], options: dict[str, Any]) -> type:
    if inspect.isfunction(definition) and isinstance(inspect.unwrap(definition), type):
        # asv's decorators, such as `skip_for_params`, wrap a class in a function.
        marked, definition = definition, inspect.unwrap(definition)
        for mark in vars(marked).keys() & {"skip_params", "skip_benchmark"}:
            setattr(definition, mark, getattr(marked, mark))
    members = _members(definition, axes, options)
    members |= {
        name: getattr(definition, name) for name in ("__module__", "__doc__", "__qualname__")
    }
    bases = (definition,) if issubclass(definition, Declared) else (definition, Declared)
    made: type = type(definition)(definition.__name__, bases, members)
    return made


def _is_axis(option: str, value: Any, axes: Collection[str]) -> bool:
    """An axis may have the name of an option, and is known by a value that no option could have."""
    if not isinstance(value, list | tuple | range):
        return False
    if option == "agree":
        return not any(str(each) in axes for each in value)
    if option == "extra_phases":
        return not all(isinstance(each, str) for each in value)
    return True


def _in_the_order_given(declared: Decorator) -> Decorator:
    """Give the body of `benchmark` its keywords as they were written.

    Their order is that of the axes, and so of every stored name. An ordinary call would lose the
    place of an axis that has the name of an option.
    """

    @wraps(declared)
    def sorted_out(*bare: object, **keywords: Any) -> Any:
        options = {
            name: value
            for name, value in keywords.items()
            if name == "backends" or (name in OPTIONS and not _is_axis(name, value, keywords))
        }
        axes = {AXIS + name: value for name, value in keywords.items() if name not in options}
        return declared(*bare, **options, **axes)

    return cast(Decorator, sorted_out)


@_in_the_order_given
def benchmark(
    *bare: object,
    backends: Sequence[str] | None = None,
    profile: str | Callable[..., str] | None = None,
    exclude: Callable[..., str | None] | None = None,
    extra_phases: Sequence[str] | None = None,
    agree: str | Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    workload: str | None = None,
    **axes: Sequence[Value],
) -> Callable[[Class], Class]:
    """Turn a `Workload` into a benchmark, with a cell for each backend and each value of each axis.

    Any other keyword is an axis: a list of values, one of which the workload sees as `self.NAME`.

        @benchmark(size=[10, 1000], backends=["numpy", "jax-jit"])
        class Softplus(Workload): ...

    - `backends`: by default, the usual ones of each framework that the workload has a method for.
    - `profile`: the smallest profile that runs the cells ("quick"), or a function that gives it.
    - `exclude`: a function that gives the reason why a cell does not exist, or None.
    - `extra_phases`: the names of phases to measure besides the usual ones.
    - `agree`: the axis, or a list of axes, whose variants must all give the same result.
    - `env`: environment variables that the workload needs.
    - `workload`: "module:Class", for a workload that each commit holds its own version of.

    A subclass of a decorated class inherits the axes and options that it is not given itself.
    Both functions are called with `backend` and the value of each axis, as keywords.
    """
    if bare:
        raise UserError("@benchmark needs its brackets, as in @benchmark(size=[10, 1000]).")
    values = {name.removeprefix(AXIS): each for name, each in axes.items()}

    options = {
        "backends": backends,
        "profile": profile,
        "exclude": exclude,
        "extra_phases": extra_phases,
        "agree": agree,
        "env": env,
        "workload": workload,
    }
    given = {name: value for name, value in options.items() if value is not None}

    def decorate(definition: Class) -> Class:
        return cast(Class, _benchmark_class(definition, values, given))

    return decorate
