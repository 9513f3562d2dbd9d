"""Starts a worker, holds it to a deadline, and leaves no process behind."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path
from time import monotonic
from typing import cast

from ..errors import Blame, CellError, Status
from ..model import machine
from ..model.cell import Cell
from ..model.target import Target
from ..worker.requests import Answer, Reply, Request, Start, Started
from .isolation import with_declared, worker_environment

# Reads until its pipe closes, which happens however the parent ends, then kills its own group.
# The system hangs up on a group that is orphaned while one of its members is stopped.
WATCHDOG = ["/bin/sh", "-c", "trap '' HUP; read _; kill -9 0"]
LAUNCH = """
import site, sys
first = next((n for n, path in enumerate(sys.path) if path in site.getsitepackages()), 0)
sys.path[first:first] = sys.argv[2:]
for folder in sys.argv[2:]:
    site.addsitedir(folder)
from phasebench.worker.serve import main
main()
"""
KEPT_OUTPUT = 2**16


class Worker:
    """It runs only while it answers a request, so its threads cannot disturb another's turn."""

    def __init__(
        self,
        target: Target,
        cell: Cell,
        cache: Path,
        cores: list[int],
        deadline: float,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        target = target.of(cell.backend.framework)
        self.target, self.cell, self._cache, self._cores = target, cell, cache, cores
        self._deadline = deadline
        self.spent = 0.0  # only waiting for it counts, so it is not charged for others' turns
        self.peak_memory = 0
        self.output = b""  # the end of what it has printed
        inherited = os.environ | target.variables
        self._flags = with_declared(inherited, dict(cell.env), target.overrides)
        environment = worker_environment(len(cores), cache, inherited) | self._flags
        self._channel, its_end = Pipe()
        with its_end:
            self._process = subprocess.Popen(
                [target.python, "-I", "-c", LAUNCH, str(its_end.fileno()), *target.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[its_end.fileno()],
                bufsize=0,
                cwd=cache,
                env={**(variables or {}), **environment},
                process_group=0,
            )
        self._watchdog = subprocess.Popen(
            WATCHDOG, stdin=subprocess.PIPE, process_group=self._process.pid
        )
        self._closing = threading.Lock()
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def _read_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            while chunk := stream.read(KEPT_OUTPUT):
                self.output = (self.output + chunk)[-KEPT_OUTPUT:]

    def start(
        self, profile_file: Path | None = None, inspected: frozenset[str] = frozenset()
    ) -> Started:
        if self.target.gap:
            raise CellError(Status.FAILED, self.target.gap, Blame.ENVIRONMENT)
        place = self.cell, self._cache, self._cores, self.target.modules
        try:
            started = self.ask(Start(*place, profile_file, inspected))
        except CellError as error:
            # No program has run yet.
            error.blame = Blame.ENVIRONMENT if error.status is Status.CRASHED else error.blame
            raise
        started.environment["flags"] = self._flags
        return started

    def ask(self, request: Request[Answer]) -> Answer:
        asked = monotonic()
        try:
            self._process.send_signal(signal.SIGCONT)
            self._channel.send(request)
            reply = self._receive(asked + self._deadline - self.spent)
        except (EOFError, ConnectionError):
            raise self._crash() from None
        finally:
            self._process.send_signal(signal.SIGSTOP)
            self.spent += monotonic() - asked
        self.peak_memory = reply.peak_memory
        if reply.error:
            raise CellError(*reply.error)
        return cast(Answer, reply.answer)

    def _receive(self, deadline: float) -> Reply:
        while not self._channel.poll(min(0.5, deadline - monotonic())):
            if monotonic() >= deadline:
                raise CellError(Status.TIMEOUT, f"it passed its deadline of {self._deadline:g} s")
            # A child that it forked may be holding the channel open.
            if self._process.poll() is not None:
                raise EOFError
        return cast(Reply, self._channel.recv())

    def confine(self, cores: list[int]) -> None:
        if self._process.poll() is None:
            machine.confine(cores, self._process.pid)

    def _crash(self) -> CellError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        code, blame = self._process.returncode or 0, Blame.UNKNOWN
        cause = (
            f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        )
        if code == -signal.SIGKILL:
            cause, blame = f"{cause}, perhaps for lack of memory", Blame.ENVIRONMENT
        self.close()
        self._reader.join(1)
        lines = [line.strip() for line in self.output.decode(errors="replace").splitlines()]
        # After a fatal signal, faulthandler lists the innermost frame first.
        frames = [line for line in lines if line.startswith("File ")] if code < 0 else []
        # XLA says why it gives up, in a line of its log.
        fatal = [found[1] for line in lines if (found := re.match(r"F\d{4} .*?\] (.*)", line))]
        clue = (fatal[:1] or frames[:1] or list(filter(None, lines))[-1:] or [""])[0][:300]
        # Reasons are published, and this machine's folders add nothing.
        clue = re.sub(r'File ".*/(site-packages|\.asv/targets/[^/]+)/', 'File "', clue)
        return CellError(Status.CRASHED, f"its process {cause}" + f": {clue}" * bool(clue), blame)

    def close(self) -> None:
        # The watchdog is not reaped yet, so the group's id cannot have gone to a stranger.
        # After an interruption, the thread that was waiting for it closes it too.
        with self._closing:
            if self._watchdog.returncode is not None:
                return
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._watchdog.communicate()
            self._channel.close()
