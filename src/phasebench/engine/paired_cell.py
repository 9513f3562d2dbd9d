"""One cell on two targets. Everything about it is learnt a pair of fresh workers at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from time import monotonic

from ..analysis.memory import MemoryTest
from ..analysis.statistics import SequentialTest
from ..analysis.verdict import CellVerdict, Shift, says_something
from ..errors import Blame, CellError, Status
from ..model import phases as catalogue
from ..model.cell import Cell
from ..model.phases import Phase
from ..worker.requests import Compile, Take, Validate
from .measure import Measurer
from .pairs import BASE, HEAD, PACES, SIDES, Pair, SideFailed, Sides, log_ratios
from .sampling import COSTLY_SECONDS, SLOW_SECONDS
from .worker import Worker

# Single samples of identical code have differed by 1.7 times on shared cores.
COARSE_FACTOR = 2.0


def describe_failure(errors: Mapping[str, CellError]) -> str:
    reasons = {side: str(errors[side]) for side in SIDES if side in errors}
    if len(reasons) == len(SIDES) and reasons[BASE] == reasons[HEAD]:
        return reasons[BASE]
    return "; ".join(f"on the {side}, {reason}" for side, reason in reasons.items())


def _bytes(phase: Phase, worker: Worker) -> float | None:
    try:
        return worker.ask(Take(phase.name)).value
    except CellError as error:
        if error.status is not Status.SKIPPED:
            raise
        return None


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
        # The peak comes first, before anything else can raise it.
        sized = (p for p in (catalogue.PEAK_MEMORY, catalogue.PROGRAM_MEMORY) if p in phases)
        self._memory = {phase: MemoryTest(phase.name, thresholds[phase.name]) for phase in sized}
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

    @property
    def doubts_memory(self) -> bool:
        return not self.errors and any(test.open for test in self._memory.values())

    def cost(self, phase: Phase) -> float:
        """The seconds that a pair for this phase is likely to take."""
        return self._costs[phase]

    def run_first_pair(self) -> None:
        """Compile, validate and sample everything once."""
        started = monotonic()
        self._run([*self._phases, *self._memory], first=True)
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
                for phase in (phase for phase in self._memory if phase in phases):
                    sizes = pair.at_once(partial(_bytes, phase))
                    if (base := sizes[BASE]) is not None and (head := sizes[HEAD]) is not None:
                        self._memory[phase].pairs.append((base, head))
                # Where there is no reference, the head is checked against what the base first gave.
                (pair.base_then_head if first else pair.at_once)(lambda w: w.ask(Validate()))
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
            or self.cell.backend.tunes
            or min(seconds.values()) > SLOW_SECONDS
            or max(seconds.values()) > COSTLY_SECONDS
        ):
            del self.tests[catalogue.COMPILE]
            self._single_compile = seconds

    def _sample(self, pair: Pair, phases: Sequence[Phase]) -> None:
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
            test.add(log_ratios(turns))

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

    def _memory_verdict(self, phase: Phase, test: MemoryTest) -> CellVerdict:
        (before, after), unsure = test.levels, test.shift is Shift.UNSURE
        return replace(
            self._verdict(phase, test.shift),
            before=before,
            after=after,
            pairs=len(test.pairs),
            reason="the change showed in the pair that compiled, and not in every later one"
            * unsure,
            **vars(test.answer),
        )

    def _after_failure(self) -> CellVerdict | None:
        """What the failure itself says. None for a cell that the change has nothing to do with."""
        steady, reason = (
            self._verdict(catalogue.STEADY, Shift.UNSURE),
            describe_failure(self.errors),
        )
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
        found += [self._memory_verdict(p, test) for p, test in self._memory.items() if test.pairs]
        if not self.errors:
            return found
        # A change that was settled stays so, whatever happens later.
        ending, settled = self._after_failure(), [each for each in found if each.shifted]
        # Memory is read before validation, so it may be that of a wrong program.
        settled = [each for each in settled if each.unit == "seconds" or any(self._times.values())]
        known = {each.phase for each in settled}
        if ending is None or (ending.change is Shift.UNSURE and ending.phase in known):
            return settled
        return [ending, *settled]
