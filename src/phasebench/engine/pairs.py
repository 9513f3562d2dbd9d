"""Two fresh workers that hold one cell, one on each side of a comparison, and take turns."""

import math
import random
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from ..analysis.questions import BASE, HEAD, SIDES, Reading
from ..analysis.statistics import PROCESS_BOUND
from ..errors import CellError
from ..model import machine
from ..model.cell import Cell
from ..model.phases import CLEARING_CALLS, Phase, Sampling
from ..model.target import Target
from ..worker.requests import Answer, Compile, Request, Sample, Slice, Take
from .group import Engine, Group, Step, one_by_one
from .life import Life
from .sampling import Samples, mean_time, share_of_others, shared_turns
from .turns import Batch, evened, take_turns

# A pair goes on past its pace for the turns that settle a gross change, if they fit these seconds.
SETTLING_TURNS, LONGEST_PAIR = 40, 5.0
# In turns this short, the count of others' time is coarse. One busy loop takes a share of a half.
BUSY_SHARE = 0.35
FAULT_SECONDS = 3e-6  # what a page fault can cost in a virtual machine
SLICE_SECONDS = 0.025
# A call that takes longer than the first is repeated only until the second has passed.
LONG_CALL, LONG_CALLS = 0.2, 2.0
# A pause would shorten a wait, so a call is paused only if a thread computes for this much of it.
COMPUTING_SHARE = 0.9
Taken = Mapping[str, Sample]  # by side
Watched = Mapping[str, Mapping[str, str]]  # by side, as in `Start`


def _in_turns(samples: Mapping[str, Samples]) -> Reading:
    """A turn is left out on both sides if the counters show that it was disturbed on either."""
    base, head = samples[BASE], samples[HEAD]
    kept = shared_turns([base, head])
    before, after = (mean_time([own.taken[n] for n in kept]) for own in (base, head))
    ratios = [math.log(head.taken[n].value / base.taken[n].value) for n in kept]
    others = share_of_others([*base.taken.values(), *head.taken.values()])
    is_disturbed = bool(base.reason or head.reason) and others > BUSY_SHARE
    faults = [
        median(each.faults / each.calls for each in own.taken.values()) for own in (base, head)
    ]
    apart = abs(faults[0] - faults[1]) * FAULT_SECONDS / min(before, after)
    return Reading(before, after, ratios, is_disturbed and not base.keep_disturbed, apart)


def in_slices(taken: Sequence[Taken], turns: int) -> Reading:
    """Return the reading of samples that were cut into so many turns, each of which saw alike."""
    before, after = (mean_time([each[side] for each in taken]) for side in SIDES)
    shares = [taken[-1][side].compiler for side in SIDES]
    compiler = [share for share in shares if share is not None] if None not in shares else []
    return Reading(before, after, [math.log(after / before)] * turns, compiler=compiler)


def _is_long_computation(sample: Sample) -> bool:
    return bool(sample.ended) and sample.value > LONG_CALL and sample.busiest >= COMPUTING_SHARE


class SideFailed(Exception):
    def __init__(self, errors: Mapping[str, CellError]) -> None:
        self.errors = dict(errors)


