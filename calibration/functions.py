"""How fast and how right are `timeit` and `race`?

.venv/bin/python -m calibration.functions
"""

from collections.abc import Callable
from statistics import fmean, median
from time import monotonic, perf_counter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import phasebench

RACES, PAIRS = 20, 9
Case = tuple[Callable[..., Any], Any]


def _layers(count: int) -> Any:
    """A new program each time, whose work is in proportion to the count."""

    def layers(x: Any) -> Any:
        return jax.lax.fori_loop(0, count, lambda _, x: jnp.tanh(x) + 0.5, x)

    return jax.jit(layers)


def _numpy_layers(count: int) -> Callable[..., Any]:
    def layers(x: Any) -> Any:
        for _ in range(count):
            x = np.tanh(x) + 0.5
        return x

    return layers


def _bare_loop(function: Callable[..., Any], x: Any, number: int) -> float:
    samples, waits = [], isinstance(x, jax.Array)
    for _ in range(40):
        started = perf_counter()
        if waits:
            for _ in range(number):
                function(x).block_until_ready()
        else:
            for _ in range(number):
                function(x)
        samples.append((perf_counter() - started) / number)
    return fmean(samples)


def _timeit_table() -> None:
    cases: dict[str, Case] = {
        "jitted, tiny": (jax.jit(lambda x: x + 1), jnp.ones(8)),
        "jitted loop": (_layers(40), jnp.ones(20_000)),
        "eager JAX": (lambda x: jnp.tanh(x).sum(), jnp.ones(20_000)),
        "NumPy": (_numpy_layers(40), np.ones(2000, np.float32)),
    }
    print(
        "| function | a call | `timeit` ÷ bare loop | longest, beyond compiling |"
        "\n|---|--:|--:|--:|"
    )
    for name, (function, x) in cases.items():
        ratios, walls = [], []
        for _ in range(PAIRS):
            started, timing = monotonic(), phasebench.timeit(function, x)
            walls.append(monotonic() - started - (timing.compile or 0))
            ratios.append(timing.steady / _bare_loop(function, x, round(0.01 / timing.steady) + 1))
        call = f"{timing.steady * 1e6:,.0f} µs"
        print(f"| {name} | {call} | {median(ratios):.3f} | {max(walls):.1f} s |", flush=True)


def _race_table() -> None:
    kinds = {"jitted": (_layers, jnp.ones(20_000)), "NumPy": (_numpy_layers, np.ones(2000))}
    print("\n| contenders | the first wins | the second wins | longest |\n|---|--:|--:|--:|")
    for kind, (make, x) in kinds.items():
        for name, count in {"the second 5% slower": 42, "identical": 40}.items():
            winners, walls = [], []
            for _ in range(RACES):
                started = monotonic()
                winners.append(phasebench.race({"a": make(40), "b": make(count)}, x).winner)
                walls.append(monotonic() - started)
            wins = " | ".join(f"{winners.count(each)} of {RACES}" for each in "ab")
            print(f"| {kind}, {name} | {wins} | {max(walls):.1f} s |", flush=True)


if __name__ == "__main__":
    _timeit_table()
    _race_table()
