"""Every use of asv's and asv-runner's undocumented parts. Both are pinned for its sake."""

import cProfile
import inspect
import json
import sys
from pathlib import Path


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
    """The interpreter and the checkout of the environment in which asv has put this commit."""
    for status in environments.glob("*/asv-install-status.json"):
        info = json.loads(status.with_name("asv-env-info.json").read_text())
        if (info["python"], json.loads(status.read_text())["commit_hash"]) == (version, commit):
            return status.parent / "bin" / "python", status.parent / "project"
    return None


def _run_asv(machine_file: str) -> None:
    """asv's command line, with a machine file other than the user's `~/.asv-machine.json`."""
    from asv.machine import MachineCollection
    from asv.main import main

    MachineCollection.get_machine_file_path = staticmethod(lambda: machine_file)
    main()


if __name__ == "__main__":
    _run_asv(sys.argv.pop(1))
