"""Holds what a program returned against the float64 reference, or else against a peer.

A *peer* is the first program to run the task: another backend, or the base of a comparison.
"""

import os
import pickle
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import CellError, Status, WrongResult
from ..model.machine import usable_cores
from ..model.trees import (
    arrays,
    is_array,
    is_numeric,
    leaves,
    map_arrays,
    map_leaves,
    named_leaves,
    opened,
)
from ..workload import Array, Distance, Trace, Tree, Workload

UNSEEDED = "its inputs are not seeded: `inputs` gives other values each time"


def _precision(array: Array) -> str | None:
    """The floating-point type of its parts. To NumPy, bfloat16 is not a number."""
    name = str(array.dtype) if is_numeric(array) and hasattr(array, "dtype") else ""
    if name.startswith("complex"):
        return str(np.finfo(array.dtype).dtype)
    return name if "float" in name else None


def _widen(array: Array) -> Array:
    if _precision(array) is None:
        return array
    return np.asarray(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def irregular(tree: Tree) -> set[tuple[str, str]]:
    """Which of its arrays hold NaN, and which hold an infinity."""
    return {
        (name, kind)
        for name, leaf in named_leaves(tree, "")
        for kind, test in (("NaN", np.isnan), ("an infinity", np.isinf))
        if is_array(leaf) and _precision(leaf) and test(leaf).any()
    }


def prove_finite(tree: Tree, allowed: Set[tuple[str, str]] = frozenset()) -> None:
    """`allowed` is what `irregular` found in calls that were validated."""
    if found := irregular(tree) - allowed:
        raise WrongResult(
            f"the timed calls gave {min(found)[1]}, in an array that had none in the first calls. "
            "If that is intended, raise checked_calls until they include it"
        )


@dataclass(frozen=True)
class Peer:
    stem: str  # of the files that the programs of one task share
    name: str  # what the others call this program
    binding: bool = True  # whether a result that differs from it is wrong, or only changed

    def first(self, own: Trace) -> tuple[str, Trace]:
        """The name of the first program to make as many calls, and its trace."""
        path = Path(f"{self.stem}-{len(own.outputs)}.peer")
        values = list(filter(is_numeric, leaves(own)))
        if not path.exists():
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps((self.name, values)))
            with suppress(FileExistsError):
                path.hardlink_to(draft)
            draft.unlink()
        name, flat = pickle.loads(path.read_bytes())
        if len(flat) != len(values):
            raise WrongResult(f"it gives {len(values)} arrays, and {name} gives {len(flat)}")
        theirs = iter(flat)
        return name, map_leaves(lambda leaf: next(theirs) if is_numeric(leaf) else leaf, own)


def _digest(array: Array) -> object:
    # A random key cannot go to NumPy, but it shows its numbers.
    return repr(array) if "key" in str(getattr(array, "dtype", "")) else np.asarray(array).tobytes()


def _is_seeded(workload: Workload) -> bool:
    first, second = (
        [_digest(leaf) for leaf in leaves(workload.inputs()) if is_numeric(leaf)] for _ in range(2)
    )
    return first == second


class Reference:
    """Computes nothing until it is asked, so that peak memory can be read first."""

    def __init__(self, workload: Workload, peer: Peer | None = None, variant: str = "") -> None:
        """`variant` names the workload, if it is another one that the program must agree with."""
        self._workload, self._variant = workload, variant
        self._peer = peer if type(workload).reference is Workload.reference else None
        self.is_exact = self._peer is None  # whether distances are from a real reference
        self._expected: Trace | None = None
        self.is_first_to_run = False
        self.changed = ""  # how its result differs from a peer that is not binding
        self.unseeded = False
        self._own: dict[int, Trace] = {}  # by the number of calls, what takes that peer's place

    def expected(self, calls: int) -> Trace:
        if self._expected is None or len(self._expected.outputs) != calls:
            args, state, batches = map_arrays(_widen, self._workload.inputs())
            outputs = []
            # Another worker validates meanwhile, and BLAS threads that share a core crawl.
            with threadpool_limits(max(1, len(usable_cores()) // 2), "blas"):
                for batch in islice(cycle(batches or [()]), calls):
                    if state is None:
                        output = self._workload.reference(*args, *batch)
                    else:
                        state, output = self._workload.reference(state, *args, *batch)
                    outputs.append(output)
            self._expected = opened(Trace(outputs, state))
        return self._expected

    def precision_note(self, actual: Trace) -> str:
        """Mixed precision can be intended, so the tolerance judges it. It can also be a slip."""
        asked, given = (
            set(filter(None, map(_precision, arrays(t)))) for t in (self._workload.inputs(), actual)
        )
        if not (asked and given - asked):
            return ""
        outputs, inputs = (" and ".join(sorted(kinds)) for kinds in (given - asked, asked))
        return f"it returns {outputs} for {inputs} inputs"

    def _hold(self, actual: Trace, expected: Trace, source: str) -> list[Distance]:
        distances = list(self._workload.distances(actual, expected))
        for distance in distances:
            # Written so that NaN fails.
            if not distance.value <= distance.limit:
                raise WrongResult(
                    f"{distance.name} is off by {distance.value:.3g}{source}; "
                    f"the limit is {distance.limit:.3g}",
                )
        return distances

    def _against_reference(self, actual: Trace) -> list[Distance]:
        source = f" from the reference for {self._variant}" if self._variant else ""
        try:
            return self._hold(actual, self.expected(len(actual.outputs)), source)
        except WrongResult:
            if _is_seeded(self._workload):
                raise
        raise CellError(Status.FAILED, f"{UNSEEDED}, so the reference got others. Seed them")

    def _against_peer(self, peer: Peer, actual: Trace) -> list[Distance]:
        calls = len(actual.outputs)
        if self.unseeded:
            return []
        try:
            if calls in self._own:
                return self._hold(actual, self._own[calls], " from what its own first call gave")
            name, expected = peer.first(actual)
            self.is_first_to_run = name == peer.name
            giver = "its own first call" if self.is_first_to_run else name
            return self._hold(actual, expected, f" from what {giver} gave")
        except WrongResult as error:
            if not _is_seeded(self._workload):
                self.unseeded = True
            elif peer.binding or calls in self._own:
                raise
            else:
                self.changed = error.reason
        finally:
            if not peer.binding:
                self._own.setdefault(calls, actual)
        return []

    def check(self, actual: Trace) -> list[Distance]:
        if self._peer:
            distances = self._against_peer(self._peer, actual)
        else:
            distances = self._against_reference(actual)
        floats = [leaf for leaf in arrays(actual.outputs) if _precision(leaf) and np.size(leaf)]
        if floats and all(np.isnan(leaf).all() for leaf in floats):
            raise WrongResult("every number in its result is NaN, which no check can tell apart")
        return distances
