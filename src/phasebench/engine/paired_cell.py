"""One cell on two targets. Everything about it is learnt a pair of fresh workers at a time."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, median

from ..analysis.levels import LevelTest
from ..analysis.metrics import MetricTest, Rule
from ..analysis.statistics import LOOKS, SequentialTest
from ..analysis.verdict import DOUBT, CellVerdict, ProgramChange, Shift, says_something
from ..errors import Blame, CellError, Status
from ..model.cell import Cell
from ..model.phases import (
    BY_LEVELS,
    BY_TURNS,
    COMPILE,
    PLANNED,
    STEADY,
    Phase,
    Sampling,
    in_sampling_order,
    named,
)
from ..model.units import quantity
from ..worker.requests import Sample
from .exact import SAME_CALL, is_same_call, program_change
from .first_compile import FirstCompile, with_parts
from .life import Life
from .measure import Measurer
from .pairs import BASE, HEAD, SIDES, SideFailed, Sides, Timed, WorkerPair

# The clock has to agree this closely before the same call counts as the same time.
AGREEMENT = 1.05
UNREPEATABLE = "its result differs from process to process, so no change in it can be seen"


def describe_failure(errors: Mapping[str, CellError]) -> str:
    reasons = {side: str(errors[side]) for side in SIDES if side in errors}
    if len(reasons) == len(SIDES) and reasons[BASE] == reasons[HEAD]:
        return reasons[BASE]
    return "; ".join(f"on the {side}, {reason}" for side, reason in reasons.items())


def _is_time(phase: Phase) -> bool:
    return phase.unit == "seconds"


class PairedCell:
    def __init__(
        self,
        sides: Sides,
        cell: Cell,
        phases: Sequence[Phase],
        thresholds: Mapping[str, float],
        error_rates: Mapping[Phase, float],
        shortcuts: bool = True,
        rules: Mapping[str, Rule] | None = None,
    ) -> None:
        """`rules` are for its metrics, by their phases' names."""
        self.cell, self._sides, self._shortcuts = cell, sides, shortcuts
        self._phases = in_sampling_order([phase for phase in BY_TURNS if phase in phases])
        self.tests = {p: SequentialTest(thresholds[p.name], error_rates[p]) for p in self._phases}
        sized = in_sampling_order([phase for phase in BY_LEVELS if phase in phases])
        self._levels = {phase: LevelTest(phase, thresholds[phase.name]) for phase in sized}
        self._rules, self._declared_metrics = rules or {}, [p for p in phases if p.is_metric]
        self._metrics: dict[Phase, MetricTest] = {}
        self._items: list[float] = []  # in a call, on either side
        self._compiles: tuple[float, float] = (1, 1)  # before it settles, on either side
        # By phase, each pair's median time on either side.
        self._times: dict[Phase, list[dict[str, float]]] = {phase: [] for phase in self._phases}
        self._disturbed: Counter[Phase] = Counter()  # pairs
        self._sizes: dict[Phase, dict[str, int]] = {}
        self._first_compile: FirstCompile | None = None
        self._compile_samples: Mapping[str, Sample] = {}  # the latest that were never paused
        self._program: ProgramChange | None = None
        self._is_same_call = False
        self._alone: dict[str, float | None] = {}  # after a failure, the time of a side that works
        self.errors: dict[str, CellError] = {}
        self.notes: dict[str, None] = {}  # an ordered set of what a reader should know
        self._result_change = ""
        self._costs: dict[Phase, float] = {}  # the seconds of its latest pair
        self._compiling = 0.0  # the seconds of its first pair that no later one will spend

    @property
    def open_tests(self) -> dict[Phase, SequentialTest]:
        if self.errors:
            return {}
        return {p: test for p, test in self.tests.items() if test.open and not self._is_cleared(p)}

    @property
    def has_same_program(self) -> bool:
        return self._shortcuts and self._program is not None and self._program.same is True

    @property
    def has_other_program(self) -> bool:
        return self._program is not None and self._program.same is False

    def _is_cleared(self, phase: Phase) -> bool:
        if phase is not STEADY or not self._is_same_call:
            return False
        return abs(self.estimate(phase)) < math.log(AGREEMENT)

    def estimate(self, phase: Phase) -> float:
        """Return the log ratio so far."""
        if log_ratios := self.tests[phase].log_ratios:
            return fmean(log_ratios)
        assert self._first_compile
        return self._first_compile.log_ratio(self.has_same_program)

    @property
    def open_levels(self) -> list[Phase]:
        """The phases that are judged by a rule, and whose change more pairs have to confirm."""
        if self.errors:
            return []
        levels = [p for p, test in self._levels.items() if test.open and not self._follows(p)]
        return levels + [phase for phase, test in self._metrics.items() if test.open]

    def _follows(self, phase: Phase) -> bool:
        """Whether its change is no more than what a change in another phase brings with it."""
        if self._levels[phase].shift is Shift.SAME:
            return False
        others = [self._level_verdict(p, test) for p, test in self._levels.items() if test.pairs]
        ratios = [
            other.ratio
            for other in (*self._timed_verdicts(), *others)
            if other.phase in phase.by_levels.follows and other.shifted and other.ratio
        ]
        own = self._levels[phase].answer.ratio
        # Single figures are coarse, so twice the other's change is still taken to be the same one.
        if own > 1:
            return any(own < 2 * ratio for ratio in ratios if ratio > 1)
        return any(own > ratio / 2 for ratio in ratios if ratio < 1)

    def cost(self, phase: Phase) -> float:
        """Return the seconds that a pair for this phase is likely to take."""
        return self._costs[phase]

    def run_first_pair(self) -> None:
        """Compile, validate and sample everything once."""
        started = self._sides.own_clock()
        everything = [*self._phases, *self._levels, *self._declared_metrics]
        self._run(everything, first=True)
        if self._base_failed and self.cell in self._sides.base_versions:
            self._sides.uses_base_version.add(self.cell)
            self._sides.empty_caches(self.cell)
            self.errors, self._alone = {}, {}
            for test in self._levels.values():
                test.pairs.clear()
            started = self._sides.own_clock()
            self._run(everything, first=True)
        seconds = self._sides.own_clock() - started - self._compiling
        self._costs = dict.fromkeys(self._phases, seconds)
        if self._first_compile and self._first_compile.is_slow:
            self._costs[COMPILE] += self._compiling

    @property
    def _base_failed(self) -> bool:
        return BASE in self.errors and BASE not in self._alone and not any(self._times.values())

    def run_pair(self, phase: Phase) -> None:
        """Sample this phase, and the cheap ones too while the workers are there."""
        started = self._sides.own_clock()
        if phase in self._levels or phase.is_metric:
            wanted = self.open_levels
        else:
            wanted = [phase, *(each for each in BY_TURNS if each.sampling is Sampling.TURNS)]
        self._run(wanted)
        self._costs[phase] = self._sides.own_clock() - started

    def _run(self, phases: Sequence[Phase], first: bool = False) -> None:
        levels = [phase for phase in self._levels if phase in phases]
        # A compiler that tries kernels must choose anew, or one lucky choice would win every pair.
        is_afresh = self.cell.backend.tunes or any(phase.by_levels.afresh for phase in levels)
        if is_afresh and not first:
            self._sides.empty_caches(self.cell)
        try:
            with self._sides.pair(self.cell) as pair:
                if first:
                    self._compile_first(pair)
                elif levels or self.cell.backend.tunes:
                    pair.compile_first(cold=False, timed=any(map(_is_time, levels)))
                # One at a time, since the first call is timed.
                pair.in_any_order(lambda life: life.read_figures(levels))
                if first:
                    self._program = program_change(pair)
                    # Without a reference, the head is checked against what the base first gave.
                    pair.base_then_head(Life.validate)
                else:
                    pair.at_once(Life.validate)
                self._note_results(pair)
                self._keep_levels(pair, [phase for phase in levels if phase.early])
                if self._shortcuts and self._has_failed_exactly:
                    # Its compile keeps the coarse verdict of the first sample.
                    self.tests.pop(COMPILE, None)
                is_slow = first and self._first_compile and self._first_compile.is_slow
                is_same = first and self.has_same_program and is_same_call(pair)
                self._sample(pair, [p for p in phases if not (is_slow and p is COMPILE)])
                self._is_same_call |= is_same
                pair.at_once(lambda life: life.read_figures(levels, early=False))
                self._keep_levels(pair, [phase for phase in levels if not phase.early])
                self._keep_metrics(pair, phases)
        except SideFailed as failure:
            self.errors = failure.errors
            for side in SIDES:
                # The other worker may have taken the memory that this one needed.
                if side not in self.errors or self.errors[side].blame is Blame.ENVIRONMENT:
                    self._try_alone(side)

    @property
    def _has_failed_exactly(self) -> bool:
        return any(p in PLANNED and test.shift is Shift.SLOWER for p, test in self._levels.items())

    def _note_results(self, pair: WorkerPair) -> None:
        base, head = (pair.lives[side].validated for side in SIDES)
        assert base and head
        self.notes |= dict.fromkeys([*base.notes, *head.notes])
        if base.changed:
            self.notes[UNREPEATABLE] = None
        self._result_change = self._result_change or head.changed
        self._compiles = base.facts.get("compiles", 1), head.facts.get("compiles", 1)
        self._items = [n for own in (base, head) if (n := own.facts.get("items_per_call"))]

    def _keep_levels(self, pair: WorkerPair, wanted: Sequence[Phase]) -> None:
        base, head = pair.lives[BASE].figures, pair.lives[HEAD].figures
        for phase in wanted:
            test = self._levels[phase]
            if phase in base and phase in head:
                test.pairs.append((base[phase].value, head[phase].value))
                test.limit = head[phase].extra.get("capacity", math.inf)
            else:
                # No further pair could confirm it.
                test.pairs.clear()

    def _keep_metrics(self, pair: WorkerPair, wanted: Sequence[Phase]) -> None:
        declared = [phase for phase in self._declared_metrics if phase in wanted]
        pair.in_any_order(lambda life: life.read_metrics(declared))
        base, head = pair.lives[BASE].figures, pair.lives[HEAD].figures
        for phase in (each for each in head if each.is_metric and each in base):
            test = self._metrics.setdefault(phase, MetricTest(self._rules.get(phase.name)))
            test.pairs.append((base[phase].value, head[phase].value))
        for phase in set(wanted) - (base.keys() & head.keys()):
            # No further pair could confirm it.
            self._metrics.pop(phase, None)

    def confirm_result_change(self) -> None:
        """A second pair shows whether the base even agrees with itself."""
        if self._result_change and not self.errors:
            self._run([])

    def _compile_first(self, pair: WorkerPair) -> None:
        started = self._sides.own_clock()
        pair.compile_first(
            cold=True, timed=COMPILE in self.tests or any(map(_is_time, self._levels))
        )
        self._compiling = self._sides.own_clock() - started
        if COMPILE not in self.tests:
            return
        taken = {side: own.first_compile for side, own in pair.lives.items() if own.first_compile}
        if len(taken) < len(SIDES):
            del self.tests[COMPILE]
            return
        self._first_compile, self._compile_samples = FirstCompile(taken), taken
        if not self.cell.backend.compiles_afresh or self._first_compile.is_conclusive:
            del self.tests[COMPILE]

    def _time(self, pair: WorkerPair, phase: Phase) -> Timed:
        if phase is COMPILE and self._first_compile and self._first_compile.is_long:
            return pair.time_in_slices(phase)
        # Unequal batches favour one side, so they are never carried into another pair.
        if len({*self._sizes.get(phase, {}).values()}) != 1:
            self._sizes[phase] = pair.batch_sizes(phase)
        timed = pair.time(phase, self._sizes[phase], 2 * self.tests[phase].turns_needed)
        if phase is COMPILE:
            self._compile_samples = timed.last
        return timed

    def _sample(self, pair: WorkerPair, phases: Sequence[Phase]) -> None:
        pair.group.move_to_timing_cores()
        for phase, test in self.open_tests.items():
            if phase not in phases:
                continue
            timed = self._time(pair, phase)
            pair.at_once(partial(Life.check_calls, phase=phase))
            self._times[phase].append(timed.means)
            self._disturbed[phase] += int(timed.disturbed)
            test.add(timed.log_ratio, timed.turns)

    def _try_alone(self, side: str) -> None:
        """Whether a cell is lost, new or broken throughout depends on the other side."""
        sides = self._sides
        measurer = Measurer(sides.targets[side], sides.engine, sides.folder / side)
        ((result, *_),) = measurer.measure({sides.cell_on(side, self.cell): [self.cell.main_phase]})
        if result.figure is not None:
            self._alone[side] = result.figure
        else:
            self.errors[side] = result.error

    def _verdict(self, phase: Phase, change: Shift) -> CellVerdict:
        items = self._items if phase is STEADY and len(self._items) == len(SIDES) else []
        return replace(CellVerdict.of(self.cell, phase, change), items_per_call=items)

    def _paired_verdict(self, phase: Phase, test: SequentialTest) -> CellVerdict:
        times = self._times[phase][: test.pairs or None]
        before, after = (median(each[side] for each in times) for side in SIDES)
        verdict = replace(self._verdict(phase, test.shift), before=before, pairs=len(times))
        answer = test.answer
        if test.open and self._is_cleared(phase):
            return replace(verdict, change=Shift.SAME, after=after, reason=SAME_CALL)
        if answer is None or (test.open and not says_something(answer.low, answer.high)):
            return replace(verdict, after=after, reason=self._why_undecided(phase, test))
        # From the paired ratio, which is far steadier than a second median.
        verdict = replace(verdict, after=before * answer.ratio, **vars(answer))
        return (
            replace(verdict, reason=self._why_undecided(phase, test))
            if verdict.doubtful
            else verdict
        )

    def _why_undecided(self, phase: Phase, test: SequentialTest) -> str:
        """Return what kept the test from deciding, and what would let it."""
        pairs, disturbed = len(test.log_ratios), self._disturbed[phase]
        is_level = abs(self.estimate(phase)) <= math.log1p(test.threshold)
        if self.has_same_program and is_level and not phase.decisive:
            return "the program is the same, and no change has shown. --all measures it further"
        if disturbed and 2 * disturbed >= pairs:
            return (
                f"other work kept the machine busy in {disturbed} of {pairs} pair(s). "
                "Stop that work, and compare again"
            )
        needed = test.pairs_to_decide(DOUBT if phase.decisive else 1 + test.threshold)
        if needed is None:
            return (
                f"its {pairs} pairs disagree too much for any budget. "
                "--threads 1, or a quieter machine, makes them steadier"
            )
        cost = self._costs.get(phase, 0) + max(self._sides.collecting, default=0)
        return (
            f"it had {pairs} pair(s) of {cost:.1f} s each, and needs about {needed}. "
            f"Add about {math.ceil(cost * (needed - pairs))} s to --budget"
        )

    def _compile_verdict(self, first: FirstCompile) -> CellVerdict:
        test = self.tests.get(COMPILE)
        if test is None or (test.open and first.is_slow and len(test.log_ratios) < LOOKS[0]):
            verdict = first.judged(self._verdict(COMPILE, Shift.UNSURE))
        else:
            verdict = self._paired_verdict(COMPILE, test)
        seems_slower = test and self.estimate(COMPILE) > math.log1p(test.threshold)
        if test and seems_slower and verdict.change is Shift.UNSURE and self.has_other_program:
            verdict = replace(verdict, suspect=True, reason=self._why_undecided(COMPILE, test))
        return with_parts(verdict, self._compile_samples)

    def _level_verdict(self, phase: Phase, test: LevelTest) -> CellVerdict:
        before, after = test.levels
        reason = ""
        if test.shift is Shift.UNSURE:
            reason = "a change showed in the first pair, and not in every later one"
        elif after > test.limit:
            fit = "no longer fits" if test.passes_limit else "does not fit"
            reason = f"it {fit} the GPU's {quantity(test.limit, 'bytes')}"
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
        steady = self._verdict(
            STEADY if self.cell.is_written else self.cell.main_phase, Shift.UNSURE
        )
        if self.cell.main_phase is not STEADY:
            steady = replace(steady, own_unit=self.cell.main_phase.unit)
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

    @property
    def does_not_exist(self) -> bool:
        """Whether both sides skip it on purpose, or for want of a GPU."""
        skips = [error for error in self.errors.values() if error.status is Status.SKIPPED]
        on_purpose = all(error.blame is Blame.UNKNOWN for error in skips)
        return len(skips) == len(SIDES) and (on_purpose or self.cell.backend.device == "gpu")

    def _timed_verdicts(self) -> list[CellVerdict]:
        sampled = [phase for phase in self.tests if self._times[phase] and phase is not COMPILE]
        found = [self._paired_verdict(phase, self.tests[phase]) for phase in sampled]
        first = self._first_compile
        if first and (first.is_slow or self._times[COMPILE] or COMPILE not in self.tests):
            found.append(self._compile_verdict(first))
        return found

    def verdicts(self) -> list[CellVerdict]:
        found = self._timed_verdicts()
        for phase, levels in self._levels.items():
            if levels.pairs and not self._follows(phase):
                found.append(self._level_verdict(phase, levels))
        found += [test.judged(self._verdict(p, Shift.SAME)) for p, test in self._metrics.items()]
        if len(set(self._compiles)) > 1:
            counted = MetricTest(Rule(0, lower_is_better=True), [self._compiles])
            found.append(counted.judged(self._verdict(named("track_compiles"), Shift.SAME)))
        if found:
            found[0] = replace(found[0], program=self._program)
        if found and self._result_change and UNREPEATABLE not in self.notes:
            found[0] = replace(found[0], result_change=self._result_change)
        if not self.errors:
            return found
        # A change that was settled stays so, whatever happens later.
        ending = self._after_failure()
        settled = [each for each in found if each.shifted or each.result_change]
        known = {each.phase for each in settled}
        if ending is None or (ending.change is Shift.UNSURE and ending.phase in known):
            return settled
        return [ending, *settled]
