"""A worker that collects a suite of tests once, and then holds one test after another.

The calls are timed from inside the test, where its fixtures are alive. So the fixture answers the
engine's requests, until one asks for what the test's own assertions say.
"""

import math
from collections.abc import Sequence
from functools import partial, wraps
from numbers import Real
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol
from _pytest.unittest import TestCaseFunction

from ...errors import Blame, CellError, Status, Unrunnable, Unsupported, WrongResult
from ...model.existing import ExistingCell, metric_name, public_ids
from ..conversation import Conversation, as_cell_error
from ..requests import Compile, Request, Start, Take, TearDown, Validate, Validated
from .collecting import FIXTURES, Collector
from .fixture import Fixture
from .subject import Call, ExistingSubject, loaded_jax, prepare_process


def _ends_the_calls(request: Request[Any]) -> bool:
    return isinstance(request, TearDown) or (isinstance(request, Validate) and request.timed)


class TestSubject(Collector, ExistingSubject):
    unproved = "it runs as written, so only its assertions check it and no work is proved to remain"

    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self._conversation = conversation
        self._test: Any = None  # the one that is yet to be run
        self._fixture: Fixture | None = None
        self._error: CellError | None = None

    def use(self, tests: Sequence[Any]) -> None:
        self._tests = dict(zip(public_ids([test.nodeid for test in tests]), tests, strict=True))
        while True:
            self._conversation.serve(self.answer, until=self._needs_the_test)
            self._run_test()

    def _needs_the_test(self, request: Request[Any]) -> bool:
        return self._test is not None and isinstance(request, Compile | Validate | Take)

    def _take_up(self, start: Start) -> Any:
        if self.failure:
            raise CellError(Status.FAILED, self.failure, Blame.ABSENT)
        self._begin(start)
        self._fixture, self._error = None, None
        self._test = self._tests.get(start.cell.benchmark)
        if self._test is None:
            if cause := self.errors.get(start.cell.table):
                raise CellError(Status.FAILED, f"its file does not import: {cause}", Blame.ABSENT)
            raise Unrunnable("there is no such test with this commit")
        return self._started()

    def _run_test(self) -> None:
        test, self._test = self._test, None
        if jax := loaded_jax():
            # Or its compiling would depend on the tests that came before it.
            jax.forget()
        self._before_set_up()
        # Only the fixtures of the whole session stay, since the next test is not known.
        runtestprotocol(test, log=False, nextitem=test.session)
        if self._call is None and self._error is None:
            self._error = Unrunnable("it never calls the benchmark fixture")
        self.result = None

    def _measure(self, call: Call) -> tuple[Any, Sequence[float]]:
        if call.cold_calls:
            self._call, self._notes = call, [self.unproved]
        else:
            self._first_call(call)
        self._conversation.serve(self._answer, until=_ends_the_calls)
        if not self.seconds:
            self._take("steady", 1)
        return self.result, self.seconds

    def _prepare(self) -> None:
        """The test has done so, if it has come as far as its fixture."""

    def _prove_origin(self) -> None:
        self.overlay.prove()

    def _metrics(self) -> dict[str, float]:
        given = self._fixture.extra_info if self._fixture else {}
        numbers = {str(key): float(v) for key, v in given.items() if isinstance(v, Real)}
        return {metric_name(key): v for key, v in numbers.items() if math.isfinite(v)}

    def answer(self, request: Request[Any]) -> Any:
        """This is for the requests that come before the test runs, and after."""
        if isinstance(request, Start):
            return self._take_up(request)
        if isinstance(request, TearDown):
            self._test = None
            return None
        if self._error:
            raise self._error
        if isinstance(request, Validate):
            return Validated(self._notes or [], is_first_to_run=False, metrics=self._metrics())
        return self._answer(request)

    @pytest.fixture
    def benchmark(self, request: Any) -> Fixture:
        self._fixture = Fixture(request.node, self._measure)
        return self._fixture

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: Fixture) -> Fixture:
        return benchmark

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        if isinstance(item, TestCaseFunction):
            self._time_whole(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> None:
        """By now pytest-asyncio has given a coroutine its event loop."""
        if not isinstance(pyfuncitem, TestCaseFunction):
            self._time_whole(pyfuncitem)

    def _time_whole(self, item: Any) -> None:
        """A test that has the mark and no fixture is timed as a whole."""
        if not set(FIXTURES).isdisjoint(item.fixturenames):
            return
        function = item.obj

        @wraps(function)
        def timed(**fixtures: Any) -> None:
            self._measure(Call(partial(function, **fixtures)))

        item.obj = timed

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        if self._error or call.excinfo is None:
            return
        raised = call.excinfo.value
        if report.skipped:
            self._error = Unsupported(f"pytest skips it: {raised}"[:300])
            return
        self._error = as_cell_error(raised, self._start)
        if isinstance(raised, AssertionError | pytest.fail.Exception):
            self._error = WrongResult(self._error.reason)


def serve_tests(conversation: Conversation) -> None:
    cell = conversation.start.cell
    assert isinstance(cell, ExistingCell)
    prepare_process()
    subject = TestSubject(conversation)
    subject.run(Path(cell.pytest_root), cell.pytest_arguments, conversation.start.modules)
    # It comes here only if pytest could not start.
    subject.failure = subject.failure or "a test has ended pytest"
    conversation.serve(subject.answer)
