"""Says, in the terms of the user's own function, why a warm call compiled again."""

from time import monotonic
from typing import Any

from ..model.trees import is_array, named_leaves
from .calls import BoundProgram
from .mode import parameter_names

FEWEST_CALLS, MOST_CALLS, PATIENCE_SECONDS = 4, 64, 10


def _describe(leaf: Any) -> str:
    if not is_array(leaf):
        return repr(leaf)[:60]
    weak = "weakly typed " if getattr(leaf, "weak_type", False) else ""
    return f"{weak}{leaf.dtype}[{', '.join(map(str, leaf.shape))}]"


def _signature(bound: BoundProgram) -> dict[str, Any]:
    names = dict(enumerate(parameter_names(bound.program.call)))
    return {
        path: (is_array(leaf), _describe(leaf))
        for index, argument in enumerate(bound.next_arguments())
        for path, leaf in named_leaves(argument, names.get(index, f"args[{index}]"))
    }


def _difference(old: dict[str, Any], new: dict[str, Any], recompiled: bool) -> str:
    if moved := sorted(old.keys() ^ new.keys()):
        return f"argument {moved[0]} {'appeared' if moved[0] in new else 'disappeared'}"
    for path, (was_array, before) in old.items():
        now_array, after = new[path]
        # A plain value matters only where it is static, which the recompile then shows.
        if before != after and ((was_array and now_array) or (recompiled and not now_array)):
            return f"argument {path} changed from {before} to {after}"
    return ""


def explain(bound: BoundProgram) -> str:
    """Runs the first calls again, and watches them."""
    runtime, began = bound.runtime, monotonic()
    bound.restart()
    calls = min(max(FEWEST_CALLS, len(bound.inputs.batches) + 1), MOST_CALLS)
    previous, cause, told, recompiles = _signature(bound), "", "", []
    bound.time_calls(1)
    for call in range(2, calls + 1):
        signature, before = _signature(bound), runtime.counts()
        with runtime.cache_misses() as misses:
            bound.time_calls(1)
        recompiles.append(any(runtime.counts().since(before)))
        if not cause and (difference := _difference(previous, signature, recompiles[-1])):
            cause = f"{difference} between calls {call - 1} and {call}"
        previous, told = signature, misses[-1] if misses else told
        if any(recompiles) and monotonic() - began > PATIENCE_SECONDS:
            break
    lead = "it recompiles on every call" if all(recompiles[-2:]) else "it recompiled"
    if cause or told:
        return f"{lead}, because {cause or told}"
    return (
        f"{lead}, though no argument changed shape or dtype. Look for a function that is compiled "
        "anew inside the call, or a static value that changes"
    )