class WorkerPair:
    """Each of its steps raises `SideFailed` if either side fails."""

    def __init__(self, group: Group, lives: Mapping[str, Life], engine: Engine) -> None:
        self.group = group
        self.lives = dict(sorted(lives.items()))  # by side, the base first
        self._engine = engine
        self._latest: dict[Phase, Samples] = {}  # the head's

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
        self, request: Callable[[str, int], Request[Answer]]
    ) -> Iterator[tuple[dict[str, Answer], float]]:
        """Yield each turn's answers by side, and the seconds so far, for as long as is asked.

        `request` gives what to ask of a side in a turn.
        """

        def due(turn: int) -> dict[Life, Request[Answer]]:
            return {life: request(side, turn) for side, life in self.lives.items()}

        for turn in take_turns(due, self._engine.clock):
            self._require_none(turn.errors)
            yield {side: turn.answers[life] for side, life in self.lives.items()}, turn.seconds

    def sliced(self, work: Take | Compile) -> tuple[dict[str, Sample], int]:
        """Do one long piece of work on each side, by pausing one while the other has a turn.

        It returns the samples that this gave, and the number of turns.
        """
        done: dict[Life, Sample | None] = {}
        slices: Counter[Life] = Counter()

        def due(turn: int) -> dict[Life, Slice]:
            working = (life for life in self.lives.values() if life not in done)
            return dict.fromkeys(working, Slice(work, SLICE_SECONDS, turn))

        for turn in take_turns(due, self._engine.clock):
            self._require_none(turn.errors)
            slices.update(list(turn.answers))
            done |= {life: own.sample for life, own in turn.answers.items() if own.is_complete}
        taken = {side: sample for side, life in self.lives.items() if (sample := done[life])}
        return taken, max(slices.values())

    def compile_first(self, cold: bool, timed: bool) -> int:
        """Return the number of turns in which the sides did so."""
        cell = self.lives[HEAD].cell
        if timed and cell.backend.compiles and not cell.backend.tunes:
            taken, turns = self.sliced(Compile(cold))
            for side, life in self.lives.items():
                life.first_compile = taken.get(side)
            return turns
        # A compiler that tries kernels would choose among disturbed ones.
        is_alone = timed or cell.backend.tunes
        (self.in_any_order if is_alone else self.at_once)(lambda life: life.compile_first(cold))
        return 1

    def time_in_slices(self, phase: Phase, seconds: float) -> Reading:
        """Take single samples for this long, and at least one."""
        return self._more_slices(phase, self._engine.clock() + seconds, *self._one_sample(phase))

    def _one_sample(self, phase: Phase) -> tuple[Taken, int]:
        return self.sliced(Take(phase.name, watch=phase.sampling is Sampling.TURNS))

    def _more_slices(self, phase: Phase, until: float, first: Taken, turns: int) -> Reading:
        taken = [first]
        while self._engine.clock() < until:
            samples, slices = self._one_sample(phase)
            taken.append(samples)
            turns += slices
        return in_slices(taken, turns)

    def _takes_single_calls(self, phase: Phase) -> bool:
        """Whether one call is a sample of it, which can be paused. A device would work on."""
        cell, validated = self.lives[HEAD].cell, self.lives[HEAD].validated
        may_use_gpu = machine.may_have_gpu() if cell.is_existing else cell.backend.device != "cpu"
        calls = max(cell.attributes_of(phase.name).number or 1, validated.cycle if validated else 1)
        return calls == 1 and not may_use_gpu

    def call_on(self, phase: Phase) -> None:
        """Have the head make the calls that its turns left out, in case a rare one runs an edit."""
        samples = self._latest.get(phase)

        def make_calls(life: Life) -> None:
            while samples and samples.lacks_calls:
                samples.add(life.ask(Take(phase.name, 4 * samples.number)))

        self._require_none(one_by_one(make_calls, [self.lives[HEAD]]))

    def time(
        self, phase: Phase, seconds: float = 0, is_brief: bool = False, settles: bool = True
    ) -> Reading:
        """Take turns for these seconds or its own, and until a rare slow call would be among them.

        `is_brief` does not wait for such a call, unless `settles` gives a gross change more turns.
        """
        pace, cell = phase.by_turns.pace, self.lives[HEAD].cell
        if any(life.is_cold for life in self.lives.values()):
            first: dict[Life, Sample] = {}
            self.in_any_order(lambda life: first.update({life: life.ask(Take(phase.name, turn=0))}))
            return in_slices([{side: first[life] for side, life in self.lives.items()}], 1)
        batches: dict[str, Batch] = {}
        if self._takes_single_calls(phase):
            until, (single, slices) = self._engine.clock() + LONG_CALLS, self._one_sample(phase)
            if all(map(_is_long_computation, single.values())):
                return self._more_slices(phase, until, single, slices)
            # A call that fills several turns needs no calibration.
            if all(each.cost > 4 * pace.turn for each in single.values()):
                batches = {side: Batch(1, sample) for side, sample in single.items()}
        seconds = seconds or pace.seconds
        length = min(pace.turn, seconds / len(SIDES) / pace.fewest)
        batches = batches or self.base_then_head(lambda life: life.batch_for(phase, length))
        is_long = min(batch.sample.value for batch in batches.values()) > LONG_CALL
        seconds, fewest = (LONG_CALLS, 1) if is_long else (seconds, pace.fewest)
        sizes = evened({side: batch.number for side, batch in batches.items()})
        samples = {
            side: Samples(
                0,
                self._engine.settings.keep_disturbed,
                sizes[side],
                batches[side].cycle,
                0 if is_long or not pace.calls else CLEARING_CALLS,
                leads_in=not cell.attributes_of(phase.name).number,
            )
            for side in SIDES
        }
        turns = self.turns(lambda side, turn: samples[side].request(phase, turn))
        for count, (taken, spent) in enumerate(turns, 1):
            for side, sample in taken.items():
                samples[side].add(sample)
                samples[side].wanted = count
            if count < fewest or spent < seconds:
                continue
            reading = _in_turns(samples)
            is_gross = settles and abs(reading.log_ratio) > math.log(PROCESS_BOUND)
            if (is_gross or not is_brief) and any(own.lacks_calls for own in samples.values()):
                continue
            if not is_gross or len(reading.turns) >= SETTLING_TURNS or spent >= LONGEST_PAIR:
                break
        self._latest[phase] = samples[HEAD]
        return reading


