"""Workloads as users write them. They run inside real workers."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from phasebench import Inputs, Workload, benchmark

X = np.linspace(1, 2, 8, dtype=np.float32)


@cache
def layer_class():
    import jax

    @jax.tree_util.register_dataclass
    @dataclass
    class Layer:
        weights: object
        key: object

    return Layer


@benchmark()
class Everything(Workload):
    """A registered pytree with a random key as state, a static argument, and donated buffers."""

    checked_calls = 3

    def inputs(self):
        import jax

        state = {"layer": layer_class()(X.copy(), jax.random.key(0))}
        return Inputs(args=(X.copy(), "square", 2), state=state, batches=[(X + 1,), (X + 2,)])

    def jax(self, mode):
        import jax

        def step(state, buffer, how, power, batch):
            assert how == "square"
            layer = state["layer"]
            moved = type(layer)(layer.weights * 0.5 + 1, jax.random.split(layer.key)[0])
            return {"layer": moved}, (buffer**power + moved.weights, batch * 2)

        return mode.compile(step, static=["how", 3], donate=["state", "buffer", "batch"])


@benchmark(fault=["none"])
class Faulty(Workload):
    def inputs(self):
        return {
            "ragged": Inputs(batches=[(X,), (X,), (X[:5],)]),
            "endless": Inputs(batches=[(np.ones(n, np.float32),) for n in range(1, 35)]),
            "state dtype": Inputs(state={"count": np.zeros((), np.int32)}),
            "static counter": Inputs(args=(X,), state=0),
            "not inputs": (X,),
        }.get(self.fault, Inputs(args=(X,)))

    def numpy(self, mode):
        return lambda x: {"small": x * (1.01 if self.fault == "disagrees" else 1), "large": x * 50}

    def jax(self, mode):
        import jax

        scaled = mode.compile(lambda step, x: x * step, static=[0])
        return {
            "state dtype": mode.compile(lambda state: ({"count": state["count"] + 0.5}, 0)),
            "static counter": lambda step, x: (step + 1, scaled(step, x)),
            "jit inside": lambda x: jax.jit(lambda x: x + 1)(x),
            "opaque": lambda x: {"answer": object()},
            "nothing": lambda x: None,
            "no function": None,
        }.get(self.fault, mode.compile(lambda x: {"small": x + 0, "large": x * 50}))


@benchmark()
class PlainNumber(Workload):
    def inputs(self):
        return Inputs(args=(X,))

    def numpy(self, mode):
        return lambda x: float(x.sum())

    def scipy(self, mode):
        return lambda x: float(x.sum()) * 2


@benchmark()
class NeverCompiles(Workload):
    def inputs(self):
        return Inputs(args=(X,))

    def jax(self, mode):
        return lambda x: x + 1


@benchmark()
class OnNabla(Workload):
    def inputs(self):
        return Inputs(args=({"x": np.arange(64, dtype=np.float32)}, 2))

    def reference(self, tree, copies):
        return tree["x"] * copies

    def nabla(self, mode):
        # The graph of sabotage.Doubling, which saves a compile.
        def add_up(tree, copies):
            return sum([tree["x"]] * (copies - 1), tree["x"])

        return mode.compile(add_up, static=["copies"], donate=[0])
