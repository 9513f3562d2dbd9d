"""Starts a worker, holds it to a deadline, and leaves no process behind."""

import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from multiprocessing.connection import Pipe
from time import monotonic
from typing import cast

from ..errors import Blame, CellError, Status
from ..model import machine
from ..model.redaction import Redactor
from ..worker.requests import Answer, Reply, Request, Started, TearDown
from .contender import Launch
from .isolation import with_declared, worker_environment

# It reads until its pipe closes, which happens however the parent ends, and then kills the worker's
# group. It is outside that group, so that it stays awake while the group is paused.
WATCHDOG = ["/bin/sh", "-c", 'read _; kill -9 -"$0"']
# It is a member of the group, so that the group's id stays ours even once the worker is reaped.
PLACEHOLDER = ["/bin/sh", "-c", ":"]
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

    def __init__(self, launch: Launch) -> None:
        target, cache = launch.target, launch.cache
        cache.mkdir(parents=True, exist_ok=True)
        self._cell = launch.cell
        timeouts = [own.timeout for own in launch.cell.attributes.values()]
        self._deadline = max([launch.deadline, *timeouts])
        self._is_idle = False  # it has answered all that it was asked
        self.spent = 0.0  # only waiting for it counts, so it is not charged for others' turns
        self.peak_memory = 0
        self.output = b""  # the end of what it has printed
        inherited = os.environ | target.variables
        self._flags = with_declared(inherited, dict(launch.cell.env), target.overrides)
        self._redactor = Redactor(variables=[*self._flags.items(), *target.variables.items()])
        environment = worker_environment(
            launch.cell.backend.framework, len(launch.cores), cache, inherited
        )
        self._channel, its_end = Pipe()
        with its_end:
            self._process = subprocess.Popen(
                [target.python, "-P", "-s", "-c", LAUNCH, str(its_end.fileno()), *target.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[its_end.fileno()],
                bufsize=0,
                cwd=cache,
                env=environment | self._flags,
                process_group=0,
            )
        group = self._process.pid
        self._placeholder = subprocess.Popen(PLACEHOLDER, process_group=group)
        self._watchdog = subprocess.Popen(
            [*WATCHDOG, str(group)],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._closing = threading.Lock()
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def _read_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            while chunk := stream.read(KEPT_OUTPUT):
                self.output = (self.output + chunk)[-KEPT_OUTPUT:]

    def _signal(self, number: signal.Signals) -> None:
        """Signal the whole group, or a child that the workload started would run on in a pause."""
        with self._closing, suppress(ProcessLookupError, PermissionError):
            if self._placeholder.returncode is None:
                os.killpg(self._process.pid, number)

    def ask(self, request: Request[Answer]) -> Answer:
        asked, self._is_idle = monotonic(), False
        left, limit = self._deadline - self.spent, f"deadline of {self._deadline:g} s"
        timeout = self._cell.attributes_of(getattr(request, "phase", "")).timeout
        if 0 < timeout <= left:
            left, limit = timeout, f"timeout of {timeout:g} s"
        try:
            self._signal(signal.SIGCONT)
            self._channel.send(request)
            reply = self._receive(asked + left, limit)
            self._is_idle = True
        except (EOFError, ConnectionError):
            raise self._crash() from None
        finally:
            self._signal(signal.SIGSTOP)
            self.spent += monotonic() - asked
        self.peak_memory = max(self.peak_memory, reply.peak_memory)
        if reply.error:
            status, reason, blame = reply.error
            raise CellError(status, self._redactor.without_secrets(reason), blame)
        if isinstance(reply.answer, Started):
            reply.answer.environment["flags"] = self._redactor.settings(self._flags)
        return cast(Answer, reply.answer)

    def _receive(self, deadline: float, limit: str) -> Reply:
        while not self._channel.poll(min(0.5, deadline - monotonic())):
            if monotonic() >= deadline:
                raise CellError(Status.TIMEOUT, f"it passed its {limit}")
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
        output = self._redactor.without_secrets(self.output.decode(errors="replace"))
        lines = [line.strip() for line in output.splitlines()]
        # After a fatal signal, faulthandler lists the innermost frame first.
        frames = [line for line in lines if line.startswith("File ")] if code < 0 else []
        # XLA says why it gives up, in a line of its log.
        fatal = [found[1] for line in lines if (found := re.match(r"F\d{4} .*?\] (.*)", line))]
        clue = (fatal[:1] or frames[:1] or list(filter(None, lines))[-1:] or [""])[0][:300]
        # Reasons are published, and this machine's folders add nothing.
        clue = re.sub(r'File ".*/(site-packages|\.asv/targets/[^/]+)/', 'File "', clue)
        if clue:
            cause += f": {clue}"
        return CellError(Status.CRASHED, f"its process {cause}", blame)

    def close(self) -> None:
        if self._cell.owner and self._is_idle:
            # Where its result matters, it has been asked for already.
            with suppress(CellError):
                self.ask(TearDown())
            self._is_idle = False
        self._signal(signal.SIGKILL)
        # After an interruption, the thread that was waiting for it closes it too.
        with self._closing:
            if self._placeholder.returncode is None:
                self._process.wait()
                self._watchdog.communicate()
                self._placeholder.wait()
                self._channel.close()
