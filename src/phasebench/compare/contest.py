"""Everything that is learnt about one cell, a pair of processes at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median
from time import monotonic

from ..errors import CellError
from ..measure import phases as catalogue
from ..measure.cell import Cell
from ..measure.phases import Phase
from ..measure.sampling import COSTLY_SECONDS, SLOW_SECONDS
from .pair import BASE, HEAD, SIDES, Arena, Pair, Sample, SideFailed
from .statistics import Question
from .verdict import Finding, Shift

# Single samples of identical code have differed by 1.7 times on shared cores.
COARSE_FACTOR = 2.0
# Compiling comes last, because it throws the warm program away.
ORDER = (catalogue.STEADY, catalogue.SETUP, catalogue.COMPILE)


class Contest:
    def __init__(
        self,
        arena: Arena,
        cell: Cell,
        phases: Sequence[Phase],
        thresholds: Mapping[str, float],
        error_rate: float,
    ) -> None:
        self.cell, self._arena = cell, arena
        self._phases = [phase for phase in ORDER if phase in phases]
        self.questions = {
            phase: Question(thresholds[phase.name], error_rate) for phase in self._phases
        }
        self._samples: dict[Phase, list[Sample]] = {phase: [] for phase in self._phases}
        self._sizes: dict[Phase, dict[str, int]] = {}
        self._single_compile: dict[str, float] | None = None
        self._alone: float | None = None  # the time of the side that works, if only one does
        self._worked = False  # on both sides, for a whole pair
        self.errors: dict[str, CellError] = {}
        self._costs: dict[Phase, float] = {}  # the seconds of its latest pair

    @property
    def open_questions(self) -> dict[Phase, Question]:
        return {} if self.errors else {p: q for p, q in self.questions.items() if q.open}

    def cost(self, phase: Phase) -> float:
        """The seconds that a pair for this phase is likely to take."""
        return self._costs.get(phase, min(self._costs.values(), default=0))

    def run_first_pair(self) -> None:
        """Compile, validate and sample everything once."""
        self._run(self._phases, first=True)

    def run_pair(self, phase: Phase) -> None:
        """Sample this phase, and the cheap ones too while the processes are there."""
        started = monotonic()
        self._run([catalogue.STEADY, catalogue.SETUP, phase])
        self._costs[phase] = monotonic() - started

    def _run(self, phases: Sequence[Phase], first: bool = False) -> None:
        try:
            with self._arena.start(self.cell) as pair:
                if first:
                    self._compile_first(pair)
                    # Where there is no reference, the head is checked against what this gives.
                    pair.ask(BASE, "validate")
                self._sample(pair, phases)
            self._worked = True
        except SideFailed as failure:
            self.errors = failure.errors
            for side in set(SIDES) - set(self.errors):
                self._try_alone(side)

    def _compile_first(self, pair: Pair) -> None:
        seconds = pair.at_once("time_first_compile")
        if catalogue.COMPILE not in self.questions:
            return
        if None in seconds.values():
            del self.questions[catalogue.COMPILE]
        elif (
            not self.cell.backend.can_forget
            or min(seconds.values()) > SLOW_SECONDS
            or max(seconds.values()) > COSTLY_SECONDS
        ):
            del self.questions[catalogue.COMPILE]
            self._single_compile = seconds

    def _sample(self, pair: Pair, phases: Sequence[Phase]) -> None:
        pair.at_once("validate")
        pair.at_once("confine", self._arena.shared_cores)
        for phase, question in self.open_questions.items():
            if phase not in phases:
                continue
            # Unequal batches favour one side, so they are never carried into another pair.
            if phase is not catalogue.COMPILE and len({*self._sizes.get(phase, {}).values()}) != 1:
                self._sizes[phase] = pair.batch_sizes(phase.name)
            sample = pair.take_turns(phase.name, self._sizes.get(phase))
            if phase is catalogue.STEADY:
                pair.at_once("validate_timed_calls")
            self._samples[phase].append(sample)
            question.add(sample.log_ratio)

    def _try_alone(self, side: str) -> None:
        """Whether a cell is lost, new or broken throughout depends on the other side."""
        try:
            with self._arena.start(self.cell, (side,)) as pair:
                self._alone = median(pair.ask(side, "measure", "steady")["samples"])
        except SideFailed as failure:
            self.errors |= failure.errors

    def _finding(self, phase: Phase, change: Shift) -> Finding:
        return Finding(self.cell.method(phase), self.cell.params, phase.name, change)

    def _paired_finding(self, phase: Phase, question: Question) -> Finding:
        samples = self._samples[phase][: question.pairs or None]
        before = median(sample.before for sample in samples)
        finding = replace(self._finding(phase, question.shift), before=before, pairs=len(samples))
        if (answer := question.answer) is None:
            return replace(finding, after=median(sample.after for sample in samples))
        # From the paired ratio, which is far steadier than a second median.
        return replace(finding, after=before * answer.ratio, **vars(answer))

    def _coarse_finding(self, seconds: Mapping[str, float]) -> Finding:
        ratio = seconds[HEAD] / seconds[BASE]
        low, high = ratio / COARSE_FACTOR, ratio * COARSE_FACTOR
        change = Shift.SLOWER if low > 1 else Shift.FASTER if high < 1 else Shift.SAME
        return replace(
            self._finding(catalogue.COMPILE, change),
            before=seconds[BASE],
            after=seconds[HEAD],
            ratio=ratio,
            low=low,
            high=high,
            pairs=1,
            reason=f"too costly to repeat: one sample, judged at a factor of {COARSE_FACTOR:g}",
        )

    def findings(self) -> list[Finding]:
        """Nothing, for a cell that works on neither side."""
        if len(self.errors) == len(SIDES):
            return []
        if error := self.errors.get(HEAD):
            lost = self._finding(catalogue.STEADY, Shift.LOST)
            return [replace(lost, before=self._alone, reason=str(error))]
        reason = f"on the base, {self.errors[BASE]}" if self.errors else ""
        # A base that worked once and then broke does not make the cell new, which would pass.
        if self.errors and not self._worked:
            new = self._finding(catalogue.STEADY, Shift.NEW)
            return [replace(new, after=self._alone, reason=reason)]
        found = [replace(self._paired_finding(*q), reason=reason) for q in self.questions.items()]
        return found + [self._coarse_finding(once) for once in [self._single_compile] if once]
