"""Has `asv continuous` go by the answers of phasebench's pairs, and pass nothing that is open."""

import math
import os
import tempfile
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from asv.commands import compare, continuous
from asv.console import log

from . import protocol
from .selection import Narrowing

# Two processes with the same code never gave single samples that were further apart.
SINGLE_SAMPLE_FACTOR = 2.0


class JudgedFigure(float):
    """A figure that carries its answer through asv's table."""

    has_changed = False


def _go_by_answers(narrowing: Narrowing) -> None:
    unroll, is_result_better = compare.unroll_result, compare._is_result_better

    def unroll_judged(name: str, *columns: Any) -> Iterator[tuple[Any, ...]]:
        answers = protocol.answers()
        for place, (cell, value, *rest) in enumerate(unroll(name, *columns)):
            if place not in narrowing.chosen.get(name, [place]):
                # asv would also judge the figures that other commands left.
                yield cell, math.nan, None, None
                continue
            own = [each.has_changed for each in answers if each.name == cell]
            if own and value is not None:
                value = JudgedFigure(value)
                value.has_changed = any(own)
            yield cell, value, *rest

    def is_better(a: Any, b: Any, a_ss: Any, b_ss: Any, factor: float, **options: Any) -> Any:
        if isinstance(a, JudgedFigure):
            return a.has_changed and a < b / factor
        # Of a time with one sample, asv would go by its factor alone.
        counts = [(each[0] or {}).get("repeat") for each in (a_ss, b_ss) if each]
        if protocol.is_comparing() and 1 in counts:
            factor = max(factor, SINGLE_SAMPLE_FACTOR)
        return is_result_better(a, b, a_ss, b_ss, factor, **options)

    compare.unroll_result, compare._is_result_better = unroll_judged, is_better


def install(narrowing: Narrowing) -> None:
    run = continuous.Continuous.run

    def run_in_pairs(conf: Any, **options: Any) -> Any:
        os.environ[protocol.FACTOR] = str(options["factor"])
        with tempfile.NamedTemporaryFile() as file:
            os.environ[protocol.ANSWERS] = file.name
            return run(conf, **options)

    def measure(conf: Any, range_spec: list[str], **options: Any) -> Any:
        head, base = range_spec
        # Both commits can take turns only if asv comes back to the first that it asked.
        has_own_rounds = options["quick"] or "rounds" in (options["attribute"] or {})
        if base != head and not has_own_rounds and options["interleave_rounds"] is not False:
            os.environ[protocol.BASE] = base
        return measure_apart(conf, range_spec=range_spec, **options)

    def print_table(*arguments: Any, **options: Any) -> Any:
        worsened, improved = compare.Compare.print_table(*arguments, **options)
        doubts = {each.name: each.doubt for each in protocol.answers() if each.doubt}
        for name, doubt in doubts.items():
            log.error(f"Not judged: {name}: {doubt}")
        if doubts and not worsened:
            log.flush()
            raise SystemExit(2)
        return worsened, improved

    measure_apart = continuous.Run.run
    continuous.Continuous.run = staticmethod(run_in_pairs)
    continuous.Run = SimpleNamespace(run=measure)
    continuous.Compare = SimpleNamespace(print_table=print_table)
    _go_by_answers(narrowing)
