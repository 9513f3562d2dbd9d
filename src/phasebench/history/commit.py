"""Has asv measure one commit, and saves each benchmark method as soon as it is done."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..errors import Status, UserError
from ..measure import journal
from ..measure.scratch import Scratch
from ..measure.settings import PLAN_VARIABLE
from ..project.asv import Environment
from ..project.selection import Plan
from ..results.files import ResultFile
from ..results.outcome import ASV_FAILED, Outcome, collect, void_broken_cells
from ..results.series import Series
from ..results.sheet import Sheet
from ..results.store import Store

# With less than this free, a failure is the disk's and not the program's.
FULL_DISK = 2**24


@dataclass(frozen=True)
class Measurer:
    asv: Environment
    series: Series
    history: Store | None  # without one, nothing is kept

    def catalogue(self) -> dict[str, Any]:
        """asv's description of the benchmarks, as of its latest call."""
        return self._scratch_store.catalogue()

    @property
    def _scratch_store(self) -> Store:
        return Store(self.asv.results, warn=lambda message: None, read_only=True)

    def measure(
        self, commit: str, plan: Plan, on_entry: Callable[[journal.Entry], None]
    ) -> list[Outcome]:
        folder = self.asv.folder / "plan"
        reader = journal.Reader(Scratch.planned(folder, plan.asv_names()).journal)
        self.asv.variables[PLAN_VARIABLE] = str(folder)
        entries: dict[str, journal.Entry] = {}

        def follow() -> None:
            for entry in reader.new_entries():
                entries[entry.name] = entry
                on_entry(entry)

        skips = [Outcome.skipped(*skip) for skip in plan.skips]
        measured: list[Outcome] = []
        for phase, cells in plan.by_phase().items():
            self.asv.measure(commit, plan.pattern(phase), follow)
            follow()
            if not (files := self._scratch_store.files(self.series.name, commit)):
                raise self.asv.failure("asv wrote no results")
            file = ResultFile.read(files[0])
            measured = void_broken_cells(measured + collect(cells, phase, file, entries))
            self._save(commit, files[0].name, file, measured + skips)
            files[0].unlink()
        shutil.rmtree(folder)
        return measured + skips

    def _save(self, commit: str, name: str, file: ResultFile, outcomes: Sequence[Outcome]) -> None:
        faults = [outcome for outcome in outcomes if outcome.status.broken]
        if faults and shutil.disk_usage(self.asv.folder).free < FULL_DISK:
            raise UserError("The disk is full. Free some space, and the same command resumes.")
        if self.history is None:
            return
        records = {outcome.entry.name: outcome.record for outcome in outcomes}
        # A wrong result or a failed proof also voids what earlier runs measured. Time and memory
        # running out in a larger profile say nothing against that.
        doubts = {
            (fault.cell.benchmark, fault.record.params, fault.cell.version): fault.entry
            for fault in faults
            if fault.status in (Status.WRONG, Status.FAILED) and fault.entry.reason != ASV_FAILED
        }
        for old in self.history.stored(self.series.name, commit).values() if doubts else ():
            cell = old.method.rpartition(".")[0], old.params, old.entry.version
            if cell in doubts and old.status is Status.OK:
                records.setdefault(old.entry.name, old.voided_by(doubts[cell]))
        shared = {method: row.shared for method, row in file.rows.items()}
        self.history.add_to_catalogue(self.catalogue())
        self.history.describe_machine(self.series.name, self.series.machine())
        sheet = Sheet(file.header, asdict(self.series), shared, records)
        self.history.add(self.series.name, name, sheet)
