"""Has one pair of fresh workers show what it can of some phases. It knows of no threshold."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..analysis.questions import BASE, COMPILES, HEAD, SIDES, Failure, Observation, Reading, Topic
from ..analysis.verdict import ProgramChange
from ..errors import Blame, CellError
from ..model.cell import Cell
from ..model.phases import COMPILE, Phase, Sampling, in_sampling_order
from ..worker.requests import Examine, Identify, Recall, Take
from .differences import Differences
from .life import Life
from .measure import Measurer
from .pairs import LONGEST_PAIR, SideFailed, Sides, WorkerPair, in_slices

# A further pair samples for this many times as long as it took to start, if that is over its pace.
USE_OF_A_START = 1.25
# In a suite of more cells than this, the first pairs share the time that so many would get.
MOST_FULL_PAIRS, SHORTEST_PAIR = 50, 0.03
# In seconds. Loading the compiler is a small part of a first compile that takes this long.
DEAR_COMPILE = 1.0


def program_change(pair: WorkerPair) -> ProgramChange | None:
    """It has to come before the workers validate."""
    if not pair.lives[HEAD].cell.backend.lowers:
        return None
    found = pair.answers(Examine())
    base, head = found[BASE], found[HEAD]
    if base is None or head is None:
        return None
    same: bool | None = None
    if any(head.counts.get(name, count) != count for name, count in base.counts.items()):
        same = False
    elif base.identity and head.identity:
        versions = [life.environment["versions"] for life in pair.lives.values()]
        same = base.identity == head.identity and versions[0] == versions[1]
    return ProgramChange(same, base.counts, head.counts)


def _note_results(pair: WorkerPair, seen: Observation) -> None:
    base, head = (pair.lives[side].validated for side in SIDES)
    assert base and head
    seen.notes = [*base.notes, *head.notes]
    changes = {BASE: base.changed, HEAD: head.changed}
    seen.result_changes = {side: change for side, change in changes.items() if change}
    items = [own.facts.get("items_per_call", 0) for own in (base, head)]
    seen.items_per_call = items if all(items) else []
    before, after = (own.facts.get("compiles", 1) for own in (base, head))
    if before != after:
        seen.readings[COMPILES] = Reading(before, after)


def _note_figures(pair: WorkerPair, seen: Observation) -> None:
    base, head = pair.lives[BASE].figures, pair.lives[HEAD].figures
    for phase in (each for each in head if each in base):
        capacity = head[phase].extra.get("available")
        seen.readings[phase.name] = Reading(base[phase].value, head[phase].value, capacity=capacity)
    for side, life in pair.lives.items():
        for phase, error in life.skipped.items():
            seen.lacking.setdefault(phase.name, {})[side] = error.reason


def _time_compile(pair: WorkerPair, turns: int, seen: Observation) -> None:
    """`turns` are those that the first compile took."""
    first = {side: life.first_compile for side, life in pair.lives.items() if life.first_compile}
    if len(first) < len(SIDES):
        seen.lacking[COMPILE.name] = {
            side: "it compiles nothing" for side in SIDES if side not in first
        }
        return
    # The first also loads the compiler, so it counts only where another is dear or impossible.
    is_slow = min(sample.value for sample in first.values()) > DEAR_COMPILE
    if is_slow or not pair.lives[HEAD].cell.backend.compiles_afresh:
        seen.readings[COMPILE.name] = in_slices([first], turns)
    else:
        seen.readings[COMPILE.name] = pair.time_in_slices(COMPILE, COMPILE.by_turns.pace.seconds)


def _of_method(pair: WorkerPair, method: Phase, seen: Observation) -> None:
    if method.sampling is Sampling.TURNS:
        seen.readings[method.name] = pair.time(method)
    else:
        taken = pair.answers(Take(method.name))
        seen.readings[method.name] = Reading(taken[BASE].value, taken[HEAD].value)


class Observer:
    def __init__(self, sides: Sides, shortcuts: bool = True, cells: int = 1) -> None:
        """Without `shortcuts`, no cell is said to do the same work on both sides."""
        self._sides, self._shortcuts, self._clock = sides, shortcuts, sides.engine.clock
        self._first_share = min(1, MOST_FULL_PAIRS / cells)
        self.differences: dict[tuple[Path, ...], Differences] = {}

    def differences_for(self, cell: Cell) -> Differences:
        base, head = (self._sides.targets[side].of(cell.backend) for side in SIDES)
        key = base.python, head.python, *base.path, *head.path
        if key not in self.differences:
            self.differences[key] = Differences.between(base, head)
        return self.differences[key]

    def _note_work(self, pair: WorkerPair, cell: Cell, seen: Observation) -> None:
        differences = self.differences_for(cell)
        fingerprints = [
            fingerprint
            for side, fingerprint in pair.answers(Recall()).items()
            if differences.watched[side]
        ]
        seen.edits_run = differences.edits_run(fingerprints)
        seen.saw_all = not any(each.is_partial or each.read for each in fingerprints)
        seen.differs_otherwise = (
            not differences.are_only_functions(fingerprints)
            or cell in self._sides.uses_base_version
        )
        has_other_program = seen.program is not None and seen.program.same is False
        differs = seen.edits_run or seen.differs_otherwise or has_other_program
        seen.same_work = self._shortcuts and not differs

    def _seconds_for(self, phase: Phase, is_first: bool, starting: float) -> float:
        seconds = phase.by_turns.pace.seconds
        if is_first:
            return max(seconds * self._first_share, SHORTEST_PAIR)
        used = min(USE_OF_A_START * starting, LONGEST_PAIR) if phase.decisive else 0
        return max(seconds, used)

    def observe(self, topic: Topic, phases: Sequence[Phase], is_first: bool) -> Observation:
        cell, began = topic.cell, self._clock()
        seen, errors = self._pair(topic, phases, is_first)
        has_own_version = cell in self._sides.base_versions.keys() - self._sides.uses_base_version
        if is_first and BASE in errors and not seen.readings and has_own_version:
            self._sides.uses_base_version.add(cell)
            seen, errors = self._pair(topic, phases, is_first)
        for side in SIDES:
            # The other worker may have taken the memory that this one needed.
            if errors and (side not in errors or errors[side].blame is Blame.ENVIRONMENT):
                self._try_alone(topic, side, seen, errors)
        seen.failures = {side: Failure(e.status, e.reason, e.blame) for side, e in errors.items()}
        if cell in self._sides.uses_base_version:
            seen.notes.append("the base ran its own version of the benchmark")
        seen.seconds = self._clock() - began
        return seen

    def _pair(
        self, topic: Topic, phases: Sequence[Phase], is_first: bool
    ) -> tuple[Observation, dict[str, CellError]]:
        seen, cell = Observation(), topic.cell
        watched, began = self.differences_for(cell).watched if is_first else {}, self._clock()
        # A compiler that tries kernels must choose anew, or one lucky choice would win every pair.
        is_cold = is_first or cell.backend.tunes or any(phase.afresh for phase in phases)
        if is_cold and not topic.method:
            self._sides.empty_caches(cell)
        try:
            with self._sides.pair(cell, watched=watched) as pair:
                if topic.method:
                    _of_method(pair, topic.method, seen)
                else:
                    seen.seconds = self._clock() - began
                    self._of_cell(pair, in_sampling_order(phases), is_first, is_cold, seen)
                if is_first:
                    self._note_work(pair, cell, seen)
                    self._note_accounts(pair, seen)
        except SideFailed as failure:
            seen.same_work = False
            return seen, failure.errors
        return seen, {}

    def _of_cell(
        self,
        pair: WorkerPair,
        phases: Sequence[Phase],
        is_first: bool,
        is_cold: bool,
        seen: Observation,
    ) -> None:
        levels = [phase for phase in phases if not phase.is_metric]
        early = [phase for phase in levels if phase.early]
        times_first_call = any(phase.unit == "seconds" for phase in early)
        began, turns = self._clock(), 0
        if is_cold or early:
            turns = pair.compile_first(is_cold, timed=times_first_call or COMPILE in phases)
        seen.compiling = self._clock() - began if is_cold else 0
        (pair.in_any_order if times_first_call else pair.at_once)(
            lambda life: life.read_figures(levels)
        )
        if is_first:
            seen.program = program_change(pair)
            # Without a reference, the head is checked against what the base first gave.
            pair.base_then_head(Life.validate)
        else:
            pair.at_once(Life.validate)
        _note_results(pair, seen)
        _note_figures(pair, seen)
        for phase in (each for each in phases if each.sampling is Sampling.TURNS):
            starting = seen.seconds + self._clock() - began - seen.compiling
            seconds, cell = self._seconds_for(phase, is_first, starting), pair.lives[HEAD].cell
            if is_first:
                self._note_work(pair, cell, seen)
            # While the work seems the same, the head's calls alone can go on to confirm that.
            reading = pair.time(phase, seconds, is_brief=seen.same_work)
            if seen.same_work and self.differences_for(cell).functions:
                pair.call_on(phase)
            pair.at_once(partial(Life.check_calls, phase=phase))
            seen.readings[phase.name] = reading
        pair.at_once(lambda life: life.read_figures(levels, early=False))
        if COMPILE in phases:
            _time_compile(pair, turns, seen)
        pair.in_any_order(lambda life: life.read_metrics([p for p in phases if p.is_metric]))
        _note_figures(pair, seen)

    def _note_accounts(self, pair: WorkerPair, seen: Observation) -> None:
        for side, inputs in pair.answers(Identify()).items():
            seen.accounts[side] = {"environment": pair.lives[side].environment, "inputs": inputs}

    def _try_alone(
        self, topic: Topic, side: str, seen: Observation, errors: dict[str, CellError]
    ) -> None:
        """Whether a cell is lost, new or broken throughout depends on the other side."""
        sides, phase = self._sides, topic.method or topic.cell.main_phase
        measurer = Measurer(sides.targets[side], sides.engine, sides.folder / side)
        ((result, *_),) = measurer.measure({sides.cell_on(side, topic.cell): [phase]})
        if result.figure is not None:
            seen.alone[side] = result.figure
        else:
            errors[side] = result.error
