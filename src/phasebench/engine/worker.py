"""Starts a worker, holds it to a deadline, and leaves no process behind."""

import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe
from time import monotonic
from typing import Any, cast

import psutil

from ..errors import Blame, CellError, Status
from ..model import machine
from ..model.children import watchdog
from ..model.redaction import Redactor
from ..model.threads import threads_of
from ..worker.requests import (
    Answer,
    Reply,
    Request,
    Sample,
    Slice,
    Sliced,
    Start,
    Started,
    StayAwake,
    Take,
    TearDown,
)
from .contender import Launch
from .dealing import dealt
from .isolation import with_declared, worker_environment
from .spawning import Forked, Parent, Parents, start_afresh

# It is a member of the group, so that the group's id stays ours even once the worker is reaped.
PLACEHOLDER = ["/bin/sh", "-c", ":"]
KEPT_OUTPUT = 2**16


class Worker:
    """It runs only while it answers a request, so its threads cannot disturb another's turn."""

    def __init__(self, launch: Launch, parents: Parents | None = None) -> None:
        target, cache = launch.target, launch.cache
        cache.mkdir(parents=True, exist_ok=True)
        self._launch, self._cell, self._parents = launch, launch.cell, parents
        timeouts = [own.timeout for own in launch.cell.attributes.values()]
        self._deadline = max([launch.deadline, *timeouts])
        self.spent = 0.0  # only waiting for it counts, so it is not charged for others' turns
        self.peak_memory = 0
        inherited = os.environ | target.variables
        self._flags = with_declared(inherited, dict(launch.cell.env), target.overrides)
        self._redactor = Redactor(variables=[*self._flags.items(), *target.variables.items()])
        framework, threads = launch.cell.backend.framework, len(launch.cores)
        self._variables = worker_environment(framework, threads, cache, inherited) | self._flags
        self._closing, self._is_closed = threading.RLock(), False
        self._open(parents.take(launch, self._variables) if parents else None)

    def _open(self, parent: Parent | None) -> None:
        self.is_idle = False  # it has answered all that it was asked
        self._spinning: list[int] = []  # its threads that were running when it was last stopped
        self._stopped = 0.0  # when that was
        self._used = 0.0  # the seconds for which it has run on its latest request
        self._pauses: list[tuple[float, float]] = []  # when it was stopped in the middle of one
        self.output = b""  # the end of what it has printed
        self._channel, its_end = Pipe()
        printed, output = os.pipe()
        self._process: subprocess.Popen[bytes] | Forked
        with its_end, os.fdopen(output, "wb"):
            if parent:
                self._placeholder = subprocess.Popen(PLACEHOLDER, process_group=0)
                self._group = self._placeholder.pid
                status, its_status = Pipe(duplex=False)
                with its_status:
                    ends = [its_end.fileno(), output, its_status.fileno()]
                    parent.fork(self._launch, self._group, ends)
                self._process = Forked(status)
            else:
                self._process = start_afresh(
                    self._launch, self._variables, its_end.fileno(), output
                )
                self._group = self._process.pid
                self._placeholder = subprocess.Popen(PLACEHOLDER, process_group=self._group)
        self._watchdog = watchdog(-self._group)
        self._reader = threading.Thread(target=self._read_output, args=[printed], daemon=True)
        self._reader.start()

    def _read_output(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb", buffering=0) as stream:
            while chunk := stream.read(KEPT_OUTPUT):
                self.output = (self.output + chunk)[-KEPT_OUTPUT:]

    def _signal(self, number: signal.Signals) -> None:
        """Signal the whole group, or a child that the workload started would run on in a pause."""
        with self._closing, suppress(ProcessLookupError, PermissionError):
            if self._placeholder.returncode is None:
                os.killpg(self._group, number)

    def ask(self, request: Request[Answer]) -> Answer:
        if isinstance(request, Start):
            return cast(Answer, self._start(request))
        if isinstance(request, Slice):
            answer = self._run(request.work, request.turn, request.seconds)
            return cast(Answer, Sliced(self.is_idle, answer))
        return cast(Answer, self._run(request, request.turn if isinstance(request, Take) else None))

    def _start_again(self, request: Start) -> Started:
        with self._closing:
            if self._is_closed:
                raise CellError(Status.CRASHED, "it was stopped")
            self._end()
            self._open(None)
        self.peak_memory = 0
        return cast(Started, self._run(request))

    def _start(self, request: Start) -> Started:
        """A fork is kept only if it has come to the state that a new interpreter would."""
        started: Started | None = None
        is_forked = isinstance(self._process, Forked)
        try:
            started = self._run(request)
        except CellError as error:
            if not is_forked or error.status in (Status.TIMEOUT, Status.SKIPPED):
                raise
        if started is None or (is_forked and started.configures):
            assert self._parents
            self._parents.unsafe.add((self._cell.workload, self._cell.backend.framework))
            started = self._start_again(request)
        if started.wrote_bytecode:
            started = self._start_again(request)
        started.environment["flags"] = self._redactor.settings(self._flags)
        return started

    def _without_pauses(self, sample: Sample) -> Sample:
        """Its own clock ran on while it was paused."""

        def running(seconds: float) -> float:
            """Return for how long it ran in the sample's last seconds."""
            began, ended = sample.ended - seconds, sample.ended
            overlaps = (min(end, ended) - max(start, began) for start, end in self._pauses)
            return seconds - sum(max(0, overlap) for overlap in overlaps)

        seconds = running(sample.seconds)
        compiler = sample.compiler and running(sample.compiler * sample.seconds) / seconds
        busiest = sample.busiest * (sample.seconds + sample.untimed * sample.calls) / self._used
        return replace(sample, value=seconds / sample.calls, compiler=compiler, busiest=busiest)

    def _wake(self, turn: int | None, is_new: bool) -> None:
        # A paused call goes on at once, and would size a new pool of threads by its pin.
        if turn is None or not is_new:
            self._signal(signal.SIGCONT)
            return
        self._channel.send(StayAwake())
        with dealt(self._living_id, self._spinning, turn):
            self._signal(signal.SIGCONT)

    @property
    def _living_id(self) -> int:
        """That of its process, or 0 once the number may be another's."""
        return self._process.pid if self._process.poll() is None else 0

    def _stop(self) -> None:
        self._spinning = [each.id for each in threads_of(self._living_id) if each.is_running]
        self._signal(signal.SIGSTOP)

    def _run(
        self, request: Request[Any], turn: int | None = None, slice_seconds: float | None = None
    ) -> Any:
        """Let it run until it answers. With a slice, it may be paused first, which gives None."""
        is_new, resumed = self.is_idle or not self._stopped, monotonic()
        if is_new:
            self._used = 0.0
        else:
            self._pauses.append((self._stopped, resumed))
        self.is_idle = False
        left, limit = self._deadline - self.spent, f"deadline of {self._deadline:g} s"
        timeout = self._cell.attributes_of(getattr(request, "phase", "")).timeout
        if timeout and timeout - self._used <= left:
            left, limit = timeout - self._used, f"timeout of {timeout:g} s"
        try:
            self._wake(turn, is_new)
            if is_new:
                self._channel.send(request)
            reply = self._receive(resumed + left, limit, slice_seconds)
        except (EOFError, ConnectionError):
            raise self._crash() from None
        finally:
            self._stop()
            self._stopped = monotonic()
            self._used += self._stopped - resumed
            self.spent += self._stopped - resumed
        if reply is None:
            return None
        self.is_idle = True
        self.peak_memory = max(self.peak_memory, reply.peak_memory)
        if reply.error:
            status, reason, blame = reply.error
            if reply.traceback and (folder := self._launch.target.tracebacks):
                text = self._redactor.without_secrets(f"{self._cell.label}\n{reply.traceback}")
                folder.mkdir(exist_ok=True)
                (folder / f"{self._cell.key}.txt").write_text(text, "utf-8", "replace")
            raise CellError(status, self._redactor.without_secrets(reason), blame)
        if self._pauses and isinstance(reply.answer, Sample) and reply.answer.ended:
            return self._without_pauses(reply.answer)
        return reply.answer

    def _processor_time(self) -> float:
        with suppress(psutil.Error):
            if self._process.poll() is None:
                return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))
        return 0

    def _receive(self, deadline: float, limit: str, slice_seconds: float | None) -> Reply | None:
        computed = self._processor_time() if slice_seconds else 0
        while not self._channel.poll(min(slice_seconds or 0.5, deadline - monotonic())):
            if monotonic() >= deadline:
                raise CellError(Status.TIMEOUT, f"it passed its {limit}")
            # A child that it forked may be holding the channel open.
            if self._process.poll() is not None:
                raise EOFError
            # One that waits is not paused, since its wait would go on and not be counted.
            if slice_seconds and self._processor_time() > computed:
                return None
        return cast(Reply, self._channel.recv())

    def confine(self, cores: list[int]) -> None:
        if self._living_id:
            machine.confine(cores, self._living_id)

    def _crash(self) -> CellError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        code, blame = self._process.returncode or 0, Blame.UNKNOWN
        cause = (
            f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        )
        if code == -signal.SIGKILL:
            cause, blame = f"{cause}, perhaps for lack of memory", Blame.ENVIRONMENT
        self._end()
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
        if self._cell.owner and self.is_idle:
            # Where its result matters, it has been asked for already.
            with suppress(CellError):
                self.ask(TearDown())
            self.is_idle = False
        self._is_closed = True
        self._end()

    def _end(self) -> None:
        self._signal(signal.SIGKILL)
        # After an interruption, the thread that was waiting for it closes it too.
        with self._closing:
            if self._placeholder.returncode is None:
                self._process.wait()
                self._watchdog.communicate()
                self._placeholder.wait()
                self._channel.close()
