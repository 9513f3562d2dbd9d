"""One cell on two targets. Everything about it is learnt a pair of fresh workers at a time."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from time import monotonic
from typing import NamedTuple

from .. import host
from .. import phases as catalogue
from ..analysis.statistics import PROCESS_BOUND, SequentialTest
from ..analysis.verdict import CellVerdict, Shift, says_something
from ..cell import Cell
from ..errors import Blame, CellError, Status
from ..phases import Phase
from ..settings import Settings
from ..worker.requests import Answer, Compile, Load, Take, Validate
from .measure import Measurer
from .sampling import COSTLY_SECONDS, SLOW_SECONDS
from .target import Target
from .turns import Group, attempt, batch_for, take_turn
from .worker import Worker

BASE, HEAD = SIDES = ("base", "head")
# glibc returns the top of its heap to the system and faults it in again, as often as each
# process's layout happens to dictate. That alone spread identical NumPy pairs by 9%, against 1%.
# The second value is the limit to which glibc would raise that threshold by itself.
KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
# Single samples of identical code have differed by 1.7 times on shared cores.
COARSE_FACTOR = 2.0
# How long a pair may go on past its pace, to settle a change that looks gross.
LONGEST_PAIR = 5.0


class Pace(NamedTuple):
    """A pair takes turns until `seconds` have passed and it has taken at least `fewest`."""

    seconds: float
    fewest: int
    turn: float = 0  # calls are batched up to this


# Compiling comes last, because it throws the warm program away.
PACES = {
    catalogue.STEADY: Pace(seconds=0.25, fewest=4, turn=0.002),
    catalogue.SETUP: Pace(seconds=0.04, fewest=3, turn=0.001),
    catalogue.COMPILE: Pace(seconds=0.3, fewest=1),
}


def _log_ratios(turns: Sequence[Mapping[str, float]]) -> list[float]:
    return [math.log(turn[HEAD] / turn[BASE]) for turn in turns]


class SideFailed(Exception):
    def __init__(self, errors: Mapping[str, CellError]) -> None:
        self.errors = dict(errors)


class Pair:
    def __init__(self, group: Group, workers: Mapping[str, Worker]) -> None:
        self.group, self._workers = group, workers

    def _by_side(self, answers: Mapping[Worker, Answer | CellError]) -> dict[str, Answer]:
        found = {side: answers[w] for side, w in self._workers.items() if w in answers}
        if errors := {side: a for side, a in found.items() if isinstance(a, CellError)}:
            raise SideFailed(errors)
        return {side: a for side, a in found.items() if not isinstance(a, CellError)}

    def at_once(self, step: Callable[[Worker], Answer]) -> dict[str, Answer]:
        return self._by_side(self.group.at_once(step, self._workers.values()))

    def base_then_head(self, step: Callable[[Worker], Answer]) -> dict[str, Answer]:
        return self._by_side({w: attempt(step, w) for w in map(self._workers.__getitem__, SIDES)})

    def batch_sizes(self, phase: Phase) -> dict[str, int]:
        if not (seconds := PACES[phase].turn):
            return dict.fromkeys(SIDES, 1)
        sizes = self.base_then_head(lambda worker: batch_for(worker, phase, seconds).number)
        # A turn starts with cold processor caches, which weighs less in a longer batch. So the
        # batches are equal, unless that would make one side's turn far longer than the other's.
        if max(sizes.values()) <= 4 * min(sizes.values()):
            return dict.fromkeys(sizes, min(sizes.values()))
        return sizes

    def take_turns(
        self, phase: Phase, sizes: Mapping[str, int], settling: int
    ) -> list[dict[str, float]]:
        """`settling` is the number of turns that would settle a gross change."""
        pace, started, turns = PACES[phase], monotonic(), list[dict[str, float]]()
        requests = {worker: Take(phase.name, sizes[side]) for side, worker in self._workers.items()}

        def goes_on(seconds: float) -> bool:
            if len(turns) < pace.fewest or seconds < pace.seconds:
                return True
            gross = abs(median(_log_ratios(turns))) > math.log(PROCESS_BOUND)
            return gross and len(turns) < settling and seconds < LONGEST_PAIR

        while goes_on(monotonic() - started):
            turns.append({side: s.value for side, s in self._by_side(take_turn(requests)).items()})
        return turns


@dataclass(frozen=True)
class Sides:
    targets: Mapping[str, Target]
    settings: Settings
    folder: Path  # for their disk caches, which must start empty

    @contextmanager
    def pair(self, cell: Cell) -> Iterator[Pair]:
        with Group(self.settings) as group:
            # In random order, so that neither side always has the same core or the head start.
            workers = {
                side: group.add(self.targets[side], cell, self.folder / side / cell.key, KEEP_HEAP)
                for side in random.sample(SIDES, 2)
            }
            stem, memory = str(self.folder / cell.key), host.available_memory()
            names = {worker: f"the {side}" for side, worker in workers.items()}
            pair = Pair(group, workers)
            pair.at_once(Worker.start)
            pair.at_once(lambda worker: worker.ask(Load(memory, stem, names[worker])))
            yield pair


class PairedCell:
    def __init__(
        self,
        sides: Sides,
        cell: Cell,
        phases: Sequence[Phase],
        thresholds: Mapping[str, float],
        error_rates: Mapping[Phase, float],
    ) -> None:
        self.cell, self._sides = cell, sides
        self._phases = [phase for phase in PACES if phase in phases]
        self.tests = {p: SequentialTest(thresholds[p.name], error_rates[p]) for p in self._phases}
        # By phase, each pair's median time on either side.
        self._times: dict[Phase, list[dict[str, float]]] = {phase: [] for phase in self._phases}
        self._sizes: dict[Phase, dict[str, int]] = {}
        self._single_compile: dict[str, float] | None = None
        self._alone: dict[str, float | None] = {}  # after a failure, the time of a side that works
        self.errors: dict[str, CellError] = {}
        self._costs: dict[Phase, float] = {}  # the seconds of its latest pair
        self._compiling = 0.0  # the seconds of its first pair that no later one will spend

    @property
    def open_tests(self) -> dict[Phase, SequentialTest]:
        return {} if self.errors else {p: test for p, test in self.tests.items() if test.open}

    def cost(self, phase: Phase) -> float:
        """The seconds that a pair for this phase is likely to take."""
        return self._costs[phase]

    def run_first_pair(self) -> None:
        """Compile, validate and sample everything once."""
        started = monotonic()
        self._run(self._phases, first=True)
        self._costs = dict.fromkeys(self._phases, monotonic() - started - self._compiling)

    def run_pair(self, phase: Phase) -> None:
        """Sample this phase, and the cheap ones too while the workers are there."""
        started = monotonic()
        self._run([catalogue.STEADY, catalogue.SETUP, phase])
        self._costs[phase] = monotonic() - started

    def _run(self, phases: Sequence[Phase], first: bool = False) -> None:
        try:
            with self._sides.pair(self.cell) as pair:
                if first:
                    self._compile_first(pair)
                    # Where there is no reference, the head is checked against what the base gives.
                    pair.base_then_head(lambda worker: worker.ask(Validate()))
                self._sample(pair, phases)
        except SideFailed as failure:
            self.errors = failure.errors
            for side in SIDES:
                # The other worker may have taken the memory that this one needed.
                if side not in self.errors or self.errors[side].blame is Blame.ENVIRONMENT:
                    self._try_alone(side)

    def _compile_first(self, pair: Pair) -> None:
        taken = pair.at_once(lambda worker: worker.ask(Compile(cold=True)))
        seconds = {side: sample.value for side, sample in taken.items() if sample}
        self._compiling = max(seconds.values(), default=0)
        if catalogue.COMPILE not in self.tests:
            return
        if len(seconds) < len(SIDES):
            del self.tests[catalogue.COMPILE]
        elif (
            not self.cell.backend.can_forget
            or min(seconds.values()) > SLOW_SECONDS
            or max(seconds.values()) > COSTLY_SECONDS
        ):
            del self.tests[catalogue.COMPILE]
            self._single_compile = seconds

    def _sample(self, pair: Pair, phases: Sequence[Phase]) -> None:
        pair.at_once(lambda worker: worker.ask(Validate()))
        pair.group.move_to_timing_cores()
        for phase, test in self.open_tests.items():
            if phase not in phases:
                continue
            # Unequal batches favour one side, so they are never carried into another pair.
            if len({*self._sizes.get(phase, {}).values()}) != 1:
                self._sizes[phase] = pair.batch_sizes(phase)
            turns = pair.take_turns(phase, self._sizes[phase], 2 * test.turns_needed)
            if phase is catalogue.STEADY:
                pair.at_once(lambda worker: worker.ask(Validate(timed=True)))
            self._times[phase].append({side: median(t[side] for t in turns) for side in SIDES})
            test.add(_log_ratios(turns))

    def _try_alone(self, side: str) -> None:
        """Whether a cell is lost, new or broken throughout depends on the other side."""
        sides = self._sides
        measurer = Measurer(sides.targets[side], sides.settings, sides.folder / side)
        ((result,),) = measurer.measure({self.cell: [catalogue.STEADY]})
        if result.figure:
            self._alone[side] = result.figure
        else:
            self.errors[side] = result.error

    def _verdict(self, phase: Phase, change: Shift) -> CellVerdict:
        return CellVerdict(self.cell.method(phase), self.cell.params, phase.name, change)

    def _paired_verdict(self, phase: Phase, test: SequentialTest) -> CellVerdict:
        times = self._times[phase][: test.pairs or None]
        before, after = (median(each[side] for each in times) for side in SIDES)
        verdict = replace(self._verdict(phase, test.shift), before=before, pairs=len(times))
        answer = test.answer
        if answer is None or (test.open and not says_something(answer.low, answer.high)):
            reason = f"{len(times)} pair(s) are too few to bound it. A larger --budget buys more"
            return replace(verdict, after=after, reason=reason)
        # From the paired ratio, which is far steadier than a second median.
        return replace(verdict, after=before * answer.ratio, **vars(answer))

    def _coarse_verdict(self, seconds: Mapping[str, float]) -> CellVerdict:
        ratio = seconds[HEAD] / seconds[BASE]
        low, high = ratio / COARSE_FACTOR, ratio * COARSE_FACTOR
        change = Shift.SLOWER if low > 1 else Shift.FASTER if high < 1 else Shift.UNSURE
        return replace(
            self._verdict(catalogue.COMPILE, change),
            before=seconds[BASE],
            after=seconds[HEAD],
            ratio=ratio,
            low=low,
            high=high,
            pairs=1,
            reason=f"too costly to repeat: one sample, judged at a factor of {COARSE_FACTOR:g}",
        )

    @property
    def failure(self) -> str:
        reasons = {side: str(self.errors[side]) for side in SIDES if side in self.errors}
        if len(reasons) == len(SIDES) and reasons[BASE] == reasons[HEAD]:
            return reasons[BASE]
        return "; ".join(f"on the {side}, {reason}" for side, reason in reasons.items())

    def _after_failure(self) -> CellVerdict | None:
        """What the failure itself says. None for a cell that the change has nothing to do with."""
        steady, reason = self._verdict(catalogue.STEADY, Shift.UNSURE), self.failure
        steady = replace(steady, before=self._alone.get(BASE), after=self._alone.get(HEAD))
        failing = {side: error for side, error in self.errors.items() if side not in self._alone}
        if not failing:
            reason += ". Each side works alone, so free some memory to let them be paired"
        elif list(failing) == [HEAD]:
            return replace(steady, change=Shift.LOST, reason=str(failing[HEAD]))
        elif not any(self._times.values()):
            # Neither of these shows that a side lacks the cell, only that it could not be run.
            doubts = {Blame.ENVIRONMENT, *[Blame.ABSENT] * (HEAD in failing)}
            on_gpu = self.cell.backend.device == "gpu" and failing[BASE].status is Status.SKIPPED
            if on_gpu or doubts.isdisjoint(error.blame for error in failing.values()):
                return None if HEAD in failing else replace(steady, change=Shift.NEW, reason=reason)
        return replace(steady, reason=reason)

    def verdicts(self) -> list[CellVerdict]:
        found = [self._paired_verdict(p, test) for p, test in self.tests.items() if self._times[p]]
        found += [self._coarse_verdict(once) for once in [self._single_compile] if once]
        if not self.errors:
            return found
        # A change that was settled stays so, whatever happens later.
        settled = [each for each in found if each.change in (Shift.SLOWER, Shift.FASTER)]
        ending = self._after_failure()
        known = {each.phase for each in settled}
        if ending is None or (ending.change is Shift.UNSURE and ending.phase in known):
            return settled
        return [ending, *settled]
