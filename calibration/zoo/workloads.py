import numpy as np

from phasebench import Inputs, Workload, benchmark

JIT = ["jax-jit"]


def normal(*shape, seed=0, scale=1):
    return np.random.default_rng(seed).standard_normal(shape, np.float32) * np.float32(scale)


class Task(Workload):
    tolerance = 1e-3
    function = ""

    def jax(self, mode):
        import model

        return mode.compile(getattr(model, self.function))


@benchmark(backends=JIT)
class Transformer(Task):
    def inputs(self):
        shapes = dict.fromkeys(("query", "key", "value"), (64, 64))
        shapes |= {"up": (64, 128), "down": (128, 64)}
        params = {n: normal(*s, seed=len(n), scale=0.1) for n, s in shapes.items()}
        return Inputs(state=params, args=(normal(4, 64, 64), normal(4, 64, 64, seed=1)))

    def jax(self, mode):
        import model

        return model.train


@benchmark(backends=JIT)
class Heat(Task):
    function = "diffuse"

    def inputs(self):
        return Inputs(args=(normal(128, 128),))


@benchmark(backends=JIT)
class Embedding(Task):
    def inputs(self):
        return Inputs(state=normal(20_000, 64), args=(np.arange(0, 512, 2), normal(256, 64)))

    def jax(self, mode):
        import model

        return model.add_rows


@benchmark(backends=JIT)
class RunningSums(Task):
    function = "running_sums"

    def inputs(self):
        return Inputs(args=(normal(200, 500),))


@benchmark(backends=JIT)
class Newton(Task):
    function = "square_root"

    def inputs(self):
        return Inputs(args=(1 + normal(100_000) ** 2,))


@benchmark()
class Options(Task):
    function = "black_scholes"

    def inputs(self):
        return Inputs(args=(1 + normal(200_000) ** 2, 1 + normal(200_000, seed=1) ** 2))


@benchmark(backends=JIT)
class Smoothing(Task):
    function = "smooth"

    def inputs(self):
        return Inputs(args=(normal(2**18),))


@benchmark(backends=JIT, library=["equinox", "nnx"])
class Network(Task):
    def inputs(self):
        return Inputs(args=(normal(512, 64),))

    def jax(self, mode):
        import jax
        import model

        if self.library == "equinox":
            import equinox

            key = jax.random.key(0)
            network = equinox.nn.MLP(64, 64, 128, 2, dtype="float32", key=key)
            compiled = equinox.filter_jit(model.score)
        else:
            from flax import nnx

            network, compiled = nnx.Linear(64, 64, rngs=nnx.Rngs(0)), nnx.jit(model.score)
        return lambda x: compiled(network, x)


@benchmark()
class KMeans(Workload):
    tolerance = 1e-3

    def inputs(self):
        return Inputs(args=(normal(2000, 32), normal(16, 32, seed=1)))

    def numpy(self, mode):
        import model

        return model.inertia
