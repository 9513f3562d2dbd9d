"""Every use of asv's and asv-runner's undocumented parts. Both are pinned for its sake."""

import cProfile
import inspect
import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

# With this option, asv and all that it started end as soon as its standard input closes.
TIED = "--tied"


def report_peak_memory(peak: int) -> None:
    """Make a `peakmem_` method report a worker's peak. asv would read its own process's."""
    from asv_runner.benchmarks import peakmem

    peakmem.get_maxrss = lambda: peak


def running_profiler() -> cProfile.Profile | None:
    """The profiler of `asv profile`, if this call is under it."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "runctx":
            profiler = frame.f_locals.get("self")
            return profiler if isinstance(profiler, cProfile.Profile) else None
        frame = frame.f_back
    return None


def find_install(environments: Path, version: str, commit: str) -> tuple[Path, Path] | None:
    """The interpreter and the checkout of the environment in which asv last put this commit."""
    notes = environments.glob("*/asv-install-status.json")
    for status in sorted(notes, key=lambda path: path.stat().st_mtime, reverse=True):
        # A kill can leave either file unfinished.
        with suppress(OSError, ValueError):
            info = json.loads(status.with_name("asv-env-info.json").read_text())
            if (info["python"], json.loads(status.read_text())["commit_hash"]) == (version, commit):
                return status.parent / "bin" / "python", status.parent / "project"
    return None


def detect_levels(values: list[float], weights: list[float | None]) -> list[tuple[int, float]]:
    """The step detection of `asv publish`: the index at which each level starts, and its value."""
    from asv.step_detect import detect_steps

    return [(start, level) for start, _, level, *_ in detect_steps(values, weights)]


def _end_when_closed(lifeline: int) -> None:
    import psutil

    os.read(lifeline, 1)
    # asv puts its children in groups of their own, so no one signal reaches them all.
    for process in (*psutil.Process().children(recursive=True), psutil.Process()):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _run_asv() -> None:
    """asv's command line, after `[--tied] MACHINE_FILE`, which replaces `~/.asv-machine.json`."""
    if sys.argv[1] == TIED:
        del sys.argv[1]
        threading.Thread(target=_end_when_closed, args=[os.dup(0)], daemon=True).start()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    from asv.machine import MachineCollection
    from asv.main import main

    machine_file = sys.argv.pop(1)
    MachineCollection.get_machine_file_path = staticmethod(lambda: machine_file)
    main()


if __name__ == "__main__":
    _run_asv()
