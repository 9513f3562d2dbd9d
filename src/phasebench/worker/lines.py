"""Charges time or memory to the lines of the user's own Python.

A line is charged for the libraries that it calls, and not for the user's other functions.
"""

import resource
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from time import perf_counter, thread_time
from types import CodeType, FrameType
from typing import Any

from ..model import machine
from ..model.evidence import OUTSIDE, Line, Part

Place = tuple[CodeType, int] | None


class LineMeter:
    """Adds up what each line moves a reading by."""

    def __init__(self, name_of: Callable[[str], str | None], read: Callable[[], float]) -> None:
        self._name_of, self._read = name_of, read
        self._totals: dict[Place, float] = defaultdict(float)
        self._visits: Counter[Place] = Counter()
        self._stack: list[Place] = [None]
        self._last = 0.0

    def start(self) -> None:
        self._last = self._read()
        sys.settrace(self.on_call)

    def stop(self) -> None:
        if sys.gettrace() == self.on_call:
            sys.settrace(None)
            self._totals[None] += self._read() - self._last

    def over(self, run: Callable[[], object], cost_of_a_visit: float = 0) -> dict[Part, float]:
        self.start()
        try:
            run()
        finally:
            self.stop()
        return self.parts(cost_of_a_visit)

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._name_of(frame.f_code.co_filename):
            self._stack.append(self._stack[-1])
            return self._on_line(frame, event, argument)
        return None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        now, place = self._read(), self._stack[-1]
        self._totals[place] += now - self._last
        self._visits[place] += 1
        if event == "return":
            self._stack.pop()
        else:
            self._stack[-1] = frame.f_code, frame.f_lineno or frame.f_code.co_firstlineno
        self._last = self._read()
        return self._on_line

    def parts(self, cost_of_a_visit: float = 0) -> dict[Part, float]:
        found: dict[Part, float] = defaultdict(float)
        for place, total in self._totals.items():
            part = OUTSIDE
            if place and (file := self._name_of(place[0].co_filename)):
                name = place[0].co_qualname.replace(".<locals>", "")
                part = Part("the import" if name == "<module>" else name, Line(file, place[1]))
            found[part] += max(0, total - cost_of_a_visit * self._visits[place])
        return {part: total for part, total in found.items() if total}


@cache
def _seconds_of_a_visit(clock: Callable[[], float]) -> float:
    """What being watched adds to a line. It would make a tight loop look far slower than it is."""
    visits = 2000

    def idle() -> None:
        for _ in repeat(None, visits // 2):
            pass

    return min(sum(LineMeter(str, clock).over(idle).values()) for _ in range(5)) / visits


class _OtherThreads:
    """Charges the lines that other threads run. Only a thread itself can start being traced."""

    def __init__(self) -> None:
        self.name_of: Callable[[str], str | None] | None = None  # while they are watched
        self.meters: dict[int, LineMeter] = {}

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if not (self.name_of and self.name_of(frame.f_code.co_filename)):
            return None
        meter = self.meters.setdefault(threading.get_ident(), LineMeter(self.name_of, thread_time))
        return meter.on_call(frame, event, argument)


_other_threads = _OtherThreads()


def watch_new_threads() -> None:
    threading.settrace(_other_threads.on_call)


def _with_other_threads(
    name_of: Callable[[str], str | None], run: Callable[[], object], clock: Callable[[], float]
) -> list[dict[Part, float]]:
    """Return the seconds of this thread's lines, and then of each other's that ran any."""
    _other_threads.name_of, _other_threads.meters = name_of, {}
    try:
        own = LineMeter(name_of, clock).over(run, _seconds_of_a_visit(clock))
    finally:
        _other_threads.name_of = None
    others = (
        each.parts(_seconds_of_a_visit(thread_time)) for each in _other_threads.meters.values()
    )
    return [own, *({part: s for part, s in each.items() if part.line} for each in others)]


def time_by_line(
    name_of: Callable[[str], str | None], run: Callable[[], object]
) -> dict[Part, float]:
    """As shares of the whole."""
    threads = _with_other_threads(name_of, run, perf_counter)
    if len(threads) > 1:
        # The line that waits for the others would be charged for their work as well.
        threads = _with_other_threads(name_of, run, thread_time)
    whole, shares = sum(sum(each.values()) for each in threads), defaultdict[Part, float](float)
    for seconds in threads:
        for part, own in seconds.items():
            shares[part] += own / whole
    return dict(shares)


def peak_memory_reader() -> Callable[[], float]:
    """The peak is slow to read, and can only rise with a page fault."""
    faults, peak, risen = -1, 0, 0

    def read() -> float:
        nonlocal faults, peak, risen
        if (now := resource.getrusage(resource.RUSAGE_SELF).ru_minflt) != faults:
            # The peak starts again after compiling, and that fall is no line's doing.
            latest = machine.peak_memory()
            faults, risen, peak = now, risen + max(0, latest - peak), latest
        return risen

    return read


@contextmanager
def unwatched() -> Iterator[None]:
    """Charge no line for what runs here, which is outside the clock."""
    watching = sys.gettrace()
    meter = getattr(watching, "__self__", None)
    if not isinstance(meter, LineMeter):
        yield
        return
    meter.stop()
    try:
        yield
    finally:
        meter.start()
