"""Says why a function was compiled again, from the calls that compiled it."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

from ..model.redaction import without_secrets
from ..model.shown import ADDRESS
from ..model.trees import is_array, named_leaves

# So many are kept, of a function's leaves and of the values that each has had.
MOST_LEAVES, MOST_VALUES = 2000, 1000
LONGEST_VALUE = 60


class Reason(NamedTuple):
    cause: str
    remedy: str


def is_control_flow(function: Any) -> bool:
    """Whether it is what JAX jits to run a loop or a branch on its own."""
    is_primitive = getattr(function, "__module__", "") == "jax._src.dispatch"
    return is_primitive and function.__name__ in ("while", "scan", "cond", "custom_linear_solve")


class JittedCall(NamedTuple):
    function: Any
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    static: set[int | str]  # positions and names


def _arguments(call: JittedCall) -> Iterator[tuple[str, Any, bool]]:
    """Yield each with its name, and whether it is static."""
    try:
        parameters = inspect.signature(call.function).parameters.values()
    except (TypeError, ValueError):
        parameters = {}.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    for index, value in enumerate(call.args):
        name = names[index] if index < len(names) else f"args[{index}]"
        yield name, value, index in call.static
    for name, value in call.kwargs.items():
        yield name, value, name in call.static


def _aspects(call: JittedCall) -> Iterator[tuple[str, str, Any]]:
    """Yield all that JAX keeps a program by: a kind, an argument's name, and a value."""
    jax = sys.modules["jax"]
    for name, value, is_static in _arguments(call):
        if is_static:
            yield "static", name, (type(value), value)
            continue
        yield "structure", name, hash(jax.tree_util.tree_structure(value))
        for path, leaf in named_leaves(value, name):
            if is_array(leaf):
                yield "shape", path, tuple(leaf.shape)
                yield "dtype", path, str(leaf.dtype)
                yield "weak", path, bool(getattr(leaf, "weak_type", False))
                yield "sharding", path, hash(getattr(leaf, "sharding", None))
            elif isinstance(leaf, int | float | complex):
                yield "weak", path, True
                yield "dtype", path, str(jax.typeof(leaf).dtype)


def _counted(values: Mapping[Any, None]) -> str:
    return f"{'over ' if len(values) >= MOST_VALUES else ''}{len(values):,}"


def _of_shapes(name: str, shapes: Mapping[Any, None]) -> str:
    if len({len(shape) for shape in shapes}) == 1:
        varying = [lengths for lengths in zip(*shapes, strict=True) if len(set(lengths)) > 1]
        if len(varying) == 1:
            return f"{name} had {_counted(shapes)} lengths, from {min(*varying)} to {max(*varying)}"
    first, second = islice(shapes, 2)
    return f"{name} had {_counted(shapes)} shapes, such as {list(first)} and {list(second)}"


def _of_static(name: str, values: Mapping[Any, None]) -> Reason:
    first, second = (ADDRESS.sub("", without_secrets(repr(v))) for _, v in islice(values, 2))
    cause = f"the static {name} had {_counted(values)} values"
    if first == second:
        cause += ", which look alike but are not equal, as objects that are built anew"
        return Reason(cause, f"Build {name} once, outside the loop, and pass that same object.")
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    start = max(0, len(list(alike)) - LONGEST_VALUE // 2)
    shown = [
        f"{'…' * bool(start)}{each[start : start + LONGEST_VALUE]}" for each in (first, second)
    ]
    remedy = f"Pass {name} as an ordinary argument, or give it fewer values."
    return Reason(f"{cause}, such as {shown[0]} and {shown[1]}", remedy)


def _reason(kind: str, name: str, values: Mapping[Any, None]) -> Reason:
    first, second = islice(values, 2)
    match kind:
        case "shape":
            return Reason(_of_shapes(name, values), f"Pad {name} to one shape, or to a few.")
        case "static":
            return _of_static(name, values)
        case "dtype":
            cause = f"{name} was {first} and then {second}"
            return Reason(cause, f"Give {name} one dtype from the start.")
        case "weak":
            cause = f"{name} had a weak type in some calls, as a Python number has"
            return Reason(cause, f"Make {name} an array with an explicit dtype from the start.")
        case "structure":
            cause = f"{name} had {_counted(values)} structures"
            return Reason(cause, f"Keep the keys, lengths and static fields of {name} the same.")
    cause = f"{name} was placed in {_counted(values)} ways"
    return Reason(cause, f"Place {name} with jax.device_put before the first call.")


class Calls:
    """The calls of one function, from one line, that compiled it."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, str], dict[Any, None]] = defaultdict(dict)
        self._latest: Any = None
        self._functions = 0

    def add(self, call: JittedCall) -> None:
        self._functions += call.function != self._latest
        self._latest = call.function
        for kind, name, value in _aspects(call):
            if (kind, name) in self._values or len(self._values) < MOST_LEAVES:
                values = self._values[kind, name]
                if len(values) < MOST_VALUES:
                    values[value] = None

    def reason(self) -> Reason:
        varies = any(kind == "shape" and len(own) > 1 for (kind, _), own in self._values.items())
        if is_control_flow(self._latest) and not varies:
            cause = "outside jit, JAX compiles it for each new function that it is given"
            return Reason(cause, "Jit the function around it once, and pass it what changes.")
        if self._functions > 1 and not is_control_flow(self._latest):
            is_lambda = getattr(self._latest, "__name__", "") == "<lambda>"
            cause = f"it was a new {'lambda' if is_lambda else 'function'} on each call"
            return Reason(cause, "Define it and jit it once, outside the loop.")
        most = max(self._values, key=lambda key: len(self._values[key]), default=None)
        if most and len(self._values[most]) > 1:
            return _reason(*most, self._values[most])
        cause = "no argument was seen to change"
        return Reason(cause, "Set JAX_EXPLAIN_CACHE_MISSES=1 to see what did, and keep that fixed.")
