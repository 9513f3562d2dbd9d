"""Eigenvalues and eigenvectors of A + Aᵀ, with A standard normal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from phasebench.workload import Array, Distance, Inputs, Mode, Program, Trace, Unsupported, Workload

SEED = 0


@dataclass(frozen=True)
class Eigh(Workload):
    version = "1"

    n: int
    dtype: str
    data: str  # "device": already there. "host": each call sends it and fetches the result.

    def memory(self, framework: str) -> int:
        # The matrix, the vectors, LAPACK's workspace and the float64 products of validation.
        return 10 * 8 * self.n**2

    def _matrix(self) -> Array:
        a = np.random.default_rng(SEED).standard_normal((self.n, self.n), np.dtype(self.dtype))
        return a + a.T

    def inputs(self) -> Inputs:
        return Inputs(args=(self._matrix(),))

    def reference(self, *arguments: Any) -> Any:
        return np.linalg.eigvalsh(*arguments)

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        values, vectors = (part.astype(np.float64) for part in actual.outputs[-1])
        # LAPACK's errors grow slowly with n. This is some twenty times what it leaves.
        limit = 20 * np.sqrt(self.n + 100) * float(np.finfo(self.dtype).eps)
        yield Distance.between("eigenvalues", values, expected.outputs[-1], limit)
        # Neither of these depends on the signs of the vectors.
        residual = np.abs(self._matrix() @ vectors - vectors * values).max()
        yield Distance("residual", residual / np.abs(values).max(), limit)
        yield Distance.between("orthogonality", vectors.T @ vectors, np.eye(self.n), limit)

    def _program(self, eigh: Any, generate: Any) -> Program:
        return Program(eigh, round_trip=self.data == "host", generate=generate)

    def numpy(self, mode: Mode) -> Program:
        return self._program(np.linalg.eigh, self._matrix)

    def scipy(self, mode: Mode) -> Program:
        from scipy.linalg import eigh

        # Divide and conquer is the routine that NumPy and JAX call.
        return self._program(lambda a: eigh(a, driver="evd", check_finite=False), self._matrix)

    def jax(self, mode: Mode) -> Program:
        import jax

        def eigh(a: Array) -> Any:
            return jax.lax.linalg.eigh(a, symmetrize_input=False)[::-1]

        def symmetric_normal(seed: int) -> Array:
            a = jax.random.normal(jax.random.key(seed), (self.n, self.n), self.dtype)
            return a + a.T

        generate = mode.compile(symmetric_normal)
        return self._program(mode.compile(eigh), lambda: generate(SEED))

    def nabla(self, mode: Mode) -> Program:
        raise Unsupported("nabla has no eigh")

    def torch(self, mode: Mode) -> Program:
        import torch

        def symmetric_normal() -> Array:
            a = torch.randn(self.n, self.n, dtype=dtype)
            return a + a.T

        dtype = {"float32": torch.float32, "float64": torch.float64}[self.dtype]
        return self._program(mode.compile(lambda a: tuple(torch.linalg.eigh(a))), symmetric_normal)
