"""A contender that follows a script, on a clock of its own, in place of a worker process."""

import math
import random
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from phasebench.engine.group import Engine
from phasebench.engine.pairs import SIDES, Sides
from phasebench.engine.schedule import judge
from phasebench.errors import CellError, Unsupported
from phasebench.model import phases
from phasebench.model.cell import Cell
from phasebench.model.settings import Settings
from phasebench.model.target import Target
from phasebench.worker.requests import (
    Compile,
    Examine,
    Examined,
    Identify,
    IdentifyCall,
    Sample,
    Slice,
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
    call: str = ""  # that of its arguments, if no Python runs in a call
    turn_noise: float = 0.01  # the standard deviation of a sample's logarithm
    process_noise: float = 0.002  # that of a whole process
    lost: float = 0  # the share of each sample that other work takes
    error: CellError | None = None  # what validating raises


class ScriptedProcess:
    peak_memory = 2**20

    def __init__(self, stage, script, seed):
        self._stage, self._script = stage, script
        self._random = random.Random(seed)
        self._bias = self._random.gauss(0, script.process_noise)
        self._calls = 0
        self.spent = 0.0
        self.requests = []
        self.closed = False

    def _pass(self, seconds):
        self.spent += seconds
        with self._stage.lock:
            self._stage.now += seconds

    def _sample(self, name, number=1):
        value = getattr(self._script, name)
        if value is None:
            raise Unsupported(f"its script has no {name}")
        if phases.BY_NAME[name].unit == "seconds":
            value *= math.exp(self._random.gauss(self._bias, self._script.turn_noise))
            if name == "steady":
                pauses = (self._calls + number) // 50 - self._calls // 50
                value += pauses * self._script.pause / number
                self._calls += number
            self._pass(value * number)
        return Sample(value, waited=self._script.lost, others=self._script.lost, calls=number)

    def ask(self, request):
        assert not self.closed
        self.requests.append(request)
        match request:
            case Start():
                self._pass(START_SECONDS)
                return Started({"versions": {}}, "")
            case Compile():
                return self._script.compile and self._sample("compile")
            case Validate():
                if self._script.error:
                    raise self._script.error
                return Validated([], is_own_witness=False, changed=self._script.result_change)
            case Identify():
                return "the inputs"
            case Examine():
                return Examined(self._script.program, {})
            case IdentifyCall():
                return self._script.call
            case Slice():
                return self._sample(request.take.phase)
            case Take():
                return self._sample(request.phase, request.number)
        return None

    def confine(self, cores):
        pass

    def close(self):
        self.closed = True


def scripted_cell(name):
    return Cell(name, "", "1", "jax-jit", (), "")


def scripted_target(name):
    return Target(Path(name))


@dataclass
class Stage:
    scripts: dict  # by the names of a target and of a cell
    seed: int = 0
    now: float = 0
    launches: Counter = field(default_factory=Counter)
    processes: list = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def _launch(self, launch):
        key = launch.target.python.name, launch.cell.benchmark
        self.launches[key] += 1
        seed = f"{self.seed} {key} {self.launches[key]}"
        self.processes.append(ScriptedProcess(self, self.scripts[key], seed))
        return self.processes[-1]

    @property
    def engine(self):
        return Engine(Settings.read(threads=1), self._launch, lambda: self.now)

    def judge(self, cells, thresholds, error_rate, budget, targets=SIDES, **more):
        """Return the verdicts by cell and phase."""
        named = dict(zip(SIDES, map(scripted_target, targets), strict=True))
        sides = Sides(named, self.engine, Path("/nonexistent"))
        thresholds = dict.fromkeys(cells, thresholds)
        paired = judge(sides, cells, thresholds, error_rate, budget, lambda *_: None, **more)
        return {
            (each.cell, phases.BY_NAME[verdict.phase]): verdict
            for each in paired
            for verdict in each.verdicts()
        }
