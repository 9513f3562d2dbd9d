"""Starts a worker, holds it to a deadline, and leaves no process behind."""

import json
import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any, Self

from ..errors import CellError, Status
from .cell import Cell
from .isolation import worker_environment
from .settings import Settings

# Reads until its pipe closes, which happens however the parent ends, then kills its own group.
WATCHDOG = ["/bin/sh", "-c", "read _; kill -9 0"]
LAUNCH = "import sys; sys.path[:0] = sys.argv[1:]; import phasebench.measure.worker as w; w.main()"


class Worker:
    def __init__(
        self,
        python: str,
        cell: Cell,
        settings: Settings,
        cache: Path,
        cores: list[int],
        spent: float = 0,
        variables: Mapping[str, str] | None = None,
        witness: tuple[str, str] | None = None,
    ) -> None:
        """Returns while the worker starts. Its first reply describes its environment."""
        cache.mkdir(parents=True, exist_ok=True)
        self._allowed = settings.deadline
        self._remaining = settings.deadline - spent
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives until close()
        self._process = subprocess.Popen(
            [python, "-I", "-c", LAUNCH, *settings.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            cwd=cache,
            env={**worker_environment(len(cores), cache), **(variables or {})},
            process_group=0,
        )
        self._watchdog = subprocess.Popen(
            WATCHDOG, stdin=subprocess.PIPE, process_group=self._process.pid
        )
        self.send("start", asdict(cell), settings.profile.name, str(cache), cores, witness)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def send(self, name: str, *arguments: Any) -> None:
        assert self._process.stdin
        # If it has died, `receive` says how.
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")

    def _read_line(self, deadline: float) -> bytes:
        assert self._process.stdout
        line = b""
        while not line.endswith(b"\n"):
            if monotonic() >= deadline:
                raise CellError(Status.TIMEOUT, f"it passed its deadline of {self._allowed:g} s")
            if select.select([self._process.stdout], [], [], 0.5)[0]:
                if not (chunk := self._process.stdout.read(1 << 16)):
                    raise self._crash()
                line += chunk
            elif self._process.poll() is not None:
                # A child of the worker is holding the pipe open.
                raise self._crash()
        return line

    def receive(self) -> Any:
        # Only waiting counts, so that a worker is not charged for its partner's turns.
        deadline = monotonic() + self._remaining
        line = self._read_line(deadline)
        self._remaining = deadline - monotonic()
        reply = json.loads(line)
        if "status" in reply:
            raise CellError(Status(reply["status"]), reply["reason"])
        return reply["value"]

    def call(self, name: str, *arguments: Any) -> Any:
        self.send(name, *arguments)
        return self.receive()

    def _crash(self) -> CellError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        code = self._process.returncode or 0
        cause = f"exited with status {code}"
        if code < 0:
            cause = f"died of {signal.Signals(-code).name}"
            cause += ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
        self._log.seek(0)
        lines = [line.strip() for line in self._log.read().decode(errors="replace").splitlines()]
        # After a fatal signal, faulthandler lists the innermost frame first.
        frames = [line for line in lines if line.startswith("File ")] if code < 0 else []
        clue = (frames[:1] or list(filter(None, lines))[-1:] or [""])[0][:300]
        # Reasons are published, and this machine's folders add nothing.
        clue = re.sub(r'File ".*/site-packages/', 'File "', clue)
        return CellError(Status.CRASHED, f"its process {cause}" + (f": {clue}" if clue else ""))

    def close(self) -> None:
        # The watchdog is not reaped yet, so the group's id cannot have gone to a stranger.
        if self._watchdog.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in (self._process, self._watchdog):
            process.wait()
            for pipe in (process.stdin, process.stdout):
                if pipe:
                    pipe.close()
        self._log.close()
