"""Spreads the work on a long history over the cores."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import active_children, get_context, parent_process
from typing import TypeVar

from ..model.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    # Writing to a parent that is gone would print a traceback first.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], in_parallel: bool, batch: int = 1
) -> Iterator[Result]:
    if not in_parallel:
        yield from map(function, items)
        return
    # Not forked, because a spinner's thread may hold a lock.
    pool = ProcessPoolExecutor(len(usable_cores()), get_context("spawn"), _end_with_parent)
    try:
        # The processes inherit this. Ctrl-C reaches them too, and is ours alone to answer.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            futures = [pool.submit(_each, function, part) for part in _batches(list(items), batch)]
        finally:
            signal.signal(signal.SIGINT, handler)
        while futures:
            yield from futures.pop(0).result()
    except BaseException:
        for process in active_children():
            process.kill()
        raise
    finally:
        pool.shutdown()


def _batches(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _each(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return list(map(function, items))
