"""What a workload is: seeded inputs, a float64 reference, and a program per framework."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from .errors import Unsupported
from .methods import Phases
from .model.trees import Array, Tree, is_numeric, leaves, map_leaves, named_leaves

__all__ = [
    "Array",
    "Distance",
    "Inputs",
    "Mode",
    "Program",
    "Trace",
    "Tree",
    "Unsupported",
    "Workload",
    "leaves",
    "map_leaves",
]


# An error of this many roundings, at the scale of a whole result, is no array's fault.
ROUNDING = 4


class Inputs(NamedTuple):
    """A call is `program(*args, *batch)`, taking the batches in turn.

    With a state it is `state, output = program(state, *args, *batch)`. Arrays are placed on the
    backend's device, and any other value is passed as it is.
    """

    args: tuple[Tree, ...] = ()
    state: Tree = None
    batches: Sequence[tuple[Tree, ...]] = ()


class Trace(NamedTuple):
    """What the first calls gave, as NumPy arrays: each output, and the state after the last."""

    outputs: list[Tree]
    state: Tree = None


class Distance(NamedTuple):
    """How far one aspect of a result is from the reference. Past `limit` the result is wrong."""

    name: str
    value: float
    limit: float

    @classmethod
    def between(cls, name: str, actual: Tree, expected: Tree, limit: float) -> "Distance":
        """The largest difference, relative to the largest expected element."""
        got, wanted = _numbers(actual), _numbers(expected)
        if [leaf.shape for leaf in got] != [leaf.shape for leaf in wanted]:
            return cls(f"shape of {name}", np.inf, limit)
        gap = np.max([0, *(_largest_gap(a, b) for a, b in zip(got, wanted, strict=True))])
        return cls(name, float(gap / (_scale(wanted) or 1)), limit)


def _numbers(tree: Tree) -> list[Array]:
    found = [np.asarray(leaf) for leaf in leaves(tree) if is_numeric(leaf)]
    # Booleans cannot be subtracted, and integers would wrap around.
    return [leaf if leaf.dtype.kind in "fc" else leaf.astype(np.float64) for leaf in found]


def _largest_gap(a: Array, b: Array) -> float:
    # Equal infinities agree, and so does NaN in the same place, with which solvers pad a result.
    differ = (a != b) & ~(np.isnan(a) & np.isnan(b))
    return float(np.abs(a[differ] - b[differ]).max(initial=0))


def _scale(tree: Tree) -> float:
    sizes = [np.abs(leaf[np.isfinite(leaf)]).max(initial=0) for leaf in _numbers(tree)]
    return float(max(sizes, default=0))


def _is_exact(leaf: Array) -> bool:
    """Whether it holds integers or booleans, as a random key does too."""
    return np.asarray(leaf).dtype.kind in "biu"


def _own_distance(
    name: str, actual: Array, expected: Array, limit: float, whole: float
) -> Distance:
    """Hold one array against its own scale. `whole` is that of the result's other numbers."""
    found = Distance.between(name, actual, expected, limit)
    if not (is_numeric(actual) and is_numeric(expected) and np.isfinite(found.value)):
        return found
    got, wanted = np.asarray(actual), np.asarray(expected)
    if _is_exact(got) and _is_exact(wanted):
        # At least 1, since a float cannot tell large integers apart.
        gap = max(1, found.value * (_scale(wanted) or 1)) if (got != wanted).any() else 0
        return Distance(name, gap, 0)
    # An array that should be nearly zero is all rounding, from numbers as large as the others.
    kind = np.float64 if got.dtype in (np.float64, np.complex128) else np.float32
    floor = min(ROUNDING * float(np.finfo(kind).eps) / (limit or np.inf), 0.1) * whole
    scale = _scale(wanted)
    return found._replace(value=found.value * (scale or 1) / (max(scale, floor) or 1))


class Mode(Protocol):
    """What a program may ask of the backend that will run it."""

    def compile(
        self,
        function: Callable[..., Tree],
        *,
        static: Sequence[int | str] = (),
        donate: Sequence[int | str] = (),
    ) -> Any:
        """The function, compiled if this mode compiles, and unchanged if it is eager.

        `static` and `donate` list arguments by name or position.
        """

    def to_device(self, tree: Tree) -> Tree: ...


@dataclass(frozen=True)
class Program:
    call: Callable[..., Tree]
    # Each call sends its inputs to the device and brings the result back.
    round_trip: bool = False
    # It takes NumPy arrays, compiles nothing, and sends its result to the device.
    on_host: bool = False
    # Makes the first input with the framework's own random generator.
    generate: Callable[[], Tree] | None = None
    # For a framework that lacks a dtype. Both work on NumPy arrays.
    encode: Callable[[Inputs], Inputs] = lambda inputs: inputs
    decode: Callable[[Tree], Tree] = lambda output: output


class Workload(Phases, ABC):
    """A task at one size and variant. Each axis is an attribute.

    A method named `numpy`, `scipy`, `jax` or `nabla` takes a `Mode` and returns the function to
    time. It imports the framework itself, so that no process loads more than one. It may wrap that
    function in a `Program`, to say more about it.
    """

    # Change it when the inputs or the reference change: that starts a new series.
    version: ClassVar[str] = "1"
    # The error allowed in each array, relative to its largest element. Integers must be equal.
    tolerance: ClassVar[float] = 1e-5
    # How many calls every phase validates, and how many `track_error` does.
    checked_calls: ClassVar[int] = 1
    thorough_calls: ClassVar[int] = 1
    # The untimed and the timed calls of `time_whole_run`.
    whole_run_calls: ClassVar[tuple[int, int]] = (0, 0)

    def __init__(self, **axes: Any) -> None:
        vars(self).update(axes)

    @abstractmethod
    def inputs(self) -> Inputs:
        """New arrays, with the same values every time."""

    def reference(self, *arguments: Any, **unused: Any) -> Tree:
        """One call in NumPy. Floating-point inputs arrive widened to float64.

        Without it, backends are checked against each other, and head against base.
        """
        raise Unsupported("this workload has no reference")

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        """Every check of the result. `track_error` reports the first."""
        got, wanted = (
            [
                *(leaf for output in trace.outputs for leaf in named_leaves(output, "result")),
                *named_leaves(trace.state, "state"),
            ]
            for trace in (actual, expected)
        )
        if len(got) != len(wanted):
            yield Distance("the number of arrays", abs(len(got) - len(wanted)), 0)
            return
        floats = [leaf for _, leaf in wanted if is_numeric(leaf) and not _is_exact(leaf)]
        whole = min(_scale(floats), 1)
        found = [
            _own_distance(name, a, b, self.tolerance, whole)
            for (name, a), (_, b) in zip(got, wanted, strict=True)
        ]
        yield max(found, key=lambda each: (not each.value <= each.limit, np.nan_to_num(each.value)))

    def memory(self, framework: str) -> int:
        """Roughly how many bytes the cell, its compiling and its validation need."""
        return 0

    def grown(self) -> "Workload":
        """The same task with a slightly longer input, for `time_new_length`."""
        raise Unsupported("this workload has no length to change")

    def summarise(self, state: Tree) -> dict[str, Any]:
        """What to keep, as JSON values, about the state after a whole run."""
        return {}
