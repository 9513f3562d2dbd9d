"""A contender that follows a script, on a clock of its own, in place of a worker process."""

import math
import random
import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from phasebench.analysis.questions import SIDES
from phasebench.engine.group import Engine
from phasebench.engine.observing import Observer
from phasebench.engine.pairs import Sides
from phasebench.engine.schedule import settle
from phasebench.errors import CellError, Unsupported
from phasebench.model import phases
from phasebench.model.cell import Cell
from phasebench.model.evidence import Evidence, Shares
from phasebench.model.settings import Settings
from phasebench.model.target import Target
from phasebench.worker.requests import (
    Apportion,
    Compile,
    Describe,
    Examine,
    Examined,
    Fingerprint,
    Identify,
    Recall,
    Sample,
    Slice,
    Sliced,
    Start,
    Started,
    Take,
    Validate,
    Validated,
)

START_SECONDS = 0.5


@dataclass(frozen=True)
class Script:
    """How a cell behaves on one target. A phase that is None is skipped."""

    steady: float = 1e-3
    setup: float = 1e-3
    compile: float | None = 0.1
    peak_memory: float = 2**28
    program_memory: float | None = 2**20
    compile_memory: float = 2**29
    warm_up: float = 0.01
    growth: float = 0
    pause: float = 0  # what every fiftieth steady call takes besides
    result_change: str = ""
    program: str = ""  # its identity, if that is known
    turn_noise: float = 0.01  # the standard deviation of a sample's logarithm
    process_noise: float = 0.002  # that of a whole process
    lost: float = 0  # the share of each sample that other work takes
    error: CellError | None = None  # what validating raises
    faults: int = 0  # of each call
    renewal: float = 0  # the untimed seconds for which each steady call is set up anew
    time_own: float = 1e-3  # a method that the user wrote
    # By the number of a process, counted from 1, what is otherwise in that one.
    exceptions: dict = field(default_factory=dict)
    fails_at: tuple[int, CellError] | None = None  # the number of a request, and what it raises


class ScriptedProcess:
    peak_memory = 2**20

    def __init__(self, stage, script, seed):
        self._stage, self._script = stage, script
        self._random = random.Random(seed)
        self._bias = self._random.gauss(0, script.process_noise)
        self.calls = 0
        self.spent = 0.0
        self._unfinished = None  # a sample that is being taken in slices, and its seconds to come
        self.requests = []
        self.closed = False

    def _pass(self, seconds):
        self.spent += seconds
        with self._stage.lock:
            self._stage.now += seconds

    def _sample(self, name, number=1):
        sample = self._draw(name, number)
        if phases.named(name).unit == "seconds":
            self._pass(sample.cost * sample.calls)
        return sample

    def _draw(self, name, number=1):
        value = getattr(self._script, name)
        if value is None:
            raise Unsupported(f"its script has no {name}")
        if phases.named(name).unit == "seconds":
            value *= math.exp(self._random.gauss(self._bias, self._script.turn_noise))
            if name == "steady":
                pauses = (self.calls + number) // 50 - self.calls // 50
                value += pauses * self._script.pause / number
                self.calls += number
        lost = self._script.lost
        faults = self._script.faults * number
        sample = Sample(value, {}, lost, lost, busiest=1, calls=number, faults=faults, ended=1)
        return replace(sample, untimed=self._script.renewal) if name == "steady" else sample

    def _slice(self, request):
        name = getattr(request.work, "phase", "compile")
        if self._unfinished is None:
            if getattr(self._script, name) is None:
                return Sliced(True, self.ask(request.work))
            sample = self._draw(name, getattr(request.work, "number", 1))
            self._unfinished = sample, sample.seconds
        sample, left = self._unfinished
        self._pass(min(left, request.seconds))
        if left > request.seconds:
            self._unfinished = sample, left - request.seconds
            return Sliced(False)
        self._unfinished = None
        return Sliced(True, sample)

    def ask(self, request):
        assert not self.closed
        self.requests.append(request)
        if self._script.fails_at and self._script.fails_at[0] == len(self.requests):
            self._stage.failures += 1
            raise self._script.fails_at[1]
        match request:
            case Start():
                self._pass(START_SECONDS)
                return Started({"versions": {}}, "")
            case Compile():
                return self._script.compile and self._sample("compile")
            case Validate():
                if self._script.error:
                    raise self._script.error
                return Validated([], is_first_to_run=False, changed=self._script.result_change)
            case Identify():
                return "the inputs"
            case Examine():
                return Examined(self._script.program, {})
            case Recall():
                return Fingerprint(set(), set(), set(), is_partial=False)
            case Describe():
                return Evidence()
            case Apportion():
                return Shares(self._sample(request.phase).value), {}
            case Slice():
                return self._slice(request)
            case Take():
                return self._sample(request.phase, request.lead_in + request.number)
        return None

    def confine(self, cores):
        pass

    def close(self):
        self.closed = True


def scripted_cell(name, backend="jax-jit"):
    return Cell(name, "", "1", backend, (), "")


def scripted_target(name):
    """Two of them differ in a way that cannot be watched."""
    return Target(Path("/nonexistent/bin", name))


@dataclass
class Stage:
    scripts: dict  # by the names of a target and of a cell
    seed: int = 0
    now: float = 0
    failures: int = 0  # those that `fails_at` has raised
    launches: Counter = field(default_factory=Counter)
    processes: list = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def _launch(self, launch):
        key = launch.target.python.name, launch.cell.benchmark
        self.launches[key] += 1
        seed = f"{self.seed} {key} {self.launches[key]}"
        script = self.scripts[key]
        script = replace(script, **script.exceptions.get(self.launches[key], {}))
        self.processes.append(ScriptedProcess(self, script, seed))
        return self.processes[-1]

    @property
    def engine(self):
        return Engine(Settings.read(threads=1), self._launch, lambda: self.now)

    def judge(self, cells, criteria, budget, targets=SIDES, shortcuts=True, **more):
        """Return the verdicts by cell and phase."""
        named = dict(zip(SIDES, map(scripted_target, targets), strict=True))
        observer = Observer(Sides(named, self.engine, Path("/nonexistent")), shortcuts, len(cells))
        settled = settle(observer, cells, criteria, budget, self.engine.clock, **more)
        return {
            (topic.cell, phases.named(verdict.phase)): verdict
            for topic, inquiry in settled.inquiries.items()
            for verdict in inquiry.verdicts()
        }
