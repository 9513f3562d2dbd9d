"""The uses of asv's undocumented parts, besides the plug-in. asv and its runner are pinned."""

import cProfile
import inspect
import marshal
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

from ..errors import UserError
from .plugin.protocol import REMARK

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


def is_asv(callee: FrameType | None) -> bool:
    """Whether asv's runner made the call that this frame belongs to."""
    caller = callee.f_back if callee else None
    return caller is not None and caller.f_globals.get("__name__", "").startswith("asv_runner.")


def is_running_benchmarks() -> bool:
    """False while asv, or phasebench, only lists them."""
    return sys.argv[0].endswith("benchmark.py") and sys.argv[1:2] in (["run"], ["run_server"])


def skip() -> Exception:
    """Return what makes asv record a skip, in `setup` and in the method alike."""
    from asv_runner.benchmarks.mark import SkipNotImplemented

    skipped: Exception = SkipNotImplemented()
    return skipped


def fail(reason: str) -> NoReturn:
    """asv would bury the reason of an exception under a traceback of its own code."""
    print(f"{REMARK}{reason}", file=sys.stderr, flush=True)
    os._exit(1)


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


def described(benchmark: Any) -> dict[str, Any]:
    """What asv's discovery would put in its catalogue for one of its runner's benchmarks."""
    return {
        name: value
        for name, value in vars(benchmark).items()
        if type(value) in (str, int, float, bool, list, dict) and not name.startswith("_")
    }


def describe_methods(owner: type) -> dict[str, Any]:
    from asv_runner.discovery import _get_benchmark

    module = sys.modules[owner.__module__]
    members = inspect.getmembers(owner, inspect.isroutine)
    found = (_get_benchmark(name, module, owner, member) for name, member in members)
    return {each.name: described(each) for each in filter(None, found)}


def plain_benchmarks(module: ModuleType, left_out: type) -> list[Any]:
    """Return what asv's discovery finds in one module, besides the subclasses of `left_out`."""
    from asv_runner import discovery

    members, disc_modules = vars(module), discovery.disc_modules
    ours = {n: c for n, c in members.items() if isinstance(c, type) and issubclass(c, left_out)}
    discovery.disc_modules = lambda *_, **__: [module]
    try:
        for name in ours:
            del members[name]
        return list(discovery.disc_benchmarks(""))
    finally:
        members.update(ours)
        discovery.disc_modules = disc_modules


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


def environments_in(config: Mapping[str, Any], pythons: list[str]) -> list[tuple[str, Matrix]]:
    """Return each environment that asv would make of a config on this system, with its Python."""
    from asv import util
    from asv.environment import iter_matrix

    rules = {key: config.get(key, []) for key in ("include", "exclude")}
    conf = SimpleNamespace(matrix=config.get("matrix", {}), **rules)
    try:
        found = list(iter_matrix(config.get("environment_type") or "virtualenv", pythons, conf))
    except (util.UserError, re.error, TypeError, ValueError, AttributeError) as error:
        raise UserError(
            f'asv cannot read the "matrix", "include" or "exclude" of the config: {error}. '
            "Correct it."
        ) from None

    def section(entries: Mapping[tuple[str, str], Any], kind: str) -> dict[str, str]:
        return {name: str(value) for (own, name), value in entries.items() if own == kind}

    return [
        (str(each["python", None]), Matrix(*(section(each, kind) for kind in Matrix._fields)))
        for each in found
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
