"""Has the engine measure what one of plain asv's processes asks for.

asv asks for each phase from a new process. So a cell's disk cache stays in a folder for as long as
asv runs, and a result that would cost another long compile waits there until asv asks for it.
"""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from ..engine import scratch
from ..engine.group import Engine
from ..engine.measure import Measurer
from ..errors import Status
from ..model.cell import Cell
from ..model.phases import Phase
from ..model.settings import Settings
from ..model.target import Target, modules_in
from ..results import journal
from ..results.result import Result, Subject, now

# The install command leaves it in asv's environment, where the commit's own is elsewhere.
TARGET_FILE = Path(sys.prefix, "phasebench-target.json")
FATAL = (Status.WRONG, Status.CRASHED, Status.TIMEOUT)


def _target() -> Target:
    if TARGET_FILE.exists():
        return Target.read(TARGET_FILE)
    # The `__init__.py` that `init` wrote sets this to the folder of links to phasebench.
    path = tuple(map(Path, filter(None, os.environ.get("PHASEBENCH_PATH", "").split(os.pathsep))))
    checkout = Path(sys.prefix, "project")
    return Target(Path(sys.executable), path, modules_in(checkout, checkout / "src"))


class Handover:
    def __init__(self, cell: Cell, in_profile: Sequence[Phase], settings: Settings) -> None:
        asv = next(
            parent
            for parent in psutil.Process().parents()
            if not any(part.endswith("asv/benchmark.py") for part in parent.cmdline())
        )
        state = Path(os.environ.get("ASV_CONF_DIR") or asv.cwd()) / ".asv"
        commit = os.environ.get("ASV_COMMIT", "existing")
        folder = scratch.claim(state, asv) / f"{commit}-{os.environ.get('ASV_ENV_NAME', '')}"
        self._cell, self._in_profile, self._asv = cell, in_profile, asv
        self._measurer = Measurer(_target(), Engine(settings), folder)
        self._journal = journal.path_of(state / "results", commit)
        self._file = folder / f"{cell.key}.waiting"

    def take(self, phase: Phase) -> Result:
        """Return a result that asv has not had.

        One that is wrong, crashed or timed out stands for every later phase too. A failure can be
        that phase's alone, so the others are still measured.
        """
        cell, subject = self._cell, Subject.of(self._cell, phase)
        waiting: dict[str, Result] = {}
        if self._file.exists():
            waiting = pickle.loads(self._file.read_bytes())
        fault = next((result for result in waiting.values() if result.status in FATAL), None)
        if not fault and phase.name not in waiting:
            (results,) = self._measurer.measure({cell: self._measured_with(phase)})
            waiting |= {result.subject.phase: result for result in results}
        result = fault or waiting[phase.name]
        if result.status not in FATAL:
            del waiting[phase.name]
        self._file.write_bytes(pickle.dumps(waiting))
        journal.append(self._journal, replace(result, subject=subject, measured_at=now()))
        if result.status is Status.DISTURBED:
            self._warn(f"phasebench: {subject.name} is disturbed: {result.reason}.\n")
        return result

    def _warn(self, text: str) -> None:
        """asv shows what a benchmark prints only with --show-stderr, so it goes to asv's too."""
        sys.stderr.write(text)
        stream = Path(f"/proc/{self._asv.pid}/fd/2")
        # asv would write over anything that was added to a file.
        if not stream.is_file():
            with suppress(OSError):
                stream.write_text(f"\n{text}")

    def _measured_with(self, phase: Phase) -> list[Phase]:
        backend = self._cell.backend
        compiled = any(path.is_file() for path in self._measurer.cache(self._cell).rglob("*"))
        will_compile = phase.cold or (phase.needs_program and not compiled)
        if not (backend.compiles and not backend.can_forget and will_compile):
            return [phase]
        return [p for p in self._in_profile if p is phase or p.cold]

    def profile(self, phase: Phase) -> Path:
        """Measures again, and returns the file of a Python profile of the samples."""
        file = self._file.with_suffix(".profile")
        list(replace(self._measurer, profile_file=file).measure({self._cell: [phase]}))
        return file
