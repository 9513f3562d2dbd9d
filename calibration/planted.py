"""Adds computation to chosen programs. `verdicts.py` copies this into a scratch suite.

Run as a module, it prints how many units of that computation take as long as one call of each
cell, timed in turns.
"""

import json
import sys
import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from statistics import median
from timeit import timeit
from typing import Any

# By a short name: the workload's module and class, the backend, and the axes.
CELLS: dict[str, tuple[str, str, str, tuple[int | str, ...]]] = {
    "mlp, NumPy": ("mlp_deep", "DeepMLP", "numpy", ()),
    "mlp, JAX": ("mlp_deep", "DeepMLP", "jax-jit", ()),
    "eigh, NumPy": ("eigh", "Eigh", "numpy", (100, "float32", "device")),
    "eigh, JAX": ("eigh", "Eigh", "jax-jit", (100, "float32", "device")),
    "stack, NumPy": ("stacking", "Stack", "numpy", (300, "device")),
    "mandelbrot, JAX": ("mandelbrot", "Mandelbrot", "jax-jit", ("200x300", 20, "rolled")),
    "recurrence, NumPy": ("recurrence", "Recurrence", "numpy", (20000, "fori_loop")),
    "recurrence, JAX": ("recurrence", "Recurrence", "jax-jit", (20000, "scan")),
}
UNITS_FILE = "planted.json"


def _workload_class(name: str) -> Any:
    module, owner, _, _ = CELLS[name]
    return getattr(import_module(f"phasebench_suite.{module}"), owner)


def _work(units: int) -> range:
    # Python keeps the numbers up to 256 ready, which would make the first units cheaper.
    return range(1000, 1000 + units)


def _wrap(owner: Any, framework: str, units: int) -> None:
    original, work = getattr(owner, framework), _work(units)

    def planted(self: Any, mode: Any) -> Any:
        program = original(self, mode)

        def call(*arguments: Any) -> Any:
            sum(work)
            return program.call(*arguments)

        if hasattr(program.call, "lower"):
            vars(call)["lower"] = program.call.lower
        return replace(program, call=call)

    setattr(owner, framework, planted)


def plant() -> None:
    """Every cell is wrapped at every commit, so that the units are the only difference."""
    units = json.loads(Path(__file__).with_name(UNITS_FILE).read_text())
    for name, (_, _, backend, _) in CELLS.items():
        _wrap(_workload_class(name), backend.partition("-")[0], units.get(name, 0))


def units_per_call(name: str, cache: Path) -> float:
    from phasebench.backends.catalogue import BACKENDS, FRAMEWORKS
    from phasebench.engine.turns import calibrate
    from phasebench.worker.samples import Sampler

    backend, axes = BACKENDS[CELLS[name][2]], CELLS[name][3]
    runtime = FRAMEWORKS[backend.framework].runtime(backend, cache)
    sampler = Sampler(runtime, _workload_class(name)(*axes))
    number, *_ = calibrate(lambda calls: sampler.take("steady", calls).value, 0.005)
    work = _work(10_000)
    ratios = [
        sampler.take("steady", number).value / (timeit(lambda: sum(work), number=20) / 20)
        for _ in range(100)
    ]
    return median(ratios) * len(work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(units_per_call(sys.argv[1], Path(folder)))
