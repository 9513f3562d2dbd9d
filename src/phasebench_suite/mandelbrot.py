"""The escape time of z → z² + c on a patch of the Mandelbrot set's boundary."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from phasebench.workload import Array, Distance, Inputs, Mode, Program, Trace, Unsupported, Workload

CENTRE = -0.69291874321834 + 0.36963080032728j
WIDTH = 0.004
PARTIAL_UNROLL = 10
# The share of pixels whose float32 orbit may escape at another iteration than the float64 one,
# up to each count. NumPy's own float32 loop differs on 0, 0.04%, 2.6% and 9.6% of them.
DIFFERING_SHARE = {20: 0.0, 50: 0.002, 100: 0.04, 1000: 0.13}


@dataclass(frozen=True)
class Mandelbrot(Workload):
    version = "1"

    grid: str
    iterations: int
    style: str

    @property
    def _shape(self) -> tuple[int, int]:
        rows, columns = self.grid.split("x")
        return int(rows), int(columns)

    @property
    def _unroll(self) -> int:
        factors = {"rolled": 1, "partial": PARTIAL_UNROLL, "unrolled": self.iterations}
        if self.style not in factors or self.iterations % factors[self.style]:
            raise Unsupported(f"this commit cannot run {self.iterations} iterations {self.style}")
        return factors[self.style]

    def memory(self, framework: str) -> int:
        rows, columns = self._shape
        return 160 * rows * columns

    def inputs(self) -> Inputs:
        imaginary, real = (np.linspace(-WIDTH / 2, WIDTH / 2, size) for size in self._shape)
        c = CENTRE + real[None, :] + 1j * imaginary[:, None]
        return Inputs(args=(c.astype(np.complex64),))

    def _plain_loop(self, c: Array) -> tuple[Array, Array]:
        z = c.copy()
        escaped_at = np.full(c.shape, self.iterations, np.int32)
        # Escaped orbits overflow, and are never read again.
        with np.errstate(over="ignore", invalid="ignore"):
            for i in range(self.iterations):
                z *= z
                z += c
                outside = z.real * z.real + z.imag * z.imag > 4
                escaped_at[outside & (escaped_at == self.iterations)] = i
        return escaped_at, z

    def reference(self, *arguments: Any) -> Any:
        (c,) = arguments
        z, inside = c, np.ones(c.shape, bool)
        survived = np.zeros(c.shape, np.int32)
        for _ in range(self.iterations):
            z = np.where(inside, z**2 + c, 0)
            inside &= np.abs(z) <= 2
            survived += inside
        return survived, z

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        (counts, z), (true_counts, true_z) = actual.outputs[-1], expected.outputs[-1]
        # Nothing escapes in 20 iterations, so there only z shows that the loop ran.
        inside = (counts == self.iterations) & (true_counts == self.iterations)
        gaps = np.nan_to_num(np.abs(z[inside] - true_z[inside]), nan=np.inf)
        yield Distance("median z", float(np.median(gaps)), 1e-3)
        # XLA may compute an unrolled orbit twice, rounded differently, so that z has escaped where
        # the count has not. Such a pixel differs too.
        differing = (counts != true_counts) | (inside & ~(np.abs(z) <= 2.001))
        allowed = min(share for most, share in DIFFERING_SHARE.items() if self.iterations <= most)
        yield Distance("share of differing pixels", float(np.mean(differing)), allowed)

    def numpy(self, mode: Mode) -> Program:
        return Program(self._plain_loop)

    def jax(self, mode: Mode) -> Program:
        import jax
        import jax.numpy as jnp

        count, unroll = self.iterations, self._unroll

        def mandelbrot(c: Array) -> Any:
            def iterate(i: Array, carry: Any) -> Any:
                escaped_at, z = carry
                z = z * z + c
                outside = z.real * z.real + z.imag * z.imag > 4
                return jnp.where(outside & (escaped_at == count), i, escaped_at), z

            carry = jnp.full(c.shape, count, jnp.int32), c
            if self.style != "unrolled":
                return jax.lax.fori_loop(0, count, iterate, carry, unroll=unroll)
            for i in range(count):
                carry = iterate(i, carry)
            return carry

        return Program(mode.compile(mandelbrot))

    def nabla(self, mode: Mode) -> Program:
        import nabla

        count, unroll = self.iterations, self._unroll

        def mandelbrot(c_real: Array, c_imag: Array, never: Array, start: Array) -> Any:
            def iterate(carry: Any) -> Any:
                i, escaped_at, real, imag = carry
                for _ in range(unroll):
                    real, imag = real * real - imag * imag + c_real, real * imag * 2.0 + c_imag
                    outside = real * real + imag * imag > 4.0
                    first = nabla.logical_and(outside, nabla.equal(escaped_at, never))
                    escaped_at = nabla.where(first, nabla.broadcast_to(i, self._shape), escaped_at)
                    i = i + 1
                return i, escaped_at, real, imag

            carry = start, never, c_real, c_imag
            if self.style == "unrolled":
                return iterate(carry)[1:]
            return nabla.while_loop(lambda carry: carry[0] < count, iterate, carry)[1:]

        return self._in_parts(mode.compile(mandelbrot))

    def torch(self, mode: Mode) -> Program:
        import torch

        count, unroll = self.iterations, self._unroll

        def mandelbrot(c_real: Array, c_imag: Array, never: Array, start: Array) -> Any:
            def iterate(i: Array, escaped_at: Array, real: Array, imag: Array) -> Any:
                for _ in range(unroll):
                    real, imag = real * real - imag * imag + c_real, real * imag * 2.0 + c_imag
                    first = (real * real + imag * imag > 4.0) & (escaped_at == count)
                    escaped_at, i = torch.where(first, i, escaped_at), i + 1
                return i, escaped_at, real, imag

            # The loop may not carry a tensor that its body also reads from outside.
            carry = start, never, c_real.clone(), c_imag.clone()
            if self.style != "unrolled" and torch.compiler.is_compiling():
                return tuple(torch.while_loop(lambda i, *_: i < count, iterate, carry))[1:]
            # In eager mode, `while_loop` would compile its body.
            for _ in range(count // unroll):
                carry = iterate(*carry)
            return carry[1:]

        return self._in_parts(mode.compile(mandelbrot))

    def _in_parts(self, call: Any) -> Program:
        """nabla and PyTorch compile no complex numbers, and nabla's loop carries only inputs."""

        def encode(inputs: Inputs) -> Inputs:
            (c,) = inputs.args
            never, start = np.full(c.shape, self.iterations, np.int32), np.zeros((), np.int32)
            return Inputs(args=(c.real.copy(), c.imag.copy(), never, start))

        def decode(output: Any) -> Any:
            escaped_at, real, imag = output
            return escaped_at, np.stack([real, imag], axis=-1).view(np.complex64)[..., 0]

        return Program(call, encode=encode, decode=decode)
