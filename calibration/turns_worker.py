"""The processes of `turns.py`: a plain loop, and the pairs of whichever phasebench is imported."""

import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from time import monotonic, perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from phasebench import Inputs, Workload

from .planted import CELLS

UNTHREADED, LONG = "threads removed", ("a call of 0.5 s",)
OWN = "calibration.turns_worker"
# Each with its workload, its backend and its axes.
ALL_CELLS: dict[str, tuple[str, str, tuple[Any, ...]]] = {
    **{n: (f"phasebench_suite.{m}:{owner}", b, axes) for n, (m, owner, b, axes) in CELLS.items()},
    UNTHREADED: (f"{OWN}:Pool", "numpy", ()),
    LONG[0]: (f"{OWN}:Long", "numpy", ()),
}


class Pool(Workload):
    """The head computes its parts one after another."""

    def inputs(self) -> Inputs:
        return Inputs(args=(np.random.default_rng(0).random((2, 60_000)),))

    def numpy(self, mode: Any) -> Any:
        is_head = Path(__file__).with_name("is_head").exists()
        spread: Any = map if is_head else ThreadPoolExecutor(2).map
        return lambda x: list(spread(lambda part: np.sin(part).sum(), x))


class Long(Workload):
    def inputs(self) -> Inputs:
        return Inputs(args=(np.ones(1),))

    def numpy(self, mode: Any) -> Any:
        return lambda x: x * sum(range(40_000_000))


def _workload(name: str) -> Any:
    place, _, axes = ALL_CELLS[name]
    module, _, owner = place.partition(":")
    return getattr(import_module(module), owner)(*axes)


def plain_loop(name: str) -> float:
    """Return the seconds of a call, in a loop such as a user would write."""
    workload, is_jax = _workload(name), ALL_CELLS[name][1] == "jax-jit"
    args, state, _ = workload.inputs()
    wait: Callable[[Any], Any] = lambda result: result  # noqa: E731
    if is_jax:
        import jax

        program, wait = workload.jax(SimpleNamespace(compile=jax.jit)), jax.block_until_ready
        args, state = jax.device_put((args, state))
    else:
        program = workload.numpy(SimpleNamespace(compile=lambda function: function))
    call = getattr(program, "call", program)
    # The first stretch compiles, and the second lets the threads spread.
    for seconds in (1e-9, 0.3, 1):
        began, calls = perf_counter(), 0
        while not calls or perf_counter() - began < seconds:
            if state is None:
                wait(call(*args))
            else:
                state, _ = wait(call(state, *args))
            calls += 1
    return (perf_counter() - began) / calls


def _pairs(sides: Any, name: str) -> Iterator[dict[str, float]]:
    """Yield both sides' steady times from one pair after another, as a comparison takes them."""
    from phasebench.analysis.questions import Topic
    from phasebench.engine.observing import Observer
    from phasebench.model.cell import Cell
    from phasebench.model.phases import STEADY

    (place, backend, _), workload = ALL_CELLS[name], _workload(name)
    cell = Cell(name, place, workload.version, backend, tuple(vars(workload).items()), "/absent")
    observer, is_first = Observer(sides, shortcuts=False), True
    while True:
        seen, is_first = observer.observe(Topic(cell), [STEADY], is_first), False
        assert not seen.failures, seen.failures
        yield {"base": seen.readings["steady"].base, "head": seen.readings["steady"].head}


def serve_pairs(folder: Path) -> None:
    from phasebench.engine import pairs
    from phasebench.engine.group import Engine
    from phasebench.model.settings import Settings
    from phasebench.model.target import Target
    from phasebench.project.instrument import link_phasebench

    take_turns, sampling = vars(pairs)["take_turns"], list[float]()

    def clocked_turns(due: Any, clock: Any) -> Any:
        latest = 0
        for turn in take_turns(due, clock):
            sampling.append(turn.seconds - latest)
            latest = turn.seconds
            yield turn

    vars(pairs)["take_turns"] = clocked_turns
    links = link_phasebench(folder / "links")
    targets = {s: Target(Path(sys.executable), (links, folder / s)) for s in ("base", "head")}
    with Engine(Settings.read()).forking() as engine:
        sides = pairs.Sides(targets, engine, folder / "caches")
        by_cell = {name: _pairs(sides, name) for name in ALL_CELLS}
        for line in sys.stdin:
            sampling.clear()
            began, times = monotonic(), next(by_cell[line.strip()])
            cost = {"seconds": monotonic() - began, "sampling": sum(sampling)}
            print(json.dumps(times | cost), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "loop":
        print(plain_loop(sys.argv[2]))
    else:
        serve_pairs(Path(sys.argv[2]))
