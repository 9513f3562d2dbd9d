"""What a workload is: seeded inputs, a float64 reference, and a program per framework.

The suite of every past commit imports this module from the working tree, so it may only grow.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from .errors import Unsupported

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

Array = Any  # of any framework
Tree = Any  # arrays in tuples, lists and dicts


def leaves(tree: Tree) -> list[Array]:
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, tuple | list):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [] if tree is None else [tree]


def map_leaves(function: Callable[[Array], Array], tree: Tree) -> Tree:
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    if isinstance(tree, tuple | list):
        branches = [map_leaves(function, branch) for branch in tree]
        return type(tree)(*branches) if hasattr(tree, "_fields") else type(tree)(branches)
    return None if tree is None else function(tree)


class Inputs(NamedTuple):
    """A call is `program(*args, *batch)`, taking the batches in turn.

    With a state it is `state, output = program(state, *args, *batch)`.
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
        got, wanted = leaves(actual), leaves(expected)
        if [np.shape(leaf) for leaf in got] != [np.shape(leaf) for leaf in wanted]:
            return cls(f"shape of {name}", np.inf, limit)
        gap = np.max([np.abs(a - b).max() for a, b in zip(got, wanted, strict=True)])
        scale = max(np.abs(leaf).max() for leaf in wanted)
        return cls(name, float(gap / (scale or 1)), limit)


class Mode(Protocol):
    """What a program may ask of the backend that will run it."""

    def compile(self, function: Callable[..., Tree], *, donate_state: bool = False) -> Any:
        """The function, compiled if this mode compiles, and unchanged if it is eager."""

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
    """A task at one size and variant. Subclasses are dataclasses whose fields are the axes.

    A method named `numpy`, `scipy`, `jax` or `nabla` takes a `Mode` and returns that framework's
    `Program`. It imports the framework itself, so that no process loads more than one.
    """

    # Change it when the inputs or the reference change: that starts a new series.
    version: ClassVar[str]
    # How many calls every phase validates, and how many `track_error` does.
    checked_calls: ClassVar[int] = 1
    thorough_calls: ClassVar[int] = 1
    # The untimed and the timed calls of `time_whole_run`.
    whole_run_calls: ClassVar[tuple[int, int]] = (0, 0)

    @abstractmethod
    def inputs(self) -> Inputs:
        """New NumPy arrays, with the same values every time."""

    @abstractmethod
    def reference(self, *arguments: Any) -> Tree:
        """One call in NumPy. Floating-point inputs arrive widened to float64."""

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        """Every check of the result. `track_error` reports the first."""
        yield Distance.between("result", actual, expected, 1e-5)

    def equivalents(self) -> Iterator["Workload"]:
        """The same task with its sums in other orders, for when rounding can fork a long run.

        If `thorough_calls` calls miss a limit, `track_error` tries these, and one must pass.
        """
        return iter(())

    def memory(self, framework: str) -> int:
        """Roughly how many bytes the cell, its compiling and its validation need."""
        return 0

    def grown(self) -> "Workload":
        """The same task with a slightly longer input, for `time_new_length`."""
        raise Unsupported("this workload has no length to change")

    def summarise(self, state: Tree) -> dict[str, Any]:
        """What to keep, as JSON values, about the state after a whole run."""
        return {}
