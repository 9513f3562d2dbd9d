"""Has the engine measure what one of plain asv's processes asks for.

asv asks for each phase from a new process. So a cell's disk cache stays in a folder for as long as
asv runs, and a result that was cheaper to take along with another waits there until asv asks.
"""

import pickle
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median

from ..engine.group import Engine
from ..engine.isolation import compiler_flags
from ..engine.measure import Measurer
from ..engine.sampling import COSTLY_SECONDS, SLOW_SECONDS
from ..errors import Status
from ..model.cell import Cell
from ..model.phases import Phase, Sampling
from ..model.settings import Settings
from ..results import journal
from ..results.result import Result, Subject, now
from ..results.series import Series
from . import internals
from .environment import target_for
from .invocation import Invocation
from .plugin import protocol

FATAL = (Status.WRONG, Status.CRASHED, Status.TIMEOUT)
# The samples behind each one that `asv continuous` gets.
SAMPLES_IN_A_ROUND = 4
# The rounds that a slow sample gets, and a costly one. From one, asv would go by its factor alone.
SLOW_ROUNDS, COSTLY_ROUNDS = 5, 2


@dataclass
class Ledger:
    """What one cell's processes leave for each other."""

    waiting: dict[str, Result] = field(default_factory=dict)
    handed: Counter[str] = field(default_factory=Counter)
    finished: set[str] = field(default_factory=set)  # too slow to be given another round


def _as_asv_samples(result: Result) -> list[float]:
    """asv takes the median, so the samples are scaled to make that the figure, which is a mean."""
    middle = median(result.samples)
    scale = (result.figure or 0) / middle if middle else 1
    return [sample * scale for sample in result.samples]


class Handover:
    def __init__(
        self, cell: Cell, in_profile: Sequence[Phase], singly: Sequence[Phase], settings: Settings
    ) -> None:
        """Of the phases in `singly`, asv gets one sample from each process."""
        # asv runs the rounds itself.
        attributes = {name: replace(own, rounds=0) for name, own in cell.attributes.items()}
        self._cell = replace(cell, attributes=attributes)
        self._in_profile, self._singly, self._settings = in_profile, singly, settings
        self._asv = Invocation.current()
        self._folder = self._asv.scratch / self._asv.file.stem
        self._folder.mkdir(exist_ok=True)
        self._file = self._folder / f"{cell.key}.ledger"

    @cached_property
    def _measurer(self) -> Measurer:
        settings = self._settings
        if self._singly:
            seconds = settings.profile.samples * settings.profile.sample_time
            each = seconds / SAMPLES_IN_A_ROUND
            few = replace(
                settings.profile, samples=SAMPLES_IN_A_ROUND, sample_time=each, processes=1
            )
            settings = replace(settings, profile=few)
        return Measurer(target_for(self._cell.backend.framework), Engine(settings), self._folder)

    def samples(self, phase: Phase) -> list[float]:
        """Return what asv is to record. Without any sample, it keeps what it has."""
        ledger = pickle.loads(self._file.read_bytes()) if self._file.exists() else Ledger()
        if phase.name in ledger.finished:
            return []
        result = self._take(phase, ledger)
        is_cheap = (result.figure or 0) <= COSTLY_SECONDS
        if result.status is Status.DISTURBED and is_cheap and phase not in self._singly:
            result = self._take(phase, ledger)
        if result.ok and phase in self._singly:
            ledger.handed[phase.name] += 1
            enough = SLOW_ROUNDS if is_cheap else COSTLY_ROUNDS
            if (result.figure or 0) > SLOW_SECONDS and ledger.handed[phase.name] >= enough:
                ledger.finished.add(phase.name)
        self._file.write_bytes(pickle.dumps(ledger))
        self._record(replace(result, subject=Subject.of(self._cell, phase), measured_at=now()))
        if result.status.broken:
            internals.fail(str(result.error))
        if not result.ok:
            return self.without_a_figure(phase, str(result.error))
        return [result.figure or 0] if phase in self._singly else _as_asv_samples(result)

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

    def _take(self, phase: Phase, ledger: Ledger) -> Result:
        """Return a result that asv has not had.

        One that is wrong, crashed or timed out stands for every later phase too. A failure can be
        that phase's alone, so the others are still measured.
        """
        waiting = ledger.waiting
        fault = next((result for result in waiting.values() if result.status in FATAL), None)
        if not fault and phase.name not in waiting:
            (results,) = self._measurer.measure({self._cell: self._measured_with(phase, ledger)})
            waiting |= {result.subject.phase: result for result in results}
        result = fault or waiting[phase.name]
        if result.status not in FATAL:
            del waiting[phase.name]
        return result

    def _measured_with(self, phase: Phase, ledger: Ledger) -> list[Phase]:
        cell, backend = self._cell, self._cell.backend
        compiled = any(path.is_file() for path in self._measurer.cache(cell).rglob("*"))
        will_compile = phase.cold or (phase.needs_program and not compiled)
        along = []
        if backend.compiles and not backend.can_forget and will_compile:
            along += [each for each in self._in_profile if each.cold]
        if phase in self._singly:
            # One process serves a whole round.
            chosen = [p for p in self._singly if cell.method(p) in protocol.chosen_methods()]
            along += [each for each in chosen if each.sampling is not Sampling.PROCESSES]
        done = ledger.finished | ledger.waiting.keys()
        return list(dict.fromkeys([phase, *(each for each in along if each.name not in done)]))

    def _record(self, result: Result) -> None:
        python = result.environment.get("python") or sys.version
        version = ".".join(python.split(".")[:2])
        series = Series.of_this_machine(self._settings.threads, version, compiler_flags())
        path = journal.path_of(self._asv.results, self._asv.commit)
        journal.append(path, result, self._asv.file, series)

    def profile(self, phase: Phase) -> Path:
        """Measure again, and return the file of a Python profile of the samples."""
        file = self._file.with_suffix(".profile")
        list(replace(self._measurer, profile_file=file).measure({self._cell: [phase]}))
        return file
