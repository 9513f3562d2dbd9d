"""Spreads the work on a long history over the cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from multiprocessing import resource_tracker
from typing import TypeVar

from ..model.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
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
    # Unlike the standard library's, it neither forks nor runs the caller's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(len(usable_cores()), initializer=_end_with, initargs=[os.getpid()])
    # The pool would start it later, and that would undo the mask below.
    resource_tracker.ensure_running()
    try:
        # The processes inherit this thread's mask. Ctrl-C reaches them too, and is ours to answer.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            # Not `map`, which cancels its futures at an interruption, to the pool's loud surprise.
            futures = [pool.submit(_each, function, part) for part in _batches(list(items), batch)]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        while futures:
            yield from futures.pop(0).result()
    finally:
        pool.shutdown(kill_workers=True)


def _batches(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _each(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return list(map(function, items))