@dataclass(frozen=True)
class Sides:
    targets: Mapping[str, Target]
    engine: Engine
    folder: Path  # for their disk caches, which must start empty
    # The base's own version of each cell, in case the head's version does not run there.
    base_versions: Mapping[Cell, Cell] = field(default_factory=dict)
    uses_base_version: set[Cell] = field(default_factory=set)

    def cell_on(self, side: str, cell: Cell) -> Cell:
        return self.base_versions[cell] if side == BASE and cell in self.uses_base_version else cell

    def empty_caches(self, cell: Cell) -> None:
        for side in self.targets:
            shutil.rmtree(self.folder / side / cell.key, ignore_errors=True)

    def _add(self, group: Group, side: str, cell: Cell, layout: int = 0) -> Life:
        cache = self.folder / side / cell.key
        return group.add(self.targets[side], self.cell_on(side, cell), cache, layout)

    def start_error(self, side: str, cell: Cell) -> CellError | None:
        with Group(self.engine) as group:
            life = self._add(group, side, cell)
            return group.at_once(Life.start).get(life)

    @contextmanager
    def pair(
        self, cell: Cell, inspected: Collection[Phase] = (), watched: Watched | None = None
    ) -> Iterator[WorkerPair]:
        """Give a pair of fresh workers that have loaded the cell."""
        with Group(self.engine) as group:
            draw = random.Random()
            # In random order, so that neither side always has the same core or the head start.
            order, layout = draw.sample(list(self.targets), len(self.targets)), draw.getrandbits(62)
            lives = {side: self._add(group, side, cell, layout + 1) for side in order}
            names = {life: f"the {side}" for side, life in lives.items()}
            pair = WorkerPair(group, lives, self.engine)
            files = {life: (watched or {}).get(side, {}) for side, life in lives.items()}
            pair.at_once(lambda life: life.start(inspected=inspected, watched=files[life]))
            pair.at_once(lambda life: life.load(self.folder / cell.key, names[life], binds=False))
            group.move_to_timing_cores()
            yield pair
