"""What a workload is: seeded inputs, a float64 reference, and a program per framework."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from .errors import Unsupported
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


class Workload(ABC):
    """A task at one size and variant. Each axis is an attribute.

    A method named `numpy`, `scipy`, `jax` or `nabla` takes a `Mode` and returns the function to
    time. It imports the framework itself, so that no process loads more than one. It may wrap that
    function in a `Program`, to say more about it.
    """

    # Change it when the inputs or the reference change: that starts a new series.
    version: ClassVar[str] = "1"
    # The error allowed in each array, relative to its largest element.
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
        # An array of nearly zeros is mostly rounding, so it is held against the whole.
        floor = _scale(expected) / 100
        found = []
        for (name, a), (_, b) in zip(got, wanted, strict=True):
            own, scale = Distance.between(name, a, b, self.tolerance), _scale(b) or 1
            found.append(own._replace(value=own.value * scale / (max(_scale(b), floor) or 1)))
        yield max(found, key=lambda distance: np.nan_to_num(distance.value, nan=np.inf))

    def memory(self, framework: str) -> int:
        """Roughly how many bytes the cell, its compiling and its validation need."""
        return 0

    def grown(self) -> "Workload":
        """The same task with a slightly longer input, for `time_new_length`."""
        raise Unsupported("this workload has no length to change")

    def summarise(self, state: Tree) -> dict[str, Any]:
        """What to keep, as JSON values, about the state after a whole run."""
        return {}
