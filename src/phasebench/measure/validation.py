"""Holds what a program returned against the float64 reference."""

from itertools import cycle, islice

import numpy as np

from ..errors import CellError, ProofFailed, Status
from ..workload import Array, Distance, Trace, Tree, Workload, leaves, map_leaves


def _is_inexact(array: Array) -> bool:
    return bool(np.issubdtype(array.dtype, np.inexact))


def _widen(array: Array) -> Array:
    return array.astype(np.result_type(array.dtype, np.float64)) if _is_inexact(array) else array


def prove_finite(tree: Tree) -> None:
    if not all(np.isfinite(leaf).all() for leaf in leaves(tree)):
        raise CellError(Status.WRONG, "the timed calls gave a value that is not finite")


class Reference:
    """Computes nothing until it is asked, so that peak memory can be read first."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._expected: Trace | None = None
        self._precisions: set[str] = set()

    def expected(self, calls: int) -> Trace:
        if self._expected is None or len(self._expected.outputs) != calls:
            inputs = self._workload.inputs()
            self._precisions = {
                np.finfo(leaf.dtype).dtype.name for leaf in leaves(inputs) if _is_inexact(leaf)
            }
            args, state, batches = map_leaves(_widen, inputs)
            outputs = []
            for batch in islice(cycle(batches or [()]), calls):
                if state is None:
                    output = self._workload.reference(*args, *batch)
                else:
                    state, output = self._workload.reference(state, *args, *batch)
                outputs.append(output)
            self._expected = Trace(outputs, state)
        return self._expected

    def check(self, actual: Trace) -> list[Distance]:
        expected = self.expected(len(actual.outputs))
        for leaf in filter(_is_inexact, leaves(actual)):
            if self._precisions and np.finfo(leaf.dtype).dtype.name not in self._precisions:
                asked = " or ".join(sorted(self._precisions))
                raise ProofFailed(f"an output is {leaf.dtype}, but the inputs ask for {asked}")
        distances = []
        for distance in self._workload.distances(actual, expected):
            # Written so that NaN fails.
            if not distance.value <= distance.limit:
                raise CellError(
                    Status.WRONG,
                    f"{distance.name} is off by {distance.value:.3g}; "
                    f"the limit is {distance.limit:.3g}",
                )
            distances.append(distance)
        return distances
