"""What is known about one cell while a target measures it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import Blame, CellError, Status
from ..model.cell import Cell
from ..model.phases import STEADY, Phase, Sampling, in_sampling_order
from ..results.result import Result
from .life import Life
from .sampling import Samples

# Each round numbers its turns from another multiple of this.
MOST_TURNS = 10**6


@dataclass(eq=False)
class CellRun:
    cell: Cell
    wanted: Sequence[Phase]
    life: Life  # the first, which serves every phase that needs no new process
    later_lives: list[Life] = field(default_factory=list)
    results: dict[Phase, Result] = field(default_factory=dict)
    samples: dict[Phase, Samples] = field(default_factory=dict)  # those behind the results
    error: CellError | None = None  # what ended the whole cell
    notes: list[str] = field(default_factory=list)

    @property
    def latest_life(self) -> Life:
        return [self.life, *self.later_lives][-1]

    @property
    def is_first_to_run(self) -> bool:
        return self.life.validated is not None and self.life.validated.is_first_to_run

    @property
    def checked_against_another(self) -> bool:
        has_run = self.life.validated is not None and self.cell.backend.executes
        return has_run and not (self.error or self.is_first_to_run)

    @property
    def is_alive(self) -> bool:
        ended = (Status.CRASHED, Status.TIMEOUT)
        return not (self.error or any(each.status in ended for each in self.results.values()))

    @property
    def may_lack_memory(self) -> bool:
        broken = [result.error for result in self.results.values() if result.status.broken]
        return any(error and error.blame is Blame.ENVIRONMENT for error in (self.error, *broken))

    def wants(self, phase: Phase) -> bool:
        return not self.error and phase in self.wanted and phase not in self.results

    def pending(self) -> Iterator[Phase]:
        """Yield each phase that is still wanted when its time comes."""
        return filter(self.wants, in_sampling_order(self.wanted))

    def keep(self, phase: Phase, samples: Samples, **more: Any) -> None:
        self.samples[phase] = samples
        self.results[phase] = samples.result(self.cell, phase, **more)

    def wanted_in_round(self, number: int) -> list[Phase]:
        """Return the phases that the user's `rounds` has another process sample. 0 is the first."""
        sampled = (Sampling.TURNS, Sampling.REPEATED)
        return [
            phase
            for phase in self.samples
            if phase.sampling in sampled
            and number < self.cell.attributes_of(phase.name).rounds
            and not self.error
        ]

    def add_round(self, later: "CellRun", number: int) -> None:
        self.error = later.error
        for phase, result in later.results.items():
            if phase in later.samples:
                self.samples[phase].extend(later.samples[phase], number * MOST_TURNS)
                self.keep(phase, self.samples[phase], group=self.results[phase].group)
            else:
                self.results[phase] = result
                del self.samples[phase]

    def end(self, error: CellError, phase: Phase | None = None) -> None:
        """A wrong result, or a failure of the warm calls, casts doubt on every phase.

        Any other trouble costs only its own phase, and those that its process had yet to give.
        """
        place = f"in {phase.name}, " if phase and error.status.broken else ""
        error = CellError(error.status, place + error.reason, error.blame)
        ends_process = error.status in (Status.CRASHED, Status.TIMEOUT)
        if (
            phase is None
            or error.status is Status.WRONG
            or (phase.checks_calls and error.status.broken)
        ):
            self.error = error
            self.latest_life.process.close()
            return
        lost = list(self.pending()) if ends_process and not self.later_lives else [phase]
        for each in lost:
            self.results[each] = Result.ended(self.cell, each, error)

    @contextmanager
    def during(self, phase: Phase | None = None) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            self.end(error, phase)

    def finish(self, profile: str) -> list[Result]:
        life = self.life
        accounts: dict[str, Any] = {
            "declared": self.cell.digest,
            "inputs": life.inputs,
            "title": self.cell.title,
            "profile": profile,
            "environment": life.environment,
            "notes": [*(life.validated.notes if life.validated else ()), *self.notes],
            "spent": self.latest_life.process.spent,
            "first_compiles": life.first_compile.value if life.first_compile else 0,
            "largest_process": max(each.process.peak_memory for each in (life, *self.later_lives)),
        }
        results = self.results
        if self.error:
            results = {phase: Result.ended(self.cell, phase, self.error) for phase in self.wanted}
        elif STEADY in results and life.validated:
            steady = results[STEADY]
            results[STEADY] = replace(steady, extra=steady.extra | dict(life.validated.facts))
        found = [results[phase] for phase in self.wanted]
        for phase, sample in life.figures.items():
            # A test's metrics are not known until it has run.
            if phase not in self.wanted and not self.error:
                found.append(Result.measured(self.cell, phase, [sample.value]))
        return [replace(result, **accounts) for result in found]
