"""Two fresh workers that hold one cell, one on each side of a comparison, and take turns."""

import math
import random
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..analysis.statistics import PROCESS_BOUND
from ..errors import CellError
from ..model.cell import Cell
from ..model.phases import Phase
from ..model.target import Target
from ..worker.requests import Answer, Request, Sample, Slice, Take
from .contender import Clock
from .group import Engine, Group, Step, one_by_one
from .life import Life
from .sampling import Samples, mean_time, share_of_others, shared_turns
from .turns import evened, take_turns

BASE, HEAD = SIDES = ("base", "head")
# How long a pair may go on past its pace, to settle a change that looks gross.
LONGEST_PAIR = 5.0
# In turns this short, the count of others' time is coarse. One busy loop takes a share of a half.
BUSY_SHARE = 0.35
# A compile that takes longer than the first is done in turns as long as the second.
LONG_COMPILE, SLICE_SECONDS = 0.5, 0.025


@dataclass(frozen=True)
class Timed:
    """What one pair's turns gave."""

    means: dict[str, float]  # by side, the total time over the number of calls
    turns: list[float]  # the log ratio of each
    disturbed: bool = False  # too few of them were left
    last: dict[str, Sample] = field(default_factory=dict)  # by side

    @property
    def log_ratio(self) -> float:
        return math.log(self.means[HEAD] / self.means[BASE])

    @classmethod
    def of(cls, samples: Mapping[str, Samples]) -> "Timed":
        """A turn is left out on both sides if the counters show that it was disturbed on either."""
        base, head = samples[BASE], samples[HEAD]
        kept = shared_turns([base, head])
        means = {side: mean_time([own.taken[n] for n in kept]) for side, own in samples.items()}
        ratios = [math.log(head.taken[n].value / base.taken[n].value) for n in kept]
        last = {side: own.taken[kept[-1]] for side, own in samples.items()}
        others = share_of_others([*base.taken.values(), *head.taken.values()])
        return cls(means, ratios, bool(base.reason or head.reason) and others > BUSY_SHARE, last)


class SideFailed(Exception):
    def __init__(self, errors: Mapping[str, CellError]) -> None:
        self.errors = dict(errors)


