"""The `phasebench` fixture. pytest loads this in every project, so it imports next to nothing."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .inprocess.results import Race, Timing

PROPERTY = "phasebench"


class Timer:
    """`phasebench.timeit` and `phasebench.race`, whose results are also listed at the end."""

    def __init__(self, test: pytest.Item) -> None:
        self._test = test

    def timeit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Timing":
        from .inprocess import timeit

        result = timeit(function, *args, **kwargs)
        # A property reaches the summary from other processes too, as under xdist.
        self._test.user_properties.append((PROPERTY, repr(result)))
        return result

    def race(self, functions: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> "Race":
        from .inprocess import race

        result = race(functions, *args, **kwargs)
        self._test.user_properties.append((PROPERTY, repr(result)))
        if result.failures:
            raise next(iter(result.failures.values()))
        return result

    def __getattr__(self, name: str) -> Any:
        """Inside a test the fixture has the package's name, so it offers the package's names."""
        return getattr(import_module("phasebench"), name)


@pytest.fixture
def phasebench(request: pytest.FixtureRequest) -> Timer:
    """Times functions. A failed proof, such as a recompile, fails the test."""
    return Timer(request.node)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = (report for group in terminalreporter.stats.values() for report in group)
    found = [
        (report.nodeid, text)
        for report in reports
        if getattr(report, "when", "") == "call"
        for name, text in getattr(report, "user_properties", ())
        if name == PROPERTY
    ]
    if found:
        terminalreporter.section("phasebench")
    for test, text in sorted(found, key=lambda each: each[0]):
        terminalreporter.line("\n  ".join([test, *text.splitlines()]))
