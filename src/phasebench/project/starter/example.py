import numpy as np

from phasebench import Inputs, Workload, benchmark


@benchmark(size=[1_000, 1_000_000])
class Softplus(Workload):
    def inputs(self):
        return Inputs(args=(np.random.default_rng(0).standard_normal(self.size, np.float32),))

    def reference(self, x):
        return np.log1p(np.exp(x))

    def numpy(self, mode):
        return lambda x: np.logaddexp(x, np.float32(0))

    def jax(self, mode):
        # Import frameworks and your own package here, not at the top of the file.
        import jax

        return mode.compile(jax.nn.softplus)
