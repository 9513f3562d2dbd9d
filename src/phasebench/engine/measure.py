"""One target measures some cells, with as few processes and compiles as can be.

The cells that a finding will set side by side form a group. Each compiles alone, and then they
take turns. One worker serves all the phases of a cell, except those that need a new process.
"""

import secrets
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any

from ..errors import Blame, CellError, Status, Unsupported
from ..model import machine, phases
from ..model.cell import Cell
from ..model.phases import Phase, Sampling
from ..model.settings import Settings
from ..model.target import Target
from ..results.result import Result
from ..worker.requests import Compile, Load, Sample, Take, Validate, Validated
from .sampling import Samples, sample_count
from .turns import Group, batch_for, take_turn
from .worker import Worker

Cells = Mapping[Cell, Sequence[Phase]]
LARGEST_GROUP = 16
# Short, so that all the cells of a group meet the same moods of the machine.
LONGEST_TURN = 0.02
NOT_VALIDATED = Validated([], is_own_witness=False)
UNCHECKED = "its result is unchecked, as it has no reference and no other backend ran beside it"
# These never need the program that the cell's first worker would compile.
WITHOUT_COMPILING = (phases.SETUP, phases.IMPORT, phases.FIRST_CALL)


@dataclass(eq=False)
class CellRun:
    """What is known about one cell while it is measured."""

    cell: Cell
    wanted: Sequence[Phase]
    results: dict[Phase, Result] = field(default_factory=dict)
    error: CellError | None = None  # what ended the whole cell
    workers: list[Worker] = field(default_factory=list)
    environment: dict[str, Any] = field(default_factory=dict)
    first_compile: Sample | None = None
    validated: Validated = NOT_VALIDATED

    @property
    def worker(self) -> Worker:
        return self.workers[-1]

    @property
    def checked_against_another(self) -> bool:
        return self.validated is not NOT_VALIDATED and not (
            self.error or self.validated.is_own_witness
        )

    def wants(self, phase: Phase) -> bool:
        return not self.error and phase in self.wanted and phase not in self.results

    def keep(self, phase: Phase, samples: Samples, **more: Any) -> None:
        self.results[phase] = samples.result(self.cell, phase, **more)

    def end(self, error: CellError, phase: Phase | None = None) -> None:
        """A skip of one phase ends only that. Anything else casts doubt on all of them."""
        if phase and error.status is Status.SKIPPED:
            self.results[phase] = Result.ended(self.cell, phase, error)
        else:
            place = f"in {phase.name}, " if phase else ""
            self.error = CellError(error.status, place + error.reason, error.blame)
            self.worker.close()

    @contextmanager
    def during(self, phase: Phase | None = None) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            self.end(error, phase)

    def finish(self, profile: str) -> list[Result]:
        accounts: dict[str, Any] = {
            "profile": profile,
            "environment": self.environment,
            "notes": self.validated.notes,
            "spent": self.worker.spent,
            "first_compiles": self.first_compile.value if self.first_compile else 0,
            "largest_process": max(worker.peak_memory for worker in self.workers),
        }
        ended = {p: Result.ended(self.cell, p, self.error) for p in self.wanted if self.error}
        return [replace((ended or self.results)[phase], **accounts) for phase in self.wanted]


def _needs_processes(cell: Cell, phase: Phase) -> bool:
    """A second compile in one process would leave out the tuning."""
    return phase.sampling is Sampling.PROCESSES or (phase is phases.COMPILE and cell.backend.tunes)


def _groups(cells: Cells) -> Iterator[list[Cell]]:
    """The cells of one workload at one size."""
    found: dict[object, list[Cell]] = {}
    for cell in cells:
        found.setdefault((cell.benchmark, cell.size), []).append(cell)
    for group in found.values():
        group.sort(key=lambda cell: cell.axes)
        yield from (group[at : at + LARGEST_GROUP] for at in range(0, len(group), LARGEST_GROUP))


