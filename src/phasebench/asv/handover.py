"""Has the engine measure what one of plain asv's processes asks for.

asv asks for each phase from a new process. So a cell's disk cache stays in a folder for as long as
asv runs, and a result that was cheaper to take along with another waits there until asv asks.
"""

import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median

from ..analysis.questions import BASE, HEAD
from ..engine.group import Engine
from ..engine.isolation import compiler_flags
from ..engine.measure import Measurer
from ..engine.pairs import Sides
from ..errors import Status
from ..model.cell import Cell
from ..model.phases import Phase
from ..model.redaction import Redactor
from ..model.settings import Settings
from ..results import journal
from ..results.redacting import redacted_journal_line
from ..results.result import Result, Subject, now
from ..results.series import Series
from . import internals
from .comparing import is_compared
from .environment import keep_environment, target_for
from .invocation import Invocation
from .pairing import in_pairs
from .plugin import protocol

FATAL = (Status.WRONG, Status.CRASHED, Status.TIMEOUT)


@dataclass
class Ledger:
    """What the processes that asv starts for one cell leave for each other."""

    waiting: dict[tuple[str, str], Result] = field(default_factory=dict)  # by side and phase
    # The rest is for `asv continuous`, which asks each commit twice.
    handed: set[tuple[str, str]] = field(default_factory=set)
    was_paired: bool = False


def _as_asv_samples(result: Result) -> list[float]:
    """asv takes the median, so the samples are scaled to make that the figure, which is a mean."""
    middle = median(result.samples)
    scale = (result.figure or 0) / middle if middle else 1
    return [sample * scale for sample in result.samples]


class Handover:
    def __init__(self, cell: Cell, in_profile: Sequence[Phase], settings: Settings) -> None:
        self._compared = [phase for phase in in_profile if is_compared(cell.attributes, phase)]
        # asv runs the rounds itself.
        attributes = {name: replace(own, rounds=0) for name, own in cell.attributes.items()}
        self._cell = replace(cell, attributes=attributes)
        self._in_profile, self._settings = in_profile, settings
        self._asv = Invocation.current()
        self._folder = self._asv.scratch / self._asv.file.stem.partition("-")[2]
        self._side = protocol.side_of(self._asv.commit)
        (self._folder / self._side).mkdir(parents=True, exist_ok=True)
        self._file = self._folder / f"{cell.key}.ledger"

    @cached_property
    def _measurer(self) -> Measurer:
        target = target_for(self._cell.backend.framework)
        return Measurer(target, Engine(self._settings), self._folder / self._side)

    def samples(self, phase: Phase) -> list[float]:
        """Return what asv is to record. Without any sample, it keeps what it has."""
        ledger = pickle.loads(self._file.read_bytes()) if self._file.exists() else Ledger()
        if phase in self._compared:
            result = self._take_for_comparing(phase, ledger)
        else:
            result = self._take(phase, ledger)
        self._file.write_bytes(pickle.dumps(ledger))
        if result is None:
            return []
        self._record(replace(result, subject=Subject.of(self._cell, phase), measured_at=now()))
        if result.status.broken:
            internals.fail(f"{self._cell.label}: {result.error}")
        if result.status is Status.DISTURBED:
            protocol.give(protocol.Told(self._cell.asv_name(phase), False, result.reason))
        if not result.ok:
            return self.without_a_figure(phase, str(result.error))
        return _as_asv_samples(result)

    def without_a_figure(self, phase: Phase, reason: str) -> list[float]:
        """Say why there is no new figure, and see that an earlier one stays."""
        print(f"{protocol.REMARK}{self._cell.label}: {reason}", file=sys.stderr, flush=True)
        if protocol.is_active():
            return []
        # Without the plug-in, a skip would overwrite it. These samples give the same statistics.
        stored = self._asv.stored(Subject.of(self._cell, phase), self._cell.version)
        figure = stored.get("result")
        if figure is None:
            return []
        if stored.get("stats_repeat", 1) == 1:
            return [figure]
        low, high = (stored.get(f"stats_q_{quartile}", figure) for quartile in (25, 75))
        return list(stored.get("samples") or [low, low, figure, high, high])

    def _take_for_comparing(self, phase: Phase, ledger: Ledger) -> Result | None:
        """asv asks the base, the head twice, and the base again. Both are timed at the second."""
        key, paired = (self._side, phase.name), self._paired_phases()
        if key in ledger.handed:
            return None
        if phase in paired and not ledger.was_paired:
            kept = self._folder / "base-environment"
            if self._side == BASE and not (self._folder / HEAD).exists():
                keep_environment(self._cell.backend.framework, kept)
                return None
            if self._side == HEAD and kept.exists():
                self._pair(kept, paired, ledger)
        ledger.handed.add(key)
        if phase in paired and key in ledger.waiting:
            return ledger.waiting.pop(key)
        # asv's test takes samples to be independent, and those of one process are not.
        result = self._take(phase, ledger)
        return replace(result, columns={"result": result.value}) if result.ok else result

    def _paired_phases(self) -> list[Phase]:
        cell = self._cell
        chosen = protocol.chosen_methods()
        return [phase for phase in self._compared if phase.judged and cell.method(phase) in chosen]

    def _pair(self, base: Path, phases: Sequence[Phase], ledger: Ledger) -> None:
        framework = self._cell.backend.framework
        targets = {BASE: target_for(framework, base), HEAD: target_for(framework)}
        sides = Sides(targets, Engine(self._settings), self._folder)
        ledger.was_paired = True
        # What gets no figure here is measured alone, and ends in its own way.
        ledger.waiting |= in_pairs(sides, self._cell, phases)

    def _take(self, phase: Phase, ledger: Ledger) -> Result:
        """Return a result that asv has not had.

        One that is wrong, crashed or timed out stands for every later phase too. A failure can be
        that phase's alone, so the others are still measured.
        """
        waiting, key = ledger.waiting, (self._side, phase.name)
        own = [result for (side, _), result in waiting.items() if side == self._side]
        fault = next((result for result in own if result.status in FATAL), None)
        if not fault and key not in waiting:
            (results,) = self._measurer.measure({self._cell: self._measured_with(phase)})
            waiting |= {(self._side, result.subject.phase): result for result in results}
        result = fault or waiting[key]
        if result.status not in FATAL:
            del waiting[key]
        return result

    def _measured_with(self, phase: Phase) -> list[Phase]:
        backend = self._cell.backend
        compiled = any(path.is_file() for path in self._measurer.cache(self._cell).rglob("*"))
        will_compile = phase.cold or (phase.needs_program and not compiled)
        if not (backend.compiles and not backend.can_forget and will_compile):
            return [phase]
        return [each for each in self._in_profile if each is phase or each.cold]

    def _record(self, result: Result) -> None:
        python = result.environment.get("python") or sys.version
        version = ".".join(python.split(".")[:2])
        series = Series.of_this_machine(self._settings.threads, version, compiler_flags())
        line = journal.line_for(result, self._asv.file, series)
        path = journal.path_of(self._asv.results, self._asv.commit)
        journal.append(path, redacted_journal_line(line, Redactor(self._asv.project)))

    def profile(self, phase: Phase) -> Path:
        """Measure again, and return the file of a Python profile of the samples."""
        file = self._file.with_suffix(".profile")
        list(replace(self._measurer, profile_file=file).measure({self._cell: [phase]}))
        return file