class WorkerPair:
    """Each of its steps raises `SideFailed` if either side fails."""

    def __init__(self, group: Group, lives: Mapping[str, Life], clock: Clock) -> None:
        self.group = group
        self.lives = dict(sorted(lives.items()))  # by side, the base first
        self._clock = clock

    def _require_none(self, errors: Mapping[Life, CellError]) -> None:
        if errors:
            lives = self.lives.items()
            raise SideFailed({side: errors[life] for side, life in lives if life in errors})

    def at_once(self, step: Step) -> None:
        self._require_none(self.group.at_once(step))

    def answers(self, request: Request[Answer]) -> dict[str, Answer]:
        """Ask both sides at once."""
        found: dict[Life, Answer] = {}
        self.at_once(lambda life: found.update({life: life.ask(request)}))
        return {side: found[life] for side, life in self.lives.items()}

    def base_then_head(self, step: Callable[[Life], Answer]) -> dict[str, Answer]:
        answers: dict[Life, Answer] = {}

        def keep(life: Life) -> None:
            answers[life] = step(life)

        self._require_none(one_by_one(keep, self.lives.values()))
        return {side: answers[life] for side, life in self.lives.items()}

    def in_any_order(self, step: Step) -> None:
        lives = random.Random().sample(list(self.lives.values()), len(self.lives))
        self._require_none(one_by_one(step, lives))

    def turns(
        self, requests: Mapping[str, Request[Answer]]
    ) -> Iterator[tuple[dict[str, Answer], float]]:
        """Yield each turn's answers by side, and the seconds so far, for as long as is asked."""
        by_life = {life: requests[side] for side, life in self.lives.items()}
        for turn in take_turns(lambda: by_life, self._clock):
            self._require_none(turn.errors)
            yield {side: turn.answers[life] for side, life in self.lives.items()}, turn.seconds

    def compile_first(self, cold: bool, timed: bool) -> None:
        def step(life: Life) -> None:
            life.compile_first(cold)

        # A compiler that tries kernels would choose among disturbed ones.
        is_alone = timed or any(life.cell.backend.tunes for life in self.lives.values())
        (self.in_any_order if is_alone else self.at_once)(step)

    def time_in_slices(self, phase: Phase) -> Timed:
        """Take one long sample on each side, by pausing one side while the other has a turn."""
        # The counters would take the other side's turns for a disturbance.
        request = Slice(Take(phase.name), SLICE_SECONDS)
        taken: dict[Life, Sample] = {}

        def due() -> dict[Life, Slice]:
            return {life: request for life in self.lives.values() if life not in taken}

        for turn in take_turns(due, self._clock):
            self._require_none(turn.errors)
            taken |= {life: sample for life, sample in turn.answers.items() if sample}
        samples = {side: Samples(1, keep_disturbed=False) for side in self.lives}
        for side, life in self.lives.items():
            samples[side].add(taken[life])
        return Timed.of(samples)

    def batch_sizes(self, phase: Phase) -> dict[str, int]:
        seconds = phase.by_turns.pace.turn
        if not seconds:
            return dict.fromkeys(self.lives, 1)
        sizes = self.base_then_head(lambda life: life.batch_for(phase, seconds).number)
        return evened(sizes)

    def time(self, phase: Phase, sizes: Mapping[str, int], settling: int) -> Timed:
        """Take turns at the phase's pace. `settling` turns would settle a gross change."""
        pace = phase.by_turns.pace
        requests = {side: Take(phase.name, size, watch=True) for side, size in sizes.items()}
        # Such suites are large and their calls slow, so a hundred in each pair would decide little.
        calls = 0 if self.lives[HEAD].cell.is_written else pace.calls
        samples = {side: Samples(0, keep_disturbed=False, fewest_calls=calls) for side in sizes}
        for count, (taken, seconds) in enumerate(self.turns(requests), 1):
            for side, sample in taken.items():
                samples[side].add(sample)
                samples[side].wanted = count
            lacks_calls = any(own.lacks_calls for own in samples.values())
            if count < pace.fewest or seconds < pace.seconds or lacks_calls:
                continue
            timed = Timed.of(samples)
            gross = abs(timed.log_ratio) > math.log(PROCESS_BOUND)
            if not gross or len(timed.turns) >= settling or seconds >= LONGEST_PAIR:
                break
        return timed


@dataclass(frozen=True)
class Sides:
    targets: Mapping[str, Target]
    engine: Engine
    folder: Path  # for their disk caches, which must start empty
    # The base's own version of each cell, in case the head's version does not run there.
    base_versions: Mapping[Cell, Cell] = field(default_factory=dict)
    uses_base_version: set[Cell] = field(default_factory=set)
    # The seconds in which each pair of a test started. The import is for many tests.
    collecting: list[float] = field(default_factory=list)

    def cell_on(self, side: str, cell: Cell) -> Cell:
        return self.base_versions[cell] if side == BASE and cell in self.uses_base_version else cell

    def own_clock(self) -> float:
        """Return the time, without what was spent for many cells at once."""
        return self.engine.clock() - sum(self.collecting)

    def empty_caches(self, cell: Cell) -> None:
        for side in self.targets:
            shutil.rmtree(self.folder / side / cell.key, ignore_errors=True)

    def _add(self, group: Group, side: str, cell: Cell) -> Life:
        return group.add(
            self.targets[side], self.cell_on(side, cell), self.folder / side / cell.key
        )

    def start_error(self, side: str, cell: Cell) -> CellError | None:
        with Group(self.engine) as group:
            life = self._add(group, side, cell)
            return group.at_once(Life.start).get(life)

    @contextmanager
    def pair(self, cell: Cell, inspected: Collection[Phase] = ()) -> Iterator[WorkerPair]:
        """Give a pair of fresh workers that have loaded the cell."""
        with Group(self.engine) as group:
            # In random order, so that neither side always has the same core or the head start.
            order = random.Random().sample(list(self.targets), len(self.targets))
            lives = {side: self._add(group, side, cell) for side in order}
            names = {life: f"the {side}" for side, life in lives.items()}
            pair = WorkerPair(group, lives, self.engine.clock)
            began = self.engine.clock()
            pair.at_once(lambda life: life.start(inspected=inspected))
            if cell.is_test:
                self.collecting.append(self.engine.clock() - began)
            pair.at_once(lambda life: life.load(self.folder / cell.key, names[life], binds=False))
            yield pair
