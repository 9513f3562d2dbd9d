"""Joins asv's numbers with the journal's reasons into one outcome per cell and phase."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import Status
from ..measure.cell import Cell
from ..measure.journal import Entry, now
from ..measure.phases import Phase
from .files import ResultFile, is_number
from .record import BROKEN, SKIPPED, Record

ASV_FAILED = "asv's own process failed"


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    phase: Phase
    record: Record

    @classmethod
    def skipped(cls, cell: Cell, phase: Phase, reason: str) -> "Outcome":
        entry = Entry(cell.asv_name(phase), Status.SKIPPED, reason, cell.version)
        return cls(cell, phase, Record(cell.method(phase), cell.asv_params, entry, SKIPPED))

    @property
    def entry(self) -> Entry:
        return self.record.entry

    @property
    def status(self) -> Status:
        return self.record.status


def collect(
    cells: Iterable[Cell], phase: Phase, measured: ResultFile, journal: Mapping[str, Entry]
) -> list[Outcome]:
    outcomes = []
    for cell in cells:
        name, method = cell.asv_name(phase), cell.method(phase)
        columns = measured.rows[method].cells.get(cell.asv_params, SKIPPED)
        entry = journal.get(name) or Entry(name, Status.OK, version=cell.version, measured_at=now())
        if entry.status is Status.OK and not is_number(columns["result"]):
            entry, columns = replace(entry, status=Status.FAILED, reason=ASV_FAILED), BROKEN
        outcomes.append(Outcome(cell, phase, Record(method, cell.asv_params, entry, columns)))
    return outcomes


def void_broken_cells(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """One bad phase casts doubt on the rest of its cell."""
    faults = {o.cell: o.entry for o in reversed(outcomes) if o.status.broken}
    return [
        replace(o, record=o.record.voided_by(faults[o.cell])) if o.cell in faults else o
        for o in outcomes
    ]
