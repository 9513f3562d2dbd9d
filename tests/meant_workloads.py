"""Workloads that are easily timed wrongly, or refused wrongly. They run inside real workers."""

import os
import time
from pathlib import Path

import numpy as np

from phasebench import Inputs, Workload, benchmark

GRID = np.linspace(0.1, 1, 10_000, dtype=np.float32)


@benchmark(way=["argument"])
class Work(Workload):
    def inputs(self):
        return Inputs(args=(GRID,))

    def jax(self, mode):
        import jax
        import jax.numpy as jnp

        def heavy(x):
            for _ in range(6):
                x = jnp.tanh(x) * 1.5
            return x

        def looped(x):
            return jax.lax.fori_loop(0, 50, lambda _, x: jnp.cos(x), x)

        ways = {
            "argument": heavy,
            "closure": lambda x: heavy(jnp.asarray(GRID)),
            "dropped": lambda x: [heavy(x), x[0] + 1][1],
            "dropped in a call": lambda x: jax.jit(lambda x: (looped(x), x + 1))(x)[1],
            "gradient": jax.grad(lambda x: heavy(x).sum()),
            "a small constant": lambda x: heavy(x * jnp.sqrt(jnp.arange(x.size))),
            "a constant that runs": lambda x: jax.random.normal(jax.random.key(0), (300, 300)),
        }
        return mode.compile(ways[self.way])


@benchmark(way=["array"])
class Changes(Workload):
    def inputs(self):
        if self.way == "batch":
            return Inputs(batches=[(GRID.copy(),), (GRID.copy(),)])
        return Inputs(args=(GRID.copy() if self.way == "array" else {"weights": GRID.copy()},))

    def numpy(self, mode):
        def clear(x):
            # It has nothing to do once it has been done.
            time.sleep(0.004 * bool(x.any()))
            x[:] = 0
            return x

        def train(model):
            model["weights"] = model["weights"] * (0.5 if self.way == "object" else 1)
            return model["weights"]

        return clear if self.way in ("array", "batch") else train


@benchmark(way=["padded"])
class Right(Workload):
    tolerance = 1e-2

    def inputs(self):
        import jax

        return {
            "running best": Inputs(args=(GRID[:4],), state=np.full(8, np.inf, np.float32)),
            "overflows": Inputs(args=(GRID[:4],), state=np.ones(8, np.float32)),
            "widened": Inputs(args=(GRID.astype(jax.numpy.bfloat16),)),
            "donated key": Inputs(args=(jax.random.key(0),)),
        }.get(self.way, Inputs(args=(GRID,)))

    def jax(self, mode):
        import jax
        import jax.numpy as jnp

        double = mode.compile(lambda x: x + x)

        def new_function(x):
            return jax.jit(lambda x: x + x)(x)

        def asks_shapes(x, then=double):
            def shape_only(x):
                return x + 1

            result = then(x)
            jax.eval_shape(shape_only, x)
            return result

        return {
            "running best": mode.compile(lambda best, x: (best.at[:4].min(x), x.sum())),
            "overflows": mode.compile(lambda state, x: (state * 1e6, x.sum())),
            "widened": mode.compile(lambda x: x.astype(jnp.float32) * 2),
            "narrowed": mode.compile(lambda x: x.astype(jnp.bfloat16) * 2),
            "donated key": mode.compile(lambda key: jax.random.split(key)[0], donate=[0]),
            "asks shapes": asks_shapes,
            "asks shapes and recompiles": lambda x: asks_shapes(x, new_function),
            "all nan": mode.compile(lambda x: jnp.log(-x)),
        }[self.way]


@benchmark(edge=[0.5])
class Padded(Workload):
    def inputs(self):
        return Inputs(args=(GRID,))

    def reference(self, x):
        return np.where(x < 0.5, x, np.nan)

    def numpy(self, mode):
        return lambda x: np.where(x < self.edge, x, np.nan)


@benchmark(env={"XLA_FLAGS": "--xla_force_host_platform_device_count=2"})
class Sharded(Workload):
    def inputs(self):
        import jax
        from jax.sharding import Mesh, NamedSharding, PartitionSpec

        halves = NamedSharding(Mesh(jax.devices(), "half"), PartitionSpec("half"))
        return Inputs(args=(jax.device_put(GRID, halves),))

    def jax(self, mode):
        assert "--xla_cpu_enable_fast_math=false" in os.environ["XLA_FLAGS"]
        double = mode.compile(lambda x: x + x)
        return lambda x: double(x) if len(x.devices()) == 2 else None


@benchmark(largest=[9])
class Labels(Workload):
    """Its function fails unless JAX's numbers are as wide as `bits`."""

    def inputs(self):
        return Inputs(args=(np.array([0, self.largest]),))

    def jax(self, mode):
        import jax.numpy as jnp

        return mode.compile(
            lambda labels: labels + 1 if jnp.ones(1).itemsize * 8 == self.bits else None
        )


class Unpinned(Workload):
    def inputs(self):
        return Inputs(args=(1.0,))

    def numpy(self, mode):
        cores = os.sched_getaffinity(0)

        def call(x):
            threads = (int(each.name) for each in Path("/proc/self/task").iterdir())
            assert all(os.sched_getaffinity(thread) == cores for thread in threads)
            return x

        return call


class UnpinnedInSlices(Unpinned):
    def numpy(self, mode):
        look = super().numpy(mode)
        return lambda x: max(look(x) for _ in range(10_000))
