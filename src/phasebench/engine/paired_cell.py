"""One cell on two targets. Everything about it is learnt a pair of fresh workers at a time."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from ..analysis.levels import LevelTest
from ..analysis.statistics import SequentialTest
from ..analysis.verdict import DOUBT, CellVerdict, Shift, says_something
from ..errors import Blame, CellError, Status
from ..model.cell import Cell
from ..model.phases import BY_LEVELS, BY_TURNS, COMPILE, STEADY, Phase, Sampling, in_sampling_order
from .life import Life
from .measure import Measurer
from .pairs import BASE, HEAD, SIDES, SideFailed, Sides, WorkerPair
from .sampling import COSTLY_SECONDS, SLOW_SECONDS

# Single samples of identical code have differed by 1.7 times on shared cores.
COARSE_FACTOR = 2.0
UNREPEATABLE = "its result differs from process to process, so no change in it can be seen"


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
        self._levels = {phase: LevelTest(phase, thresholds[phase.name]) for phase in sized}
        # By phase, each pair's median time on either side.
        self._times: dict[Phase, list[dict[str, float]]] = {phase: [] for phase in self._phases}
        self._disturbed: Counter[Phase] = Counter()  # pairs
        self._sizes: dict[Phase, dict[str, int]] = {}
        self._single_compile: dict[str, float] | None = None
        self._alone: dict[str, float | None] = {}  # after a failure, the time of a side that works
        self.errors: dict[str, CellError] = {}
        self.notes: dict[str, None] = {}  # an ordered set of what a reader should know
        self._result_change = ""
        self._costs: dict[Phase, float] = {}  # the seconds of its latest pair
        self._compiling = 0.0  # the seconds of its first pair that no later one will spend

    @property
    def open_tests(self) -> dict[Phase, SequentialTest]:
        return {} if self.errors else {p: test for p, test in self.tests.items() if test.open}

    @property
    def open_levels(self) -> list[Phase]:
        """The phases that are judged by a rule, and whose change more pairs have to confirm."""
        if self.errors:
            return []
        return [p for p, test in self._levels.items() if test.open and not self._follows(p)]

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
        started = self._sides.engine.clock()
        everything = [*self._phases, *self._levels]
        self._run(everything, first=True)
        if self._base_failed and self.cell in self._sides.base_versions:
            self._sides.uses_base_version.add(self.cell)
            self._sides.empty_caches(self.cell)
            self.errors, self._alone = {}, {}
            for test in self._levels.values():
                test.pairs.clear()
            started = self._sides.engine.clock()
            self._run(everything, first=True)
        seconds = self._sides.engine.clock() - started - self._compiling
        self._costs = dict.fromkeys(self._phases, seconds)

    @property
    def _base_failed(self) -> bool:
        return BASE in self.errors and BASE not in self._alone and not any(self._times.values())

    def run_pair(self, phase: Phase) -> None:
        """Sample this phase, and the cheap ones too while the workers are there."""
        started = self._sides.engine.clock()
        if phase in self._levels:
            wanted = self.open_levels
        else:
            wanted = [phase, *(each for each in BY_TURNS if each.sampling is Sampling.TURNS)]
        self._run(wanted)
        self._costs[phase] = self._sides.engine.clock() - started

    def _run(self, phases: Sequence[Phase], first: bool = False) -> None:
        levels = [phase for phase in self._levels if phase in phases]
        if not first and any(phase.by_levels.afresh for phase in levels):
            self._sides.empty_caches(self.cell)
        try:
            with self._sides.pair(self.cell) as pair:
                if first:
                    self._compile_first(pair)
                elif levels:
                    pair.at_once(lambda life: life.compile_first(cold=False))
                # One at a time, since the first call is timed.
                pair.in_any_order(lambda life: life.read_figures(levels))
                if first:
                    # Without a reference, the head is checked against what the base first gave.
                    pair.base_then_head(Life.validate)
                else:
                    pair.at_once(Life.validate)
                self._note_results(pair)
                self._sample(pair, phases)
                pair.at_once(lambda life: life.read_figures(levels, early=False))
                self._keep_levels(pair, levels)
        except SideFailed as failure:
            self.errors = failure.errors
            for side in SIDES:
                # The other worker may have taken the memory that this one needed.
                if side not in self.errors or self.errors[side].blame is Blame.ENVIRONMENT:
                    self._try_alone(side)

    def _note_results(self, pair: WorkerPair) -> None:
        base, head = (pair.lives[side].validated for side in SIDES)
        assert base and head
        self.notes |= dict.fromkeys([*base.notes, *head.notes])
        if base.changed:
            self.notes[UNREPEATABLE] = None
        self._result_change = self._result_change or head.changed

    def _keep_levels(self, pair: WorkerPair, wanted: Sequence[Phase]) -> None:
        base, head = pair.lives[BASE].figures, pair.lives[HEAD].figures
        for phase, test in self._levels.items():
            if phase in base and phase in head:
                test.pairs.append((base[phase].value, head[phase].value))
            elif phase in wanted:
                # No further pair could confirm it.
                test.pairs.clear()

    def confirm_result_change(self) -> None:
        """A second pair shows whether the base even agrees with itself."""
        if self._result_change and not self.errors:
            self._run([])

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
            # The budget might not buy enough pairs of so slow a compile, and one shows this much.
            or max(seconds.values()) > max(SLOW_SECONDS, COARSE_FACTOR**2 * min(seconds.values()))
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
            timed = pair.time(phase, self._sizes[phase], 2 * test.turns_needed)
            pair.at_once(partial(Life.check_calls, phase=phase))
            self._times[phase].append(timed.means)
            self._disturbed[phase] += int(timed.disturbed)
            test.add(timed.log_ratio, timed.turns)

    def _try_alone(self, side: str) -> None:
        """Whether a cell is lost, new or broken throughout depends on the other side."""
        sides = self._sides
        measurer = Measurer(sides.targets[side], sides.engine, sides.folder / side)
        ((result,),) = measurer.measure({sides.cell_on(side, self.cell): [STEADY]})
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
        if 2 * disturbed >= pairs:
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
        cost = self._costs.get(phase, 0)
        return (
            f"it had {pairs} pair(s) of {cost:.1f} s each, and needs about {needed}. "
            f"Add about {math.ceil(cost * (needed - pairs))} s to --budget"
        )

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

    def _level_verdict(self, phase: Phase, test: LevelTest) -> CellVerdict:
        before, after = test.levels
        reason = ""
        if test.shift is Shift.UNSURE:
            reason = "a change showed in the first pair, and not in every later one"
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

    @property
    def does_not_exist(self) -> bool:
        """Whether both sides skip it on purpose, or for want of a GPU."""
        skips = [error for error in self.errors.values() if error.status is Status.SKIPPED]
        on_purpose = all(error.blame is Blame.UNKNOWN for error in skips)
        return len(skips) == len(SIDES) and (on_purpose or self.cell.backend.device == "gpu")

    def _timed_verdicts(self) -> list[CellVerdict]:
        found = [self._paired_verdict(p, test) for p, test in self.tests.items() if self._times[p]]
        if self._single_compile:
            found.append(self._coarse_verdict(self._single_compile))
        return found

    def verdicts(self) -> list[CellVerdict]:
        found = self._timed_verdicts()
        for phase, levels in self._levels.items():
            if levels.pairs and not self._follows(phase):
                found.append(self._level_verdict(phase, levels))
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
