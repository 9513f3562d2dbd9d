"""Joins asv's numbers with the journal's reasons into one outcome per cell and phase."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import Status
from ..measure.cell import Cell
from ..measure.journal import Entry
from ..measure.phases import Phase
from .files import Columns, ResultFile, is_number


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    phase: Phase
    entry: Entry
    columns: Columns

    @classmethod
    def skipped(cls, cell: Cell, phase: Phase, reason: str) -> "Outcome":
        entry = Entry(cell.asv_name(phase), Status.SKIPPED, reason, cell.version)
        return cls(cell, phase, entry, {"result": math.nan})

    @property
    def status(self) -> Status:
        return self.entry.status

    @property
    def value(self) -> float:
        return float(self.columns["result"])


def collect(
    plan: Mapping[Cell, Sequence[Phase]], measured: ResultFile, journal: Iterable[Entry]
) -> list[Outcome]:
    entries = {entry.name: entry for entry in journal}
    outcomes = []
    for cell, phases in plan.items():
        own = []
        for phase in phases:
            name = cell.asv_name(phase)
            columns = measured.rows[cell.method(phase)].cells[cell.asv_params]
            entry = entries.get(name) or Entry(name, Status.OK, version=cell.version)
            if entry.status is Status.OK and not is_number(columns["result"]):
                entry = replace(entry, status=Status.FAILED, reason="asv's own process failed")
            own.append(Outcome(cell, phase, entry, columns))
        # One bad phase casts doubt on the rest of its cell.
        if fault := next((outcome.entry for outcome in own if outcome.status.broken), None):
            own = [
                replace(
                    outcome,
                    entry=replace(outcome.entry, status=fault.status, reason=fault.reason),
                    columns={"result": None},
                )
                for outcome in own
            ]
        outcomes += own
    return outcomes
