"""One of asv's plain benchmarks. asv's own runner finds it, and sets it up."""

import math
import os
import pickle
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from time import time
from typing import Any

from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.timeraw import TimerawBenchmark
from asv_runner.discovery import get_benchmark_from_name

from ...errors import CellError, Status, Unrunnable, Unsupported
from ...model import phases
from ...model.existing import SETUP_CACHE, public_params
from ...model.source import digest_of
from ..loading import wrote_bytecode
from ..numbers import as_number
from ..requests import Request, Sample, Start, Started, TearDown
from ..watching import UNSEEN
from .subject import Call, ExistingSubject, prepare_process

MAKE_CACHE = (
    "import sys; from asv_runner.setup_cache import _setup_cache as make; make(sys.argv[1:])"
)
CACHE_FILE = "cache.pickle"


class AsvSubject(ExistingSubject):
    unproved = "it runs as written, so its result is unchecked and no work is proved to remain"

    def _find(self, start: Start) -> Started:
        began, self._is_set_up = time(), False
        self._begin(start)
        prepare_process()
        benchmark = self._benchmark = get_benchmark_from_name(
            self._cell.folder, self._cell.benchmark
        )
        combinations = list(product(*public_params(benchmark.params)))
        if self._cell.reprs not in combinations:
            raise Unrunnable("it has no such parameters with this commit")
        benchmark.set_param_idx(combinations.index(self._cell.reprs))
        return self._started(wrote_bytecode(began))

    def _load_cache(self) -> Any:
        """As under asv, it is made once for each side, in a folder that becomes the current one."""
        folder = self._start.cache.with_name(f"cache-{digest_of(self._benchmark.setup_cache_key)}")
        sys.audit(UNSEEN)
        folder.mkdir(exist_ok=True)
        os.chdir(folder)
        if not Path(CACHE_FILE).exists():
            arguments = self._cell.folder, self._cell.benchmark, "{}"
            command = [sys.executable, "-P", "-c", MAKE_CACHE, *arguments]
            timeout = self._cell.attributes_of(SETUP_CACHE).timeout or None
            try:
                done = subprocess.run(
                    command, capture_output=True, text=True, errors="replace", timeout=timeout
                )
            except subprocess.TimeoutExpired:
                Path(CACHE_FILE).unlink(missing_ok=True)
                reason = f"its setup_cache passed its timeout of {timeout:g} s"
                raise CellError(Status.TIMEOUT, reason) from None
            if done.returncode:
                Path(CACHE_FILE).unlink(missing_ok=True)
                cause = done.stderr.strip().rpartition("\n")[2][:300]
                if "NotImplemented" in cause.partition(":")[0]:
                    raise Unsupported("its setup_cache skips it")
                raise CellError(Status.FAILED, f"its setup_cache failed: {cause}")
        return pickle.loads(Path(CACHE_FILE).read_bytes())

    def _set_up(self) -> None:
        self._is_set_up = True
        if self._benchmark.do_setup():
            raise Unsupported("its setup skips it")

    def _tear_down(self) -> None:
        if self._is_set_up:
            self._is_set_up = False
            self._benchmark.do_teardown()

    def _renew(self) -> None:
        self._tear_down()
        self._set_up()

    def _prepare(self) -> None:
        if self._is_set_up:
            return
        benchmark, phase = self._benchmark, self._cell.main_phase
        if benchmark.setup_cache_key is not None:
            benchmark.set_cache(self._load_cache())
        self._before_set_up()
        self._set_up()
        arguments = benchmark._build_params()
        if isinstance(benchmark, TimerawBenchmark):
            self._raw_timer = benchmark._get_timer(*arguments)
            return
        # The runner turns what these return into their figure.
        has_figure = phase is phases.OBJECT_SIZE or phase.is_metric
        function = partial(benchmark.run if has_figure else benchmark.func, *arguments)
        renew = self._renew if benchmark._setups else None
        changes_data = bool(getattr(benchmark, "number", 0))
        # As under asv, or a call would pay for collecting what its set-up left.
        self._first_call(Call(function, renew, changes_data, collects=False))

    def _warnings(self) -> list[str]:
        return super()._warnings() if self._cell.main_phase is phases.STEADY else []

    def _time(self, number: int) -> Sample:
        if not isinstance(self._benchmark, TimerawBenchmark):
            return super()._time(number)
        began, calls = time(), self._benchmark.number or 1
        seconds = self._raw_timer.timeit(calls)
        return Sample(seconds / calls, untimed=max(time() - began - seconds, 1e-6))

    def _take(self, phase: str, number: int) -> Sample:
        if phase != phases.OBJECT_SIZE.name and not phases.named(phase).is_metric:
            return super()._take(phase, number)
        value = self.result
        if isinstance(value, dict) and value.get("samples"):
            value = median(value["samples"])
        if isinstance(value, float) and math.isnan(value):
            raise Unsupported("it returns NaN, which is a skip to asv")
        return Sample(as_number(self._cell.benchmark, value))

    def answer(self, request: Request[Any]) -> Any:
        if isinstance(request, Start):
            return self._find(request)
        if isinstance(request, TearDown):
            return self._tear_down()
        try:
            return self._answer(request)
        except SkipNotImplemented as skip:
            raise Unsupported(str(skip) or "it skips itself") from None
