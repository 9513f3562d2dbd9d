"""Digests that tell whether two workers have the same task or program."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from ..model.source import digest_of
from ..model.trees import Tree, is_array, is_shape, leaves, opened
from .requests import Examined
from .samples import Sampler

# Of each array, this many elements are read.
ELEMENTS = 1024
# Threads may round the same inputs otherwise, which moves their summary by less than this.
LAST_BITS = 1e-7

# These variables only say where a side is.
PLACES = re.compile("HOME$|PATH$|ASV_")


def _form(leaf: Any) -> object:
    if is_array(leaf) or is_shape(leaf):
        return tuple(getattr(leaf, "shape", ())), str(getattr(leaf, "dtype", ""))
    if isinstance(leaf, Number):
        return f"{leaf:.6g}" if isinstance(leaf, float) else str(leaf)
    # A text may be a path, which differs from machine to machine.
    return leaf if isinstance(leaf, str) and "/" not in leaf else ""


def _values(inputs: Tree) -> float:
    """A framework's own arrays are left out, since its random numbers change with its release."""
    total = 0.0
    for leaf in leaves(inputs):
        if isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "biufc" and leaf.size:
            some = np.asarray(leaf).flat[:: max(1, leaf.size // ELEMENTS)]
            sizes = np.log1p(np.abs(np.nan_to_num(some.astype(np.complex128))))
            total += float(sizes @ (2 + np.cos(np.arange(len(sizes))))) / len(sizes)
    return total


def inputs_digest(workload: Any, variables: Mapping[str, str]) -> str:
    """The last bits of a number do not move it."""

    def summary() -> tuple[list[object], float]:
        inputs = opened(workload.inputs())
        return [_form(leaf) for leaf in leaves(inputs)], _values(inputs)

    (forms, values), (other_forms, other_values) = summary(), summary()
    # What differs from call to call, as unseeded numbers do, says nothing about the task.
    steady = [form for form, other in zip(forms, other_forms, strict=False) if form == other]
    is_seeded = math.isclose(values, other_values, rel_tol=LAST_BITS)
    return digest_of((steady, f"{values:.3g}" if is_seeded else "", sorted(variables.items())))


def _exactly(array: Any) -> object:
    return array.shape, str(array.dtype), sha256(array.tobytes()).hexdigest()


def examine(sampler: Sampler, cache: Path) -> Examined | None:
    optimised, buffers, bound = sampler.programs.optimised, sampler.programs.buffers, sampler.bound
    if optimised is None or buffers is None:
        return None
    counts, identity = {}, ""
    # Not every release of a framework can be looked into.
    with suppress(Exception):
        traced = bound.runtime.traced(bound.program.call, bound.next_arguments())
        counts["traced_operations"] = traced.operations
        if programs := sampler.inspector.identity(cache):
            variables = sorted(each for each in os.environ.items() if not PLACES.match(each[0]))
            identity = digest_of((programs, list(map(_exactly, traced.constants)), variables))
    return Examined(identity, counts | sampler.programs.counts())