@dataclass(frozen=True)
class Measurer:
    target: Target
    settings: Settings
    folder: Path  # for the cells' disk caches, and the results that they check each other by
    profile_file: Path | None = None

    def cache(self, cell: Cell) -> Path:
        return self.folder / cell.key

    def measure(self, cells: Cells) -> Iterator[list[Result]]:
        """Each cell's results, as soon as it ends."""
        # A framework's first import writes its bytecode, which would count as a cell's memory.
        sized = {c.backend.framework: c for c in cells if phases.PEAK_MEMORY in cells[c]}
        with Group(self.settings) as group:
            self._start(group, [CellRun(cell, ()) for cell in sized.values()])
        pending = deque(_groups(cells))
        while pending:
            runs = [CellRun(cell, cells[cell]) for cell in pending.popleft()]
            if left_over := self._measure_group(runs):
                pending.appendleft([run.cell for run in left_over])
            for run in (run for run in runs if run not in left_over):
                error = run.error
                if error and error.blame is Blame.ENVIRONMENT and len(runs) > 1:
                    # The others may have held the memory that it needed.
                    pending.appendleft([run.cell])
                    continue
                for phase in run.wanted:
                    if _needs_processes(run.cell, phase) and run.wants(phase):
                        with run.during(phase):
                            self._sample_processes(run, phase)
                yield run.finish(self.settings.profile.name)

    def _start(self, group: Group, runs: Sequence[CellRun]) -> None:
        for run in runs:
            if not set(run.wanted).isdisjoint(phases.COLD):
                shutil.rmtree(self.cache(run.cell), ignore_errors=True)
            run.workers.append(group.add(self.target, run.cell, self.cache(run.cell)))
        started = group.start(self.profile_file)
        for run in runs:
            if isinstance(answer := started[run.worker], CellError):
                run.end(answer)
            else:
                run.environment = answer.environment

    def _load(self, worker: Worker) -> None:
        stem = str(self.folder / worker.cell.task_key)
        worker.ask(Load(machine.available_memory(), stem, worker.cell.contender))

    def _measure_group(self, runs: list[CellRun]) -> list[CellRun]:
        """Returns those for which there was no room."""
        with Group(self.settings) as group:
            self._start(group, runs)
            reserve, admitted = machine.available_memory() / 2, 0
            for run in runs:
                if admitted and machine.available_memory() < reserve:
                    break
                admitted += 1
                if not run.error:
                    with run.during():
                        self._compile(run)
            for phase in (phases.STEADY, phases.SETUP, phases.TRANSFER, phases.GENERATE):
                self._take_turns([run for run in runs[:admitted] if run.wants(phase)], phase)
            for run in runs[:admitted]:
                for phase in (phases.ERROR, phases.NEW_LENGTH, phases.WHOLE_RUN):
                    self._sample_alone(run, phase)
                run.worker.close()
        checked = {run.cell.task_key for run in runs if run.checked_against_another}
        for run in runs:
            if run.validated.is_own_witness and run.cell.task_key not in checked:
                run.validated.notes.append(UNCHECKED)
        return runs[admitted:]

    def _compile(self, run: CellRun) -> None:
        """All that has to follow a cell's first compile. Memory comes before any reference."""
        self._load(run.worker)
        if set(run.wanted) <= set(WITHOUT_COMPILING):
            return
        timed = phases.COMPILE in run.wanted and not _needs_processes(run.cell, phases.COMPILE)
        first = run.first_compile = run.worker.ask(Compile(cold=timed))
        for phase in filter(run.wants, (phases.COMPILE, phases.CACHED)) if first is None else ():
            run.end(Unsupported("this program compiles nothing"), phase)
        for phase in (
            phases.PEAK_MEMORY,
            phases.DEVICE_MEMORY,
            phases.PROGRAM_MEMORY,
            phases.LOWER,
        ):
            self._sample_alone(run, phase)
        if first is not None and timed and run.wants(phases.COMPILE):
            # The first also loads the compiler, so it is kept only when another costs too much.
            if run.cell.backend.can_forget and sample_count(first.value, 2) > 1:
                self._sample_alone(run, phases.COMPILE)
            else:
                (only := self._samples(1)).add(first)
                run.keep(phases.COMPILE, only, clocked=0)
        if not run.error:
            run.validated = run.worker.ask(Validate())

    def _samples(self, wanted: int) -> Samples:
        return Samples(wanted, self.settings.keep_disturbed)

    def _sample_alone(self, run: CellRun, phase: Phase) -> None:
        if not run.wants(phase):
            return
        wanted = self.settings.profile.samples if phase.sampling is Sampling.REPEATED else 1
        # Where every compile is a long one, a disturbed sample is not taken again either.
        dear = phase.compiling and run.first_compile and not run.cell.backend.can_forget
        samples = self._samples(1 if dear else 5 if phase is phases.NEW_LENGTH else wanted)
        with run.during(phase):
            while samples.missing and not (dear and samples.taken):
                samples.add(run.worker.ask(Take(phase.name, watch=phase.unit == "seconds")))
            run.keep(phase, samples)

    def _take_turns(self, runs: Sequence[CellRun], phase: Phase) -> None:
        profile, numbers, samples = self.settings.profile, {}, {}
        length = min(LONGEST_TURN, profile.sample_time * phase.share)
        for run in runs:
            with run.during(phase):
                numbers[run], each = batch_for(run.worker, phase, length)
                fitting = profile.samples * profile.sample_time * phase.share / max(each, length)
                samples[run] = self._samples(max(profile.samples, round(fitting)))
        for turn in count():
            if not (
                active := [run for run in samples if run.wants(phase) and samples[run].missing]
            ):
                break
            taken = take_turn({run.worker: Take(phase.name, numbers[run], True) for run in active})
            for run in active:
                if isinstance(sample := taken[run.worker], CellError):
                    run.end(sample, phase)
                elif sample.value * numbers[run] < length / 4:
                    # The batch was sized during a disturbance that has passed.
                    numbers[run] = ceil(length / sample.value)
                else:
                    samples[run].add(sample, turn)
        group = secrets.token_hex(4) if len(samples) > 1 else ""
        for run in (run for run in samples if run.wants(phase)):
            with run.during(phase):
                if phase is phases.STEADY:
                    run.worker.ask(Validate(timed=True))
                run.keep(phase, samples[run], number=numbers[run], group=group)

    def _sample_processes(self, run: CellRun, phase: Phase) -> None:
        profile = self.settings.profile
        samples = self._samples(profile.samples if phase is phases.IMPORT else profile.processes)
        while samples.missing:
            # Importing is most of what these cost, so they do it together, unless it is timed.
            fitting = machine.available_memory() // (2 * run.worker.peak_memory + 1)
            together = 1 if phase is phases.IMPORT else max(1, min(samples.missing, fitting))
            with Group(self.settings) as group:
                caches = [self.cache(run.cell)] * together
                if phase is phases.COMPILE:
                    # The results of tuning are kept there too.
                    caches = [Path(tempfile.mkdtemp(dir=self.folder)) for _ in caches]
                workers = [group.add(self.target, run.cell, cache) for cache in caches]
                started = group.start(self.profile_file)
                for worker in (worker for worker in workers if samples.missing):
                    worker.spent += run.worker.spent
                    run.workers.append(worker)
                    if isinstance(error := started[worker], CellError):
                        raise error
                    self._load(worker)
                    samples.add(worker.ask(Take(phase.name, watch=True)))
                    worker.close()
        run.keep(phase, samples)
