"""Gathers evidence about a cell. A worker that does this is never timed for a result."""

import cProfile
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from ..backends.catalogue import FRAMEWORKS
from ..backends.inspector import Inspector
from ..model import phases
from ..model.evidence import TRACE_FILE, Evidence, Part, Programs, Shares
from ..model.redaction import Redactor
from ..script.account import Account
from ..script.watching import watching
from .lines import time_by_line, watch_new_threads
from .requests import Sample
from .samples import Sampler
from .sources import Sources

FLAGS = re.compile("|".join(framework.flags for framework in FRAMEWORKS.values()))
FEWEST_CALLS, ACCOUNT_SECONDS = 3, 10


class Inspection:
    def __init__(self, inspector: Inspector, sources: Sources, cache: Path) -> None:
        self._inspector, self._sources = inspector, sources
        self._folder = Path(tempfile.mkdtemp(dir=cache))
        self._profiles: dict[str, bytes] = {}
        watch_new_threads()
        self._inspector.keep_traced(self._folder / "traced")

    def describe(self) -> Evidence:
        programs = Programs()
        # Not every release of a framework can be looked into.
        with suppress(Exception):
            programs = self._inspector.programs(self._sources.locate)
        settings = {name: value for name, value in os.environ.items() if FLAGS.match(name)}
        return Evidence(programs, self._sources.loaded(), Redactor().settings(settings))

    def apportion(
        self, phase: str, take: Callable[[], Sample], is_jitted: bool
    ) -> tuple[Shares, dict[str, bytes]]:
        """Also returns the profiles, for standard viewers, that it has not returned before."""
        known, sample = set(self._profiles), take()
        shares = Shares(sample.value, self._by_line(phase, take))
        if phase == phases.STEADY.name and is_jitted:
            with suppress(Exception):
                calls = sample.calls
                shares = self._with_operations(shares, lambda: take().value * calls, calls)
            shares = replace(shares, lacks_profile=not shares.operations)
        return shares, {name: file for name, file in self._profiles.items() if name not in known}

    def _by_line(self, phase: str, run: Callable[[], object]) -> dict[Part, float]:
        if (name := f"{phase}.prof") not in self._profiles:
            (profiler := cProfile.Profile()).runcall(run)
            profiler.dump_stats(self._folder / name)
            self._profiles[name] = (self._folder / name).read_bytes()
        return time_by_line(self._sources.name_of, run)

    def _with_operations(self, shares: Shares, run: Callable[[], float], number: int) -> Shares:
        shutil.rmtree(folder := self._folder / "profile", ignore_errors=True)
        if (profile := self._inspector.profile(run, folder, self._sources.locate)) is None:
            return shares
        self._profiles.setdefault(TRACE_FILE, profile.file.read_bytes())
        # Against calls without the profiler, which can slow a loop of small operations severalfold.
        plain, whole = shares.seconds * number, sum(profile.operations.values())
        return replace(
            shares,
            python=profile.python / plain,
            program=profile.program / plain,
            operations={part: seconds / whole for part, seconds in profile.operations.items()},
        )

    def account_for(self, call: Callable[[], object], calls: int) -> Account:
        with watching(account := Account(), self._sources):
            began = perf_counter()
            for made in range(calls):
                if made >= FEWEST_CALLS and perf_counter() - began > ACCOUNT_SECONDS:
                    break
                call()
        return account

    def of_compiling(self, sampler: Sampler) -> Shares:
        sampler.rebuild()
        before, seconds = self._inspector.compiler_seconds(), sampler.bound.time_compile()
        if before is None:
            return Shares(seconds)
        compiling = ((self._inspector.compiler_seconds() or 0) - before) / seconds
        # Tracing once more. With the disk cache on, the compiler has next to nothing to do.
        sampler.rebuild(disk_cache=True)
        lines = time_by_line(
            self._sources.name_of, sampler.bound.lowering() or sampler.bound.time_compile
        )
        return Shares(seconds, lines, 1 - compiling, compiling)
