"""Looks at, and copies, what a program is given and what it returns."""

import copy
from collections.abc import Awaitable, Iterator
from concurrent.futures import Future
from typing import Any
from zlib import crc32

import numpy as np

from ..errors import ProofFailed
from ..model.trees import (
    Array,
    Tree,
    held_arrays,
    is_array,
    is_numeric,
    is_shape,
    is_tensor,
    leaves,
    named_leaves,
    opened,
)


def prove_transparent(result: Tree) -> None:
    """Work that is put off, or not returned at all, would never be waited for."""
    found = list(named_leaves(opened(result), "result"))
    if not found:
        raise ProofFailed("the function returns nothing. Return what it computes")
    has_values = any(is_numeric(leaf) or isinstance(leaf, str | bytes) for _, leaf in found)
    for name, leaf in found:
        if isinstance(leaf, Iterator | Awaitable | Future) or not has_values:
            raise ProofFailed(
                f"{name} is of type {type(leaf).__name__}, which holds no array that could be "
                "waited for. Return the arrays in a tuple or a dict"
            )


def needs_64_bits(array: Array) -> bool:
    if not hasattr(array, "dtype"):
        return False
    if str(array.dtype) in ("int64", "uint64") and not is_shape(array):
        return bool((np.asarray(array).astype(f"{array.dtype.kind}4") != array).any())
    return str(array.dtype) in ("float64", "complex128")


def _stamp(leaf: Any) -> int:
    """Return a number that changes if the leaf is written to."""
    if isinstance(leaf, np.ndarray):
        return crc32(np.ascontiguousarray(leaf).data) if leaf.dtype.kind in "biufc" else 0
    # PyTorch counts the writes to a tensor.
    return int(getattr(leaf, "_version", 0)) if is_array(leaf) else 0


def contents(tree: Tree) -> list[tuple[Any, int]]:
    return [(leaf, _stamp(leaf)) for leaf in leaves(tree)]


def hidden_contents(tree: Tree) -> list[tuple[Any, int]]:
    return contents([held_arrays(leaf) for leaf in leaves(tree) if not is_array(leaf)])


def same_form(old: Any, new: Any) -> bool:
    return is_array(old) and is_array(new) and tuple(old.shape) == tuple(new.shape)


def duplicate(array: Array) -> Array:
    """Return a copy with the same strides, since a compact one would be faster to work on."""
    if is_tensor(array):
        return array.detach().clone().requires_grad_(array.requires_grad)
    if not isinstance(array, np.ndarray):
        return copy.copy(array)
    if array.flags.forc or array.dtype.hasobject or not array.size:
        return copy.copy(array)
    spans = [
        stride * (length - 1) for stride, length in zip(array.strides, array.shape, strict=True)
    ]
    start = -sum(span for span in spans if span < 0)
    room = np.empty(sum(map(abs, spans)) + array.itemsize, np.uint8)
    made: Array = np.ndarray(array.shape, array.dtype, room, start, array.strides)
    made[...] = array
    return made
