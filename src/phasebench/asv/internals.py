"""Every use of asv's and asv-runner's undocumented parts. Both are pinned for its sake."""

import cProfile
import inspect
import marshal
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError

RESULT_COLUMNS = [
    *("result", "params", "version", "started_at", "duration", "stats_ci_99_a", "stats_ci_99_b"),
    *("stats_q_25", "stats_q_75", "stats_number", "stats_repeat", "samples", "profile"),
]
# What asv runs where a config names no command.
DEFAULT_COMMANDS = {
    "build_command": [
        "PIP_NO_BUILD_ISOLATION=0 python -m build",
        "python -m pip wheel -w {build_cache_dir} {build_dir}",
    ],
    "install_command": ["in-dir={env_dir} python -m pip install {wheel_file} --force-reinstall"],
}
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


def replace_profile(profiler: cProfile.Profile, file: Path) -> None:
    """Make `asv profile` save a worker's profile. It would see only its own process waiting."""
    profiler.disable()
    vars(profiler).update(stats=marshal.loads(file.read_bytes()), create_stats=lambda: None)


def describe_methods(owner: type) -> dict[str, Any]:
    """What asv's discovery would put in its catalogue for this class."""
    from asv_runner.discovery import _get_benchmark

    module = sys.modules[owner.__module__]
    found = (
        _get_benchmark(name, module, owner, m)
        for name, m in vars(owner).items()
        if inspect.isfunction(m)
    )
    return {
        each.name: {
            name: value
            for name, value in vars(each).items()
            if isinstance(value, str | int | float | list | dict) and not name.startswith("_")
        }
        for each in filter(None, found)
    }


class Matrix(NamedTuple):
    """One environment of a config's matrix."""

    req: dict[str, str]
    env: dict[str, str]
    env_nobuild: dict[str, str]

    @property
    def variables(self) -> dict[str, str]:
        return self.env | self.env_nobuild

    def install_steps(self) -> list[list[str]]:
        """The arguments of `pip install` for each requirement, as asv reads them."""
        from asv.util import ParsedPipDeclaration, construct_pip_call

        declared = (f"{name.removeprefix('pip+')} {version}" for name, version in self.req.items())
        calls = (construct_pip_call(list, ParsedPipDeclaration(text))() for text in declared)
        return [
            [word for word in call if word not in ("install", "-v", "--upgrade")] for call in calls
        ]


def result_header(
    matrix: Matrix, machine: Mapping[str, str], python: str, commit: str, date: int
) -> dict[str, Any]:
    """The header that asv would give the results of this commit in this environment."""
    from asv.environment import get_env_name

    named = {n: v for n, v in matrix.req.items() if n not in ("pip+build", "pip+pympler")}
    tagged = {("build", name): value for name, value in matrix.variables.items()}
    return {
        "version": 2,
        "commit_hash": commit,
        "date": 1000 * date,
        "env_name": get_env_name("virtualenv", python, named, tagged),
        "params": {**machine, "python": python, **named},
        "python": python,
        "requirements": named,
        "env_vars": matrix.variables,
        "durations": {},
        "result_columns": RESULT_COLUMNS,
    }


def read_command(
    command: str, values: Mapping[str, str]
) -> tuple[list[str], dict[str, str], set[int] | None, str | None]:
    """A config's command as its words, its variables, its good exit codes and its folder."""
    from asv import util

    try:
        words, variables, codes, folder = util.interpolate_command(command, values)
    except (util.UserError, ValueError, IndexError) as error:
        raise UserError(f"The config's command {command!r} cannot be run: {error}") from None
    return words, variables, codes, folder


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
