"""Keeps a skip from overwriting what asv has measured, and says why a cell has no figure."""

import math
from itertools import product
from typing import Any

from asv.console import log
from asv.results import Results

from . import protocol


def is_skip(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def install() -> None:
    add_result, get_result_value = Results.add_result, Results.get_result_value

    def add_what_was_measured(results: Any, benchmark: Any, new: Any, **options: Any) -> None:
        if not protocol.has_backends(benchmark):
            add_result(results, benchmark, new, **options)
            return
        # asv shows what a benchmark printed only on request.
        for line in (new.stderr or "").splitlines():
            if line.startswith(protocol.REMARK):
                log.warning(line)
        chosen = options.pop("selected_idx", None) or range(len(new.result))
        skipped = [place for place in chosen if is_skip(new.result[place])]
        measured = [place for place in chosen if place not in skipped]
        add_result(results, benchmark, new, selected_idx=measured, **options)
        samples = results._samples[benchmark["name"]]
        if samples and protocol.is_comparing() and not options.get("append_samples"):
            # The next round must not be added to the samples of an earlier command.
            for place in skipped:
                samples[place] = None

    def get_value(results: Any, name: str, params: list[list[str]]) -> list[Any]:
        """asv takes a cell that a stored row does not list for one that failed."""
        listed = set(product(*results.get_result_params(name)))
        values = zip(product(*params), get_result_value(results, name, params), strict=True)
        return [value if cell in listed else math.nan for cell, value in values]

    Results.add_result = add_what_was_measured
    Results.get_result_value = get_value
