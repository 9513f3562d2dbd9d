"""Spreads the work on a long history over the cores."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import psutil

from ..model.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def _end_with(parent: int) -> None:
    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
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
    try:
        # The processes inherit this thread's mask. Ctrl-C reaches them too, and is ours to answer.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yielded = pool.map(function, list(items), chunksize=batch)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield from yielded
    finally:
        pool.shutdown(kill_workers=True)
