"""Does a steady figure agree with a bare hand-written loop over the same call?

.venv/bin/python -m calibration.bare_loop
"""

import os
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from phasebench.backends.catalogue import BACKENDS, FRAMEWORKS
from phasebench.engine.isolation import worker_environment
from phasebench.engine.turns import calibrate
from phasebench.model.machine import usable_cores
from phasebench.model.units import quantity
from phasebench.worker.samples import Sampler
from phasebench.workload import Workload
from phasebench_suite.eigh import Eigh
from phasebench_suite.mlp_deep import DeepMLP
from phasebench_suite.recurrence import Recurrence
from phasebench_suite.stacking import Stack

TURNS = 60


def numpy_loop(call: Any, _: Any, args: Any, number: int) -> None:
    (x,) = args
    for _ in range(number):
        call(x)


def jax_loop(call: Any, _: Any, args: Any, number: int) -> None:
    (x,) = args
    for _ in range(number):
        call(x).block_until_ready()


def jax_eigh_loop(call: Any, _: Any, args: Any, number: int) -> None:
    (x,) = args
    for _ in range(number):
        values, vectors = call(x)
        values.block_until_ready()
        vectors.block_until_ready()


def jax_training_loop(call: Any, state: Any, args: Any, number: int) -> Any:
    import jax

    x, y = args
    for _ in range(number):
        state, _loss = jax.block_until_ready(call(state, x, y))
    return state


def nabla_loop(call: Any, _: Any, args: Any, number: int) -> None:
    (x,) = args
    for _ in range(number):
        call(x).realize()


CASES: list[tuple[str, Workload, Callable[..., Any]]] = [
    ("numpy", Stack(10, "device"), numpy_loop),
    ("numpy", Eigh(10, "float32", "device"), numpy_loop),
    ("numpy", Eigh(100, "float32", "device"), numpy_loop),
    ("jax-jit", Stack(10, "device"), jax_loop),
    ("jax-jit", Recurrence(2000, "scan"), jax_loop),
    ("jax-jit", Eigh(10, "float32", "device"), jax_eigh_loop),
    ("jax-jit", DeepMLP(), jax_training_loop),
    ("jax-eager", Stack(10, "device"), jax_loop),
    ("nabla-compile", Stack(10, "device"), nabla_loop),
]


def compare(backend: str, workload: Workload, loop: Callable[..., Any], cache: Path) -> str:
    runtime = FRAMEWORKS[BACKENDS[backend].framework].runtime(BACKENDS[backend], cache)
    sampler = Sampler(runtime, workload)
    sampler.validate()
    args, state, _ = sampler.bound.inputs

    def time_bare(number: int) -> float:
        nonlocal state
        start = perf_counter()
        state = loop(sampler.bound.program.call, state, args, number)
        return perf_counter() - start

    number, *_ = calibrate(lambda calls: time_bare(calls) / calls, 0.01)
    turns = []
    for _ in range(TURNS):
        timers = random.sample([("bare", time_bare), ("ours", sampler.take_steady)], 2)
        turns.append({name: timer(number) for name, timer in timers})
    bare = quantity(median(turn["bare"] for turn in turns) / number)
    ratio = median(turn["ours"] / turn["bare"] for turn in turns)
    return f"| {backend} | {workload} | {bare} | {ratio:.3f} |"


if __name__ == "__main__":
    print("| backend | workload | bare loop | phasebench ÷ bare |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(worker_environment("jax", len(usable_cores()), Path(folder)))
        for case in CASES:
            print(compare(*case, Path(folder)), flush=True)
