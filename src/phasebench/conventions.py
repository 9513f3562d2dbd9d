"""Reads what a benchmark class says in asv's own terms, and refuses what cannot be honoured."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from types import MethodType
from typing import Any

from .backends.catalogue import FRAMEWORKS
from .errors import UserError
from .methods import Phases
from .model import phases
from .model.attributes import HOOKS, Attributes, arguments_for, takes_result
from .model.phases import Phase, Sampling
from .model.settings import LONGEST_DEADLINE

LARGEST_COUNT = 10**9
REFUSED = {
    "timer": "only the worker's own clock is proved to stop after the work has ended",
    "setup_cache": "each worker has to make its own inputs, which `time_setup` times",
    "warmup_time": "a warm-up would fill the caches that `time_compile` has to find empty",
    "sample_time": "cells take turns of one length. Set `number` or `repeat` instead",
    "min_run_count": "the profile sets the fewest calls. Set `number` or `repeat` instead",
}
# These would measure asv's process, in which the workload never runs.
REFUSED_KINDS = ("mem_", "timeraw_")


def _is_ours(name: str, member: Any) -> bool:
    return inspect.unwrap(member) is getattr(Phases, name, None)


def _refuse_what_breaks_a_proof(definition: type) -> None:
    owner = definition.__name__
    for name, reason in REFUSED.items():
        if getattr(definition, name, None) is not None:
            raise UserError(f"{owner} cannot have asv's `{name}`: {reason}. Remove or rename it.")
    # `params` alone may be a workload's own, such as a model's, unless it would replace ours.
    replaces_ours = hasattr(definition, "declaration") and "params" in vars(definition)
    is_declared = "declaration" in vars(definition)
    if not is_declared and ("param_names" in vars(definition) or replaces_ours):
        raise UserError(
            f"{owner} cannot have asv's `params` or `param_names`: its parameters are the backend "
            "and its axes. Give those to the decorator, as in @benchmark(size=[10, 1000])."
        )
    for name in phases.BY_METHOD:
        if hasattr(definition, name) and not _is_ours(name, getattr(definition, name)):
            raise UserError(
                f"{owner} defines `{name}` itself, so nothing would prove what it times. "
                "Remove it, or give it another name."
            )


def _require_signature(definition: type, name: str, param_names: Sequence[str]) -> None:
    member = inspect.getattr_static(definition, name)
    if not inspect.isfunction(member):
        return
    method = MethodType(member, definition)
    if name.startswith("track_") and takes_result(method):
        return
    try:
        arguments_for(method, param_names)
    except TypeError:
        raise UserError(
            f"`{name}` of {definition.__name__} is called as asv calls it, so it must take either "
            f"(self) or (self, {', '.join(param_names)}). Change that, or rename it."
        ) from None


def has_hooks(definition: type) -> bool:
    return any(callable(getattr(definition, name, None)) for name in HOOKS)


def own_phases(definition: type, param_names: Sequence[str]) -> Iterator[Phase]:
    """Yield a phase for each benchmark method that the user wrote."""
    _refuse_what_breaks_a_proof(definition)
    for name, member in inspect.getmembers(definition, inspect.isroutine):
        if name in phases.BY_METHOD or getattr(member, "skip_benchmark", False):
            continue
        if name.startswith(REFUSED_KINDS):
            raise UserError(
                f"`{name}` of {definition.__name__} would measure asv's own process, and the "
                "workload runs in another. Move it to a class without @benchmark."
            )
        if name in HOOKS or name.startswith(phases.OWN_KINDS):
            _require_signature(definition, name, param_names)
        if name.startswith(phases.OWN_KINDS):
            unit = getattr(member, "unit", getattr(definition, "unit", ""))
            yield phases.named(name, str(unit) if name.startswith("track_") else "")


def _amount(where: str, name: str, value: Any) -> Any:
    if name == "repeat" and isinstance(value, tuple | list) and len(value) == 3:
        _, value, _ = value
    kinds, largest = (
        ((int, float), LONGEST_DEADLINE) if name == "timeout" else ((int,), LARGEST_COUNT)
    )
    if type(value) not in kinds or not 0 <= value <= largest:
        kind = "a number of seconds" if name == "timeout" else "a whole number"
        raise UserError(
            f"`{name}` of {where} is {value!r}. As asv's attribute it must be {kind}, from 0 to "
            f"{largest:,}. Change that, or rename it."
        )
    return value


def _skipped(definition: type, method: Any) -> tuple[tuple[Any, ...], ...]:
    """What is skipped on the class, or on a method that every phase needs, is skipped in all."""
    shared = [getattr(definition, name, None) for name in (*HOOKS, "inputs", *FRAMEWORKS)]
    lists = [getattr(each, "skip_params", ()) for each in (method, definition, *shared)]
    listed = (params for each in lists for params in each)
    return tuple(tuple(each) if isinstance(each, tuple | list) else (each,) for each in listed)


def attributes_of(definition: type, phase: Phase | None, axes: Collection[str]) -> Attributes:
    """Return the class's attributes, with those of the phase's method in their place."""
    method = getattr(definition, phase.method, None) if phase else None
    where = definition.__name__
    found: dict[str, Any] = {}
    for name in ("repeat", "number", "rounds", "timeout"):
        # An axis, a method or a property of such a name is the workload's own affair.
        value = getattr(method, name, None if name in axes else getattr(definition, name, None))
        if not (value is None or callable(value) or isinstance(value, property)):
            found[name] = _amount(where, name, value)
    if phase and phase.sampling is not Sampling.TURNS:
        if getattr(method, "number", 1) > 1:
            raise UserError(
                f"`number` cannot be set on {phase.method} of {where}: only its first call is "
                "what it claims to measure. Remove it, or set `repeat`."
            )
        found.pop("number", None)
    pretty_name = getattr(method, "pretty_name", "")
    title = getattr(definition, "pretty_name", "")
    if title and not pretty_name:
        pretty_name = f"{title}: {phase.name.replace('_', ' ')}" if phase else title
    return Attributes(
        **found,
        pretty_name=str(pretty_name),
        skip_params=_skipped(definition, method),
        skipped=bool(getattr(definition, "skip_benchmark", False)),
    )


def expected_seconds(definition: type) -> dict[str, float]:
    given = getattr(definition, "expected_seconds", {})
    if not isinstance(given, dict) or not all(
        type(each) in (int, float) for each in given.values()
    ):
        raise UserError(
            f"`expected_seconds` of {definition.__name__} must give seconds by framework, as in "
            '{"jax": 30}.'
        )
    return given
