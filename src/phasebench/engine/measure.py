"""One target measures some cells, with as few processes and compiles as can be.

The cells that a finding will set side by side form a group. Each compiles alone, and then they
take turns. One worker serves all the phases of a cell, except those that need a new process.
"""

import secrets
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import Unsupported
from ..model import machine, phases
from ..model.cell import Cell
from ..model.phases import Phase, Sampling, in_sampling_order
from ..model.target import Target
from ..results.result import Result
from ..worker.requests import Sample, Take
from .cell_run import CellRun
from .group import Engine, Group
from .life import Life
from .sampling import Samples, sample_count, turns_to_fill

Cells = Mapping[Cell, Sequence[Phase]]
LARGEST_GROUP = 16
# Short, so that all the cells of a group meet the same moods of the machine.
LONGEST_TURN = 0.02
UNCHECKED = "its result is unchecked, as it has no reference and no other backend ran beside it"


def _needs_processes(run: CellRun, phase: Phase) -> bool:
    # A second compile in one process would leave out the tuning.
    is_tuned = phase is phases.COMPILE and run.cell.backend.tunes
    is_cold = phase is phases.STEADY and run.life.is_cold
    return phase.sampling is Sampling.PROCESSES or is_tuned or is_cold


def _groups(cells: Cells) -> Iterator[list[Cell]]:
    """Yield the cells of one workload at one size."""
    found: dict[object, list[Cell]] = {}
    for cell in cells:
        found.setdefault((cell.benchmark, cell.size), []).append(cell)
    for group in found.values():
        group.sort(key=lambda cell: cell.axes)
        for start in range(0, len(group), LARGEST_GROUP):
            yield group[start : start + LARGEST_GROUP]


def with_their_groups(due: Cells, among: Cells) -> dict[Cell, list[Phase]]:
    """Add the steady time of each cell that takes turns with one whose steady time is due."""
    found = {cell: list(wanted) for cell, wanted in due.items()}
    places = {(cell.benchmark, cell.size) for cell in due if phases.STEADY in due[cell]}
    for cell, wanted in among.items():
        if phases.STEADY in wanted and (cell.benchmark, cell.size) in places:
            found[cell] = list(dict.fromkeys([*found.get(cell, ()), phases.STEADY]))
    return found


def _note_unchecked(runs: Sequence[CellRun]) -> None:
    checked = {run.cell.task_key for run in runs if run.checked_against_another}
    for run in runs:
        if run.is_first_to_run and run.cell.task_key not in checked:
            run.notes.append(UNCHECKED)


