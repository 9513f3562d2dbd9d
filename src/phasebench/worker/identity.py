"""A digest of a workload's inputs, which the last bits of a number do not move."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from ..model.source import digest_of
from ..model.trees import Tree, is_array, leaves, opened

# Of each array, this many elements are read.
ELEMENTS = 1024


def _form(leaf: Any) -> object:
    if is_array(leaf):
        return tuple(getattr(leaf, "shape", ())), str(getattr(leaf, "dtype", ""))
    if isinstance(leaf, Number):
        return f"{leaf:.6g}" if isinstance(leaf, float) else str(leaf)
    # A text may be a path, which differs from machine to machine.
    return leaf if isinstance(leaf, str) and "/" not in leaf else ""


def _values(inputs: Tree) -> str:
    """A framework's own arrays are left out, since its random numbers change with its release."""
    total = 0.0
    for leaf in leaves(inputs):
        if isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "biufc" and leaf.size:
            some = np.asarray(leaf).flat[:: max(1, leaf.size // ELEMENTS)]
            sizes = np.log1p(np.abs(np.nan_to_num(some.astype(np.complex128))))
            total += float(sizes @ (2 + np.cos(np.arange(len(sizes))))) / len(sizes)
    return f"{total:.3g}"


def inputs_digest(workload: Any, variables: Mapping[str, str]) -> str:
    def summary() -> tuple[list[object], str]:
        inputs = opened(workload.inputs())
        return [_form(leaf) for leaf in leaves(inputs)], _values(inputs)

    (forms, values), (other_forms, other_values) = summary(), summary()
    # What differs from call to call, as unseeded numbers do, says nothing about the task.
    steady = [form for form, other in zip(forms, other_forms, strict=False) if form == other]
    return digest_of((steady, values if values == other_values else "", sorted(variables.items())))
