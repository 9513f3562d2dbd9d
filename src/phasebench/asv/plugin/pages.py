"""Has `asv publish` offer the cells that any machine has measured, and no others."""

from collections import defaultdict
from itertools import product
from types import SimpleNamespace
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.commands import publish
from asv.results import iter_results

from . import protocol

Params = tuple[str, ...]


def _measured_cells(conf: Any, benchmarks: Any) -> dict[str, set[Params]]:
    found: dict[str, set[Params]] = defaultdict(set)
    for results in iter_results(conf.results_dir):
        for name in results.get_result_keys(benchmarks):
            params = results.get_result_params(name)
            if len(params) == len(benchmarks[name]["params"]):
                cells = zip(product(*params), results.get_result_value(name, params), strict=True)
                found[name].update(cell for cell, value in cells if not util.is_na(value))
    return found


def _axes(declared: list[list[str]], cells: set[Params]) -> list[list[str]]:
    """A page opens on each axis's first values, so those are a cell's that has a figure."""
    axes = []
    for values, measured in zip(declared, zip(*cells, strict=True), strict=True):
        ordered = dict.fromkeys([*values, *sorted(set(measured))])
        axes.append([value for value in ordered if value in measured])
    first = next(cell for cell in product(*axes) if cell in cells)
    return [list(dict.fromkeys([value, *axis])) for value, axis in zip(first, axes, strict=True)]


def _load_measured(conf: Any) -> Any:
    benchmarks = Benchmarks.load(conf)
    measured = _measured_cells(conf, benchmarks)
    for name, benchmark in list(benchmarks.items()):
        if protocol.has_backends(benchmark):
            if measured[name]:
                benchmark["params"] = _axes(benchmark["params"], measured[name])
            else:
                del benchmarks[name]
    return benchmarks


def install() -> None:
    publish.Benchmarks = SimpleNamespace(load=_load_measured)
