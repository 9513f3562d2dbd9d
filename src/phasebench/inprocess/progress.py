"""Tells the user that a slow timing is still going, and keeps it to its time limit."""

import math
import sys
import threading
from time import monotonic
from typing import Self

from ..model.units import duration

FIRST_REPORT, BETWEEN_REPORTS = 5.0, 10.0


class PastTheLimit(TimeoutError):
    pass


class Progress:
    def __init__(self, time_limit: float | None) -> None:
        if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit > 0):
            raise TypeError(f"time_limit is {time_limit!r}. Give a number of seconds above 0.")
        self.limit, self.doing = time_limit or math.inf, ""
        self._began, self._done = monotonic(), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._report, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()

    @property
    def left(self) -> float:
        return self.limit - (monotonic() - self._began)

    def _report(self) -> None:
        pause = FIRST_REPORT
        while not self._done.wait(pause):
            so_far = duration(monotonic() - self._began)
            print(f"phasebench: {so_far} so far, now {self.doing}", file=sys.stderr, flush=True)
            pause = BETWEEN_REPORTS
