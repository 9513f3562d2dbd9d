"""One cell on two targets. Everything about it is learnt a pair of fresh workers at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from ..analysis.memory import MemoryTest
from ..analysis.statistics import SequentialTest
from ..analysis.verdict import CellVerdict, Shift, says_something
from ..errors import Blame, CellError, Status
from ..model.cell import Cell
from ..model.phases import BY_LEVELS, BY_TURNS, COMPILE, STEADY, Phase, Sampling, in_sampling_order
from .life import Life
from .measure import Measurer
from .pairs import BASE, HEAD, SIDES, SideFailed, Sides, WorkerPair, log_ratios
from .sampling import COSTLY_SECONDS, SLOW_SECONDS

# Single samples of identical code have differed by 1.7 times on shared cores.
COARSE_FACTOR = 2.0


def describe_failure(errors: Mapping[str, CellError]) -> str:
    reasons = {side: str(errors[side]) for side in SIDES if side in errors}
    if len(reasons) == len(SIDES) and reasons[BASE] == reasons[HEAD]:
        return reasons[BASE]
    return "; ".join(f"on the {side}, {reason}" for side, reason in reasons.items())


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
        self._phases = in_sampling_order([phase for phase in BY_TURNS if phase in phases])
        self.tests = {p: SequentialTest(thresholds[p.name], error_rates[p]) for p in self._phases}
        sized = in_sampling_order([phase for phase in BY_LEVELS if phase in phases])
        self._memory = {phase: MemoryTest(phase, thresholds[phase.name]) for phase in sized}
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
    def open_levels(self) -> list[Phase]:
        """The phases whose change in memory more pairs have yet to confirm."""
        return [] if self.errors else [phase for phase, test in self._memory.items() if test.open]

    def cost(self, phase: Phase) -> float:
        """Return the seconds that a pair for this phase is likely to take."""
        return self._costs[phase]

    def run_first_pair(self) -> None:
        """Compile, validate and sample everything once."""
        started = self._sides.engine.clock()
        self._run([*self._phases, *self._memory], first=True)
        self._costs = dict.fromkeys(
            self._phases, self._sides.engine.clock() - started - self._compiling
        )

    def run_pair(self, phase: Phase) -> None:
        """Sample this phase, and the cheap ones too while the workers are there."""
        started = self._sides.engine.clock()
        self._run([phase, *(each for each in BY_TURNS if each.sampling is Sampling.TURNS)])
        self._costs[phase] = self._sides.engine.clock() - started

    def _run(self, phases: Sequence[Phase], first: bool = False) -> None:
        try:
            with self._sides.pair(self.cell) as pair:
                if first:
                    self._compile_first(pair)
                self._read_memory(pair, phases)
                if first:
                    # Without a reference, the head is checked against what the base first gave.
                    pair.base_then_head(Life.validate)
                else:
                    pair.at_once(Life.validate)
                self._sample(pair, phases)
        except SideFailed as failure:
            self.errors = failure.errors
            for side in SIDES:
                # The other worker may have taken the memory that this one needed.
                if side not in self.errors or self.errors[side].blame is Blame.ENVIRONMENT:
                    self._try_alone(side)

    def _read_memory(self, pair: WorkerPair, phases: Sequence[Phase]) -> None:
        pair.at_once(lambda life: life.read_figures(phases))
        base, head = pair.lives[BASE].figures, pair.lives[HEAD].figures
        for phase, test in self._memory.items():
            if phase in base and phase in head:
                test.pairs.append((base[phase].value, head[phase].value))

    def _compile_first(self, pair: WorkerPair) -> None:
        pair.at_once(lambda life: life.compile_first(cold=True))
        taken = {side: life.first_compile for side, life in pair.lives.items()}
        seconds = {side: sample.value for side, sample in taken.items() if sample}
        self._compiling = max(seconds.values(), default=0)
        if COMPILE not in self.tests:
            return
        if len(seconds) < len(SIDES):
            del self.tests[COMPILE]
        elif (
            not self.cell.backend.compiles_afresh
            or min(seconds.values()) > SLOW_SECONDS
            or max(seconds.values()) > COSTLY_SECONDS
        ):
            del self.tests[COMPILE]
            self._single_compile = seconds

    def _sample(self, pair: WorkerPair, phases: Sequence[Phase]) -> None:
        pair.group.move_to_timing_cores()
        for phase, test in self.open_tests.items():
            if phase not in phases:
                continue
            # Unequal batches favour one side, so they are never carried into another pair.
            if len({*self._sizes.get(phase, {}).values()}) != 1:
                self._sizes[phase] = pair.batch_sizes(phase)
            turns = pair.time(phase, self._sizes[phase], 2 * test.turns_needed)
            pair.at_once(partial(Life.check_calls, phase=phase))
            self._times[phase].append({side: median(t[side] for t in turns) for side in SIDES})
            test.add(log_ratios(turns))

    def _try_alone(self, side: str) -> None:
        """Whether a cell is lost, new or broken throughout depends on the other side."""
        sides = self._sides
        measurer = Measurer(sides.targets[side], sides.engine, sides.folder / side)
        ((result,),) = measurer.measure({self.cell: [STEADY]})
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
            self._verdict(COMPILE, change),
            before=seconds[BASE],
            after=seconds[HEAD],
            ratio=ratio,
            low=low,
            high=high,
            pairs=1,
            reason=f"too costly to repeat: one sample, judged at a factor of {COARSE_FACTOR:g}",
        )

    def _memory_verdict(self, phase: Phase, test: MemoryTest) -> CellVerdict:
        before, after = test.levels
        reason = ""
        if test.shift is Shift.UNSURE:
            reason = "the change showed in the pair that compiled, and not in every later one"
        return replace(
            self._verdict(phase, test.shift),
            before=before,
            after=after,
            pairs=len(test.pairs),
            reason=reason,
            **vars(test.answer),
        )

    def _after_failure(self) -> CellVerdict | None:
        """Return what the failure says, or None if the change has nothing to do with the cell."""
        steady = self._verdict(STEADY, Shift.UNSURE)
        reason = describe_failure(self.errors)
        steady = replace(steady, before=self._alone.get(BASE), after=self._alone.get(HEAD))
        failing = {side: error for side, error in self.errors.items() if side not in self._alone}
        if not failing:
            reason += ". Each side works alone, so free some memory to let them be paired"
        elif list(failing) == [HEAD]:
            return replace(steady, change=Shift.LOST, reason=str(failing[HEAD]))
        elif not any(self._times.values()):
            # Neither of these shows that a side lacks the cell, only that it could not be run.
            doubts = {Blame.ENVIRONMENT, Blame.ABSENT} if HEAD in failing else {Blame.ENVIRONMENT}
            on_gpu = self.cell.backend.device == "gpu" and failing[BASE].status is Status.SKIPPED
            if on_gpu or doubts.isdisjoint(error.blame for error in failing.values()):
                return None if HEAD in failing else replace(steady, change=Shift.NEW, reason=reason)
        return replace(steady, reason=reason)

    def verdicts(self) -> list[CellVerdict]:
        found = [self._paired_verdict(p, test) for p, test in self.tests.items() if self._times[p]]
        if self._single_compile:
            found.append(self._coarse_verdict(self._single_compile))
        found += [self._memory_verdict(p, test) for p, test in self._memory.items() if test.pairs]
        if not self.errors:
            return found
        # A change that was settled stays so, whatever happens later.
        ending = self._after_failure()
        settled = [each for each in found if each.shifted]
        # Memory is read before validation, so it may be that of a wrong program.
        settled = [each for each in settled if each.unit == "seconds" or any(self._times.values())]
        known = {each.phase for each in settled}
        if ending is None or (ending.change is Shift.UNSURE and ending.phase in known):
            return settled
        return [ending, *settled]
