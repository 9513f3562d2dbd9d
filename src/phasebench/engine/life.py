"""The life of a cell in one process, whichever command it is measured for.

The steps come in this order: `start`, `load`, `compile_first`, the early phases, `validate`, turns,
`check_calls` and `finish`. Each raises `CellError` if the cell cannot go on.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..errors import Blame, CellError, Status
from ..model import machine
from ..model.phases import STEADY, Phase, Sampling, in_sampling_order, named
from ..worker.requests import (
    Answer,
    Compile,
    Identify,
    Load,
    Request,
    Sample,
    Start,
    Take,
    TearDown,
    Validate,
    Validated,
)
from .contender import Launch, Process
from .turns import Batch, batch_for


class Life:
    def __init__(self, process: Process, launch: Launch) -> None:
        self.process = process
        self.cell = launch.cell
        self._launch = launch
        self.environment: dict[str, Any] = {}
        self.caveat = ""
        self.inputs = ""  # their digest
        self.first_compile: Sample | None = None  # None also if the program compiles nothing
        self.figures: dict[Phase, Sample] = {}
        self.skipped: dict[Phase, CellError] = {}
        self.validated: Validated | None = None

    def ask(self, request: Request[Answer]) -> Answer:
        return self.process.ask(request)

    def start(
        self,
        profile_file: Path | None = None,
        inspected: Collection[Phase] = (),
        watched: Mapping[str, str] = {},
    ) -> None:
        launch, names = self._launch, frozenset(phase.name for phase in inspected)
        if launch.target.gap:
            raise CellError(Status.FAILED, launch.target.gap, Blame.ENVIRONMENT)
        modules = launch.target.modules
        request = Start(
            self.cell,
            launch.cache,
            launch.cores,
            modules,
            profile_file,
            names,
            launch.layout,
            watched,
            launch.target.whereabouts,
        )
        try:
            self.environment, self.caveat, *_ = self.ask(request)
        except CellError as error:
            # No program has run yet.
            if error.status is Status.CRASHED:
                error.blame = Blame.ENVIRONMENT
            raise

    def load(self, peer: Path, name: str, binds: bool = True) -> None:
        """Programs without a reference check each other through the files at `peer`."""
        self.ask(Load(machine.available_memory(), str(peer), name, binds))

    def compile_first(self, cold: bool) -> None:
        self.first_compile = self.ask(Compile(cold))

    def read_figures(self, phases: Collection[Phase], early: bool = True) -> None:
        """Read those of the phases that are one figure, and that come at this point."""
        for phase in in_sampling_order(phases):
            if phase.early == early and phase.sampling is Sampling.ONCE:
                is_timed = phase.unit == "seconds"
                try:
                    self.figures[phase] = self.ask(Take(phase.name, turn=0 if is_timed else None))
                except CellError as error:
                    if error.status is not Status.SKIPPED:
                        raise
                    self.skipped[phase] = error

    def validate(self) -> None:
        self.validated = self.ask(Validate())

    @property
    def is_cold(self) -> bool:
        return self.validated is not None and self.validated.is_cold

    def batch_for(self, phase: Phase, seconds: float) -> Batch:
        """Return the calls that fill a turn, in whole cycles of the program's batches."""
        if number := self.cell.attributes_of(phase.name).number:
            return Batch(number, self.ask(Take(phase.name, number, watch=True, turn=0)))
        cycle = self.validated.cycle if self.validated and phase.checks_calls else 1
        return batch_for(self, phase, seconds, cycle)

    def check_calls(self, phase: Phase) -> None:
        if phase.checks_calls:
            self.validated = self.ask(Validate(timed=True))
            metrics = self.validated.metrics.items()
            self.figures |= {named(name): Sample(value) for name, value in metrics}

    def read_metrics(self, phases: Collection[Phase]) -> None:
        """It comes last, since a test gives its own only as it ends."""
        self.read_figures(phases, early=False)
        if self.cell.is_test:
            self.check_calls(STEADY)

    def finish(self) -> None:
        if self.is_cold:
            self.check_calls(STEADY)
        self.inputs = self.ask(Identify())
        if self.cell.owner:
            self.ask(TearDown())
