"""Stands in for the fixture of pytest-benchmark and of pytest-codspeed."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from .subject import Call

# It has the call timed, and returns its last result and the seconds of each batch's calls.
Measure = Callable[[Call], tuple[Any, Sequence[float]]]


class Statistics(dict[str, Any]):
    """Tests read these as `stats["mean"]`, and as `stats.stats.mean`."""

    def __init__(self, seconds: Sequence[float]) -> None:
        mean = statistics.fmean(seconds)
        self.update(mean=mean, median=statistics.median(seconds), stddev=statistics.pstdev(seconds))
        self.update(min=min(seconds), max=max(seconds), total=sum(seconds), ops=1 / mean)
        self.update(data=list(seconds), rounds=len(seconds), iterations=1)
        vars(self).update(self, stats=self)


class Fixture:
    disabled, enabled, skipped = False, True, False

    def __init__(self, test: Any, measure: Measure) -> None:
        self._measure = measure
        mark, case = test.get_closest_marker("benchmark"), getattr(test, "callspec", None)
        self.name, self.fullname = test.name, test.nodeid
        self.param: str | None = case.id if case else None
        self.params: dict[str, Any] | None = case.params if case else None
        self.group = mark.kwargs.get("group") if mark else None
        self.extra_info: dict[str, Any] = {}
        self.stats: Statistics | None = None

    def _run(self, call: Call) -> Any:
        if self.stats is not None:
            raise RuntimeError("the benchmark fixture can be used only once in a test")
        result, seconds = self._measure(call)
        self.stats = Statistics(seconds)
        return result

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._run(Call(partial(function, *args, **kwargs)))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """One round without a warm-up is a cold one. Other counts are left to the engine."""
        cold_calls = iterations if rounds == 1 and not warmup_rounds else 0
        given, keywords = args, kwargs or {}
        if not (setup or teardown):
            return self._run(Call(partial(target, *given, **keywords), cold_calls=cold_calls))

        def set_up() -> None:
            nonlocal given, keywords
            if made := setup() if setup else None:
                given, keywords = made

        def tear_down() -> None:
            if teardown:
                teardown(*given, **keywords)

        def renew() -> None:
            tear_down()
            set_up()

        set_up()
        call = Call(lambda: target(*given, **keywords), renew, True, cold_calls=cold_calls)
        result = self._run(call)
        tear_down()
        return result
