"""The two ways to get a worker's process: a new interpreter, or a fork of a waiting parent."""

import pickle
import socket
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Self

from ..backends.catalogue import FRAMEWORKS
from ..backends.numpy import NUMPY
from ..model.children import watchdog
from ..model.target import Target
from .contender import Launch

LAUNCH = """
import site, sys
first = next((n for n, path in enumerate(sys.path) if path in site.getsitepackages()), 0)
sys.path[first:first] = sys.argv[2:]
for folder in sys.argv[2:]:
    site.addsitedir(folder)
from phasebench.{module} import main
main({argument})
"""
# Enough for three frameworks on two sides. One that has imported JAX holds about 130 MiB.
MOST_PARENTS = 6
# After so many pairs of one cell, a new parent brings other addresses and another hash seed.
MOST_PAIRS = 5


def command_in(target: Target, word: object, module: str, argument: str = "") -> list[str]:
    """Return what calls a module's `main` in the target. The word is its first argument."""
    code = LAUNCH.format(module=module, argument=argument)
    return [str(target.python), "-P", "-s", "-c", code, str(word), *map(str, target.path)]


def start_afresh(
    launch: Launch, variables: Mapping[str, str], channel: int, output: int
) -> subprocess.Popen[bytes]:
    """The process leads a group of its own."""
    return subprocess.Popen(
        command_in(launch.target, channel, "worker.serve"),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=[channel],
        cwd=launch.cache,
        env=variables,
        process_group=0,
    )


class Forked:
    """What a worker needs of `Popen`, for a process that a parent forks."""

    def __init__(self, status: Connection) -> None:
        self._status = status  # it gives the process's id, and later its exit code
        self.pid = 0
        self.returncode: int | None = None

    def _read(self) -> None:
        try:
            number = self._status.recv()
        except (EOFError, OSError):
            self.returncode = 1
        else:
            self.pid, self.returncode = (self.pid, number) if self.pid else (number, None)

    def poll(self) -> int | None:
        while self.returncode is None and self._status.poll():
            self._read()
        return self.returncode

    def wait(self, timeout: float | None = None) -> None:
        """One that is not forked yet is not waited for. It ends when it finds its group gone."""
        if self.poll() is None and self.pid and self._status.poll(timeout):
            self._read()


@dataclass(eq=False)
class Parent:
    kind: object  # all that it was started with
    process: subprocess.Popen[bytes]
    requests: socket.socket
    guard: subprocess.Popen[bytes]  # an import can hang, and then it would not see its socket close
    # By cell, the layout of each worker that it has forked.
    served: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def can_serve(self, launch: Launch) -> bool:
        """Its addresses and its hash seed may recur, but only where both sides have had them."""
        earlier = self.served[launch.cell.label]
        if launch.layout and launch.layout in earlier:
            return True
        return len(earlier) < MOST_PAIRS and all(count == 2 for count in earlier.values())

    def fork(self, launch: Launch, group: int, descriptors: Sequence[int]) -> None:
        message = pickle.dumps((group, str(launch.cache), list(map(str, launch.target.path[1:]))))
        # If it has died, the worker's channel closes, and the worker is started afresh.
        with suppress(OSError):
            socket.send_fds(self.requests, [message], descriptors)

    def close(self) -> None:
        self.requests.close()
        self.guard.communicate()
        self.process.wait()


class Parents:
    """A parent knows no commit's code, so the sides share one if they have the same packages."""

    def __init__(self) -> None:
        self._waiting: list[Parent] = []  # the most recently used last
        self.unsafe: set[tuple[str, str]] = set()  # workloads and frameworks
        self._first_layouts: dict[str, int] = {}  # by cell, that of its first pair

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for parent in self._waiting:
            parent.close()

    def _start(self, kind: object, launch: Launch, variables: Mapping[str, str]) -> Parent:
        ours, its_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with its_end:
            process = subprocess.Popen(
                command_in(
                    launch.target, its_end.fileno(), "worker.parent", repr(launch.cell.backend_name)
                ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[its_end.fileno()],
                cwd="/",
                env=variables,
                process_group=0,
            )
        return Parent(kind, process, ours, watchdog(process.pid))

    def take(self, launch: Launch, variables: Mapping[str, str]) -> Parent | None:
        """Return a parent for this worker, or None if it has to start afresh."""
        cell, backend = launch.cell, launch.cell.backend
        can_fork = sys.platform == "linux" and FRAMEWORKS[backend.framework].preloaded
        # The cell without a workload times the import itself.
        is_safe = cell.workload and (cell.workload, backend.framework) not in self.unsafe
        if cell.is_test or not (can_fork and is_safe and backend.device == "cpu"):
            return None
        # A fork's heap is not a new interpreter's, which has set Python code 8% apart in pair after
        # pair. So where a fork saves only the import of NumPy, it serves only the first pair.
        is_first = self._first_layouts.setdefault(cell.label, launch.layout) == launch.layout
        if not is_first and (cell.is_existing or backend.framework == NUMPY.name):
            return None
        # The first folder leads to phasebench. A worker adds the others once it is forked.
        target = replace(launch.target, path=launch.target.path[:1])
        imports = backend.framework, cell.is_existing
        kind = target.python, target.path, imports, {**variables, "HOME": ""}
        usable = (each for each in self._waiting if each.kind == kind and each.can_serve(launch))
        parent = next(usable, None) or self._start(kind, replace(launch, target=target), variables)
        parent.served[cell.label][launch.layout] += 1
        self._waiting = [*(each for each in self._waiting if each is not parent), parent]
        while len(self._waiting) > MOST_PARENTS:
            self._waiting.pop(0).close()
        return parent