@dataclass(frozen=True)
class Measurer:
    target: Target
    engine: Engine
    folder: Path  # for the cells' disk caches, and the results that they check each other by
    profile_file: Path | None = None

    def cache(self, cell: Cell) -> Path:
        return self.folder / cell.key

    def measure(self, cells: Cells) -> Iterator[list[Result]]:
        """Yield each cell's results as soon as it ends."""
        pending = deque(_groups(cells))
        while pending:
            members = pending.popleft()
            runs = self._measure_group({cell: cells[cell] for cell in members})
            if len(runs) < len(members):
                pending.appendleft(members[len(runs) :])
            self._add_rounds(runs)
            for run in runs:
                if run.may_lack_memory and len(members) > 1:
                    # The others may have held the memory that it needed.
                    pending.appendleft([run.cell])
                    continue
                for phase in run.pending():
                    with run.during(phase):
                        self._sample_processes(run, phase)
                yield run.finish(self.engine.settings.profile.name)

    def _add_rounds(self, runs: Sequence[CellRun]) -> None:
        by_cell = {run.cell: run for run in runs}
        for number in count(1):
            wanted = {run.cell: run.wanted_in_round(number) for run in runs}
            due = {cell: phases for cell, phases in wanted.items() if phases}
            if not due:
                return
            while due:
                for later in self._measure_group(due):
                    by_cell[later.cell].add_round(later, number)
                    del due[later.cell]

    def _start(self, group: Group, cells: Cells) -> list[CellRun]:
        runs = []
        for cell, wanted in cells.items():
            if any(phase.cold for phase in wanted):
                shutil.rmtree(self.cache(cell), ignore_errors=True)
            runs.append(CellRun(cell, wanted, group.add(self.target, cell, self.cache(cell))))
        errors = group.at_once(lambda life: life.start(self.profile_file))
        group.move_to_timing_cores()
        for run in runs:
            if run.life in errors:
                run.end(errors[run.life])
        return runs

    def _load(self, life: Life) -> None:
        life.load(self.folder / life.cell.task_key, life.cell.contender)

    def _measure_group(self, cells: Cells) -> list[CellRun]:
        """Measure as many of the first cells as there is memory for."""
        admitted: list[CellRun] = []
        with Group(self.engine) as group:
            runs = self._start(group, cells)
            reserve = machine.available_memory() / 2
            for run in runs:
                if admitted and machine.available_memory() < reserve:
                    break
                admitted.append(run)
                if not run.error:
                    with run.during():
                        self._prepare(run)
            for phase in in_sampling_order({phase for run in admitted for phase in run.wanted}):
                if phase.sampling is Sampling.TURNS:
                    due = (run for run in admitted if run.wants(phase))
                    self._sample_in_turns([r for r in due if not _needs_processes(r, phase)], phase)
            for run in admitted:
                for phase in run.pending():
                    if not _needs_processes(run, phase):
                        self._sample_alone(run, phase)
                if run.is_alive:
                    with run.during():
                        run.life.finish()
                run.life.process.close()
        _note_unchecked(admitted)
        return admitted

    def _prepare(self, run: CellRun) -> None:
        """Take a cell through its life up to the turns."""
        life = run.life
        self._load(life)
        if not any(phase.needs_program for phase in run.wanted):
            return
        timed = phases.COMPILE in run.wanted and not _needs_processes(run, phases.COMPILE)
        life.compile_first(cold=timed)
        if life.first_compile is None:
            for phase in filter(run.wants, (phases.COMPILE, phases.CACHED)):
                run.end(Unsupported("this program compiles nothing"), phase)
        life.read_figures(run.wanted)
        for phase, sample in life.figures.items():
            if phase is phases.WARM_UP and life.first_compile:
                # That time is counted as the first compile's.
                self._keep_one(run, phase, sample, clocked=0)
            else:
                self._keep_one(run, phase, sample)
        for phase, error in life.skipped.items():
            run.end(error, phase)
        # Whether the program is right comes before any other phase can fail.
        life.validate()
        for phase in run.pending():
            if phase.early:
                self._sample_alone(run, phase)
        if life.first_compile and timed and run.wants(phases.COMPILE):
            # The first also loads the compiler, so it is kept only when another costs too much.
            repeat = run.cell.attributes_of(phases.COMPILE.name).repeat
            is_repeated = repeat > 1 or sample_count(life.first_compile.value, 2) > 1
            if run.cell.backend.can_forget and is_repeated:
                self._sample_alone(run, phases.COMPILE)
            else:
                self._keep_one(run, phases.COMPILE, life.first_compile, clocked=0)

    def _keep_one(self, run: CellRun, phase: Phase, sample: Sample, **more: Any) -> None:
        samples = Samples(1, self.engine.settings.keep_disturbed)
        samples.add(sample)
        run.keep(phase, samples, **more)

    def _sample_alone(self, run: CellRun, phase: Phase) -> None:
        settings = self.engine.settings
        if phase.compiling and run.life.first_compile and not run.cell.backend.can_forget:
            # Every compile is a long one here.
            samples = Samples(1, settings.keep_disturbed, retakes=False)
        elif phase.sampling is Sampling.REPEATED:
            samples = Samples(phase.samples or settings.profile.samples, settings.keep_disturbed)
            samples = samples.following(run.cell.attributes_of(phase.name))
        else:
            samples = Samples(1, settings.keep_disturbed)
        self._fill({run: samples}, phase)

    def _sample_in_turns(self, runs: Sequence[CellRun], phase: Phase) -> None:
        settings, profile = self.engine.settings, self.engine.settings.profile
        length = min(LONGEST_TURN, profile.sample_time * phase.share)
        seconds = profile.samples * profile.sample_time * phase.share
        samples = {}
        for run in runs:
            with run.during(phase):
                batch = run.life.batch_for(phase, length)
                samples[run] = Samples.in_batches(
                    phase, batch, length, seconds, profile.samples, settings.keep_disturbed
                ).following(run.cell.attributes_of(phase.name))
        self._fill(samples, phase)

    def _fill(self, samples: Mapping[CellRun, Samples], phase: Phase) -> None:
        runs = {run.life: run for run in samples}
        for turn in turns_to_fill({run.life: own for run, own in samples.items()}, phase):
            for life, error in turn.errors.items():
                runs[life].end(error, phase)
        group = secrets.token_hex(4) if len(samples) > 1 else ""
        for run, own in samples.items():
            if run.wants(phase):
                with run.during(phase):
                    run.life.check_calls(phase)
                    run.keep(phase, own, group=group)

    def _sample_processes(self, run: CellRun, phase: Phase) -> None:
        settings = self.engine.settings
        times_import = phase is phases.IMPORT
        wanted = settings.profile.samples if times_import else settings.profile.processes
        attributes = run.cell.attributes_of(phase.name)
        samples = Samples(wanted, settings.keep_disturbed).following(attributes)
        while samples.missing:
            # Importing is most of what these cost, so they do it together, unless it is timed.
            fitting = machine.available_memory() // (2 * run.latest_life.process.peak_memory + 1)
            together = 1 if times_import else max(1, min(samples.missing, fitting))
            with Group(self.engine) as group:
                lives = [self._add_process(group, run.cell, phase) for _ in range(together)]
                errors = group.at_once(lambda life: life.start(self.profile_file))
                group.move_to_timing_cores()
                for life in lives:
                    if not samples.missing:
                        break
                    # The deadline is the whole cell's.
                    life.process.spent += run.latest_life.process.spent
                    run.later_lives.append(life)
                    if life in errors:
                        raise errors[life]
                    self._load(life)
                    samples.add(life.ask(Take(phase.name, watch=True, turn=len(samples.taken))))
                    life.process.close()
        run.keep(phase, samples)

    def _add_process(self, group: Group, cell: Cell, phase: Phase) -> Life:
        cache = Path(tempfile.mkdtemp(dir=self.folder)) if phase.cold else self.cache(cell)
        return group.add(self.target, cell, cache)
