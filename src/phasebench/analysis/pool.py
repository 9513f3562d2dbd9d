"""Spreads the work on a long history over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

from ..host import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], in_parallel: bool
) -> Iterator[Result]:
    if not in_parallel:
        yield from map(function, items)
        return
    # Not forked, because a spinner's thread may hold a lock.
    with ProcessPoolExecutor(len(usable_cores()), get_context("spawn")) as pool:
        yield from pool.map(function, items, chunksize=16)
