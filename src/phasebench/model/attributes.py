"""What asv's attributes say about how a method is sampled, and how such a method is called."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

HOOKS = ("setup", "teardown")


@dataclass(frozen=True)
class Attributes:
    """Zero, or an empty value, leaves the choice to the profile."""

    repeat: int = 0  # samples from each process
    number: int = 0  # calls in a sample
    rounds: int = 0  # processes
    timeout: float = 0  # the seconds that any one step may take
    pretty_name: str = ""
    skip_params: tuple[tuple[Any, ...], ...] = ()
    skipped: bool = False


def takes_result(method: Callable[..., Any]) -> bool:
    return list(inspect.signature(method).parameters) == ["result"]


def arguments_for(method: Callable[..., Any], params: Sequence[Any]) -> Sequence[Any]:
    """Return a cell's parameters, as asv would pass them, or none if the method takes none.

    It raises `TypeError` if the method takes neither.
    """
    signature = inspect.signature(method)
    if not signature.parameters:
        return ()
    signature.bind(*params)
    return params
