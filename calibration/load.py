"""Other work for the machine, in processes that end with their block."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Each ends by itself if its parent does. Loops that start together take their rests together.
LOOP = """
import os, sys, time
parent, work, rest = os.getppid(), float(sys.argv[1]), float(sys.argv[2])
while os.getppid() == parent:
    until = time.monotonic() + work
    while time.monotonic() < until:
        pass
    time.sleep(rest)
"""


@contextmanager
def busy_loops(count: int, work: float = 1, rest: float = 0) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            command = [sys.executable, "-c", LOOP, str(work), str(rest)]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield
