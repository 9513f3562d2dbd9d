"""Runs pytest on the working tree's tests, over the commit's code, in place of its timers."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import redirect_stderr, suppress
from importlib import import_module, util
from io import StringIO
from pathlib import Path
from typing import Any

import pytest

from .overlay import Overlay

FIXTURES = ("benchmark", "codspeed_benchmark")
# The two plug-ins are left out, and a project's `addopts` may still name their options.
SWITCHES = (
    *("benchmark-autosave", "benchmark-disable", "benchmark-disable-gc", "benchmark-enable"),
    *("benchmark-only", "benchmark-quiet", "benchmark-save-data", "benchmark-skip"),
    *("benchmark-verbose", "codspeed"),
)
WITH_VALUES = (
    *("benchmark-calibration-precision", "benchmark-columns", "benchmark-compare"),
    *("benchmark-compare-fail", "benchmark-cprofile", "benchmark-group-by", "benchmark-histogram"),
    *("benchmark-json", "benchmark-max-time", "benchmark-min-rounds", "benchmark-min-time"),
    *("benchmark-name", "benchmark-save", "benchmark-sort", "benchmark-storage"),
    *("benchmark-time-unit", "benchmark-timer", "benchmark-warmup", "benchmark-warmup-iterations"),
    *("codspeed-max-rounds", "codspeed-max-time", "codspeed-mode", "codspeed-warmup-time"),
)
# These would run the tests in other processes, slow them, or end a worker that waits for its turn.
TURNED_OFF = {
    "xdist": "--numprocesses=0",
    "pytest_cov": "--no-cov",
    "pytest_timeout": "--timeout=0",
}


def is_benchmark(test: Any) -> bool:
    uses_fixture = not set(FIXTURES).isdisjoint(getattr(test, "fixturenames", ()))
    return uses_fixture or any(test.get_closest_marker(name) for name in FIXTURES)


class Collector:
    """A plug-in for pytest. A subclass says what is done with the tests, in `use`."""

    def __init__(self) -> None:
        self.errors: dict[str, str] = {}  # by file, why it could not be collected
        self.failure = "pytest ended before it had collected the tests"

    def use(self, tests: Sequence[Any]) -> None:
        raise NotImplementedError

    def pytest_addhooks(self, pluginmanager: Any) -> None:
        # A conftest.py may implement them.
        with suppress(ImportError):
            pluginmanager.add_hookspecs(import_module("pytest_benchmark.hookspec"))

    def pytest_addoption(self, parser: Any) -> None:
        for name in SWITCHES:
            parser.addoption(f"--{name}", action="store_true")
        for name in WITH_VALUES:
            parser.addoption(f"--{name}", nargs="?")

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self.overlay.come_first()

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.Module):
            self.overlay.lent.add(collector.path)

    def pytest_configure(self, config: Any) -> None:
        for name in FIXTURES:
            config.addinivalue_line("markers", f"{name}: phasebench times this test")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            lines = [line for line in str(report.longrepr).splitlines() if line.strip()]
            self.errors[report.nodeid] = " ".join(lines[-1].removeprefix("E ").split())[:300]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.failure = ""
        with redirect_stderr(sys.__stderr__):
            self.use(list(filter(is_benchmark, session.items)))
        return True

    def _options(self, root: Path, tests: str, cache: Path) -> Iterator[str]:
        yield from ("-pno:benchmark", "-pno:codspeed", "-orequired_plugins=", "--capture=no")
        yield from (f"-ocache_dir={cache / 'pytest'}", "--continue-on-collection-errors")
        yield from (option for module, option in TURNED_OFF.items() if util.find_spec(module))
        place = root / tests.partition("::")[0]
        packages = (each for each in (place, *place.parents) if (each / "__init__.py").exists())
        if any(each.name in self.overlay.modules for each in packages):
            # The other mode would load the packages around a test from the working tree.
            yield "--import-mode=prepend"

    def run(self, root: Path, arguments: Sequence[str], modules: Collection[str]) -> None:
        """The first argument is the tests' path, and `modules` are as in `Target`."""
        self.overlay = Overlay(root, modules)
        self.overlay.come_first()
        options = list(self._options(root, arguments[0], Path.cwd()))
        os.chdir(root)
        os.environ.pop("CODSPEED_ENV", None)
        # A file that holds no benchmark is the commit's, which pytest would take for a mistake.
        os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"
        with redirect_stderr(said := StringIO()):
            pytest.main([*options, f"--rootdir={root}", *arguments], plugins=[self])
        if self.failure and said.getvalue().strip():
            self.failure += f": {' '.join(said.getvalue().split())[-400:]}"
