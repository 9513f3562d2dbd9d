"""Runs pytest on the working tree's tests, over the commit's code, in place of its timers."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import redirect_stderr, suppress
from importlib import import_module, machinery, util
from io import StringIO
from pathlib import Path
from typing import Any

import pytest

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


def of_the_commit(modules: Collection[str], folder: Path) -> frozenset[str]:
    """Return those of a commit's top-level modules that are not its tests."""
    own = {"conftest"} if (folder.parent / "__init__.py").exists() else {"conftest", folder.name}
    return frozenset(
        name
        for name in set(modules) - own
        if not (name.startswith("test") or name.endswith("_test"))
        and machinery.PathFinder.find_spec(name)
    )


def _hide_working_tree(root: Path, modules: Collection[str]) -> None:
    """pytest and many a conftest.py put the working tree first on the path."""
    given = [Path(each) for each in sys.path]

    class Hiding(machinery.FileFinder):
        def find_spec(self, fullname: str, target: Any = None) -> Any:
            return None if fullname in modules else super().find_spec(fullname, target)

    finder_for = Hiding.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    )

    def hook(entry: str) -> Any:
        folder = Path(entry).resolve()
        if not folder.is_relative_to(root) or any(map(folder.is_relative_to, given)):
            raise ImportError
        return finder_for(entry)

    sys.path_hooks.insert(0, hook)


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

    def _options(self, folder: Path, cache: Path) -> Iterator[str]:
        yield from ("-pno:benchmark", "-pno:codspeed", "-orequired_plugins=", "--capture=no")
        yield from (f"-ocache_dir={cache / 'pytest'}", "--continue-on-collection-errors")
        yield from (option for module, option in TURNED_OFF.items() if util.find_spec(module))
        if (folder.parent / "__init__.py").exists():
            # They lie inside the package, which has to be the commit's.
            yield "--import-mode=importlib"

    def run(
        self, root: Path, folder: Path, arguments: Sequence[str], modules: Collection[str]
    ) -> None:
        """`folder` holds the tests with their helpers, and `modules` come from the commit."""
        options = list(self._options(folder, Path.cwd()))
        os.chdir(root)
        os.environ.pop("CODSPEED_ENV", None)
        _hide_working_tree(root, modules)
        with redirect_stderr(said := StringIO()):
            pytest.main([*options, f"--rootdir={root}", *arguments], plugins=[self])
        if self.failure and said.getvalue().strip():
            self.failure += f": {' '.join(said.getvalue().split())[-400:]}"
