"""Workloads whose head side differs in one known way. A variable says which side this is."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phasebench import Inputs, Workload

HELD = []


class Planted(Workload):
    tolerance = 1e-3

    @property
    def planted(self):
        return self.change if os.environ["SIDE"] == "head" else ""

    def inputs(self):
        x = np.random.default_rng(0).random((300, 300), np.float32)
        return (
            Inputs(state=x.repeat(8, 0), args=(x,)) if self.change == "donation" else Inputs((x,))
        )

    def numpy(self, mode):
        if self.planted == "held":
            HELD.append(np.ones(50_000_000))  # held

        def total(x):
            if self.planted == "thread":
                x = np.sort(np.sort(np.sort(x), axis=0))  # thread
            if self.planted == "helper":
                x = np.sort(np.sort(np.sort(x), axis=0))  # helper
            return x.sum()

        if self.change == "thread":
            pool = ThreadPoolExecutor(2)
            return lambda x: list(pool.map(total, [x, x]))
        return total

    def jax(self, mode):
        import jax
        import jax.numpy as jnp

        if self.change == "donation":
            donate = () if self.planted else (0,)
            return jax.jit(lambda state, x: (state.at[0].add(x[0]), x[0, 0]), donate_argnums=donate)

        if self.change == "checkpoint":

            def step(field, _):
                return jnp.sin(field * field), None  # checkpoint

            step = step if self.planted else jax.checkpoint(step)
            return jax.jit(jax.grad(lambda x: jax.lax.scan(step, x, length=20)[0].sum()))

        @jax.jit
        def program(x):
            if self.planted == "tracing":
                time.sleep(1)  # tracing
            if self.planted == "sort":
                x = jnp.sort(x)  # sort
            if self.planted == "product":
                x = x @ x.T @ x.T  # product
            if self.planted == "cond":
                x = jax.lax.cond(x[0, 0] > 0, jnp.sort, jnp.sin, x)  # cond
            if self.planted == "temporary":
                x = jnp.fft.ifft(jnp.fft.fft(x)).real  # temporary
            for _ in range(60 if self.planted == "unrolled" else 0):
                x = jax.lax.optimization_barrier(x[::-1] * 1.0000001)  # unrolled
            return jnp.where(x > 2, x * x, jnp.sin(x)).sum()

        def call(x):
            if self.planted == "python":
                time.sleep(0.01)  # python
            return program(x)

        return call
