"""Has asv measure one commit, a benchmark class at a time."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..measure import journal
from ..measure.scratch import Scratch
from ..measure.settings import PLAN_VARIABLE, Settings
from ..project.asv import Asv
from ..project.selection import Plan
from ..results.files import ResultFile
from ..results.outcome import Outcome, collect
from ..results.series import Series
from ..results.store import Store


@dataclass(frozen=True)
class Measurer:
    asv: Asv
    settings: Settings
    series: Series
    folder: Path
    history: Store | None  # without one, nothing is kept

    def measure(
        self, commit: str, plan: Plan, on_entry: Callable[[journal.Entry], None]
    ) -> list[Outcome]:
        outcomes = [Outcome.skipped(*skip) for skip in plan.skips]
        if not plan.cells:
            return outcomes
        folder = self.folder / "plan"
        reader = journal.Reader(Scratch.planned(folder, plan.asv_names()).journal)
        entries: list[journal.Entry] = []

        def follow() -> None:
            for entry in reader.new_entries():
                entries.append(entry)
                on_entry(entry)

        variables = self.settings.environment() | {PLAN_VARIABLE: str(folder)}
        self.asv.measure(commit, plan.patterns(), variables, follow)
        follow()
        fresh = Store(self.asv.results, self.series)
        if (file := fresh.result_file(commit)) is None:
            raise self.asv.failure("asv wrote no results")
        outcomes += collect(plan.cells, ResultFile.read(file), entries)
        if self.history:
            self.history.merge(fresh, commit, outcomes)
        file.unlink()
        shutil.rmtree(folder)
        return outcomes
