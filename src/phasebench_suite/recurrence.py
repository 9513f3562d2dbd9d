"""A scalar recurrence that writes every value into a buffer: x → 0.9 x + u."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from phasebench.workload import Array, Inputs, Mode, Program, Unsupported, Workload

# Below 1, so that rounding errors fade and every value can be validated.
DECAY = 0.9


def _plain_loop(drive: Array) -> Array:
    values = np.empty_like(drive)
    decay, x = drive.dtype.type(DECAY), drive.dtype.type(0)
    for i, u in enumerate(drive):
        x = decay * x + u
        values[i] = x
    return values


@dataclass(frozen=True)
class Recurrence(Workload):
    version = "1"

    steps: int
    style: str

    def inputs(self) -> Inputs:
        return Inputs(args=(np.random.default_rng(0).standard_normal(self.steps, np.float32),))

    def reference(self, *arguments: Any) -> Any:
        (drive,) = arguments
        return np.array(list(accumulate(drive, lambda x, u: DECAY * x + u)))

    def numpy(self, mode: Mode) -> Program:
        return Program(_plain_loop)

    def jax(self, mode: Mode) -> Program:
        import jax
        import jax.numpy as jnp

        def with_fori_loop(drive: Array) -> Array:
            def step(i: Array, carry: Any) -> Any:
                x, values = carry
                x = DECAY * x + drive[i]
                return x, values.at[i].set(x)

            start = jnp.zeros((), drive.dtype), jnp.zeros_like(drive)
            return jax.lax.fori_loop(0, self.steps, step, start)[1]

        def with_scan(drive: Array) -> Array:
            def step(x: Array, u: Array) -> Any:
                x = DECAY * x + u
                return x, x

            return jax.lax.scan(step, jnp.zeros((), drive.dtype), drive)[1]

        styles = {"fori_loop": with_fori_loop, "scan": with_scan}
        if self.style not in styles:
            raise Unsupported(f"this commit has no style {self.style!r}")
        return Program(mode.compile(styles[self.style]))
