"""Joining a list of vectors into one array."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasebench.workload import Array, Distance, Inputs, Mode, Program, Trace, Unsupported, Workload

LENGTH = 1024
CHUNK = 50


@dataclass(frozen=True)
class Stack(Workload):
    version = "1"

    count: int
    strategy: str

    def memory(self, framework: str) -> int:
        if (framework, self.strategy) == ("nabla", "concatenate"):
            # MAX 26.1 takes 23 GiB to compile this for 100 rows, and about a hundredth for 10.
            return 2_500_000 * self.count**2
        return 12 * 4 * LENGTH * self.count

    def inputs(self) -> Inputs:
        shape = (1, LENGTH) if self.strategy == "concatenate" else (LENGTH,)
        random = np.random.default_rng(0)
        return Inputs(args=([random.random(shape, np.float32) for _ in range(self.count)],))

    def grown(self) -> "Stack":
        return replace(self, count=self.count + 1)

    def reference(self, *arguments: Any) -> Any:
        (vectors,) = arguments
        rows = np.array(vectors)
        return rows.reshape(1, -1) if self.strategy == "concatenate" else rows

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        yield Distance.between("elements", actual.outputs, expected.outputs, 0)

    def _program(self, mode: Mode, xp: Any, own: Any = lambda chunk: chunk) -> Program:
        if self.strategy == "device":
            return Program(mode.compile(lambda vectors: xp.stack(vectors)))
        if self.strategy == "concatenate":
            return Program(mode.compile(lambda vectors: xp.concatenate(vectors, axis=1)))
        if self.strategy == "host":
            return Program(lambda vectors: mode.to_device(np.stack(vectors)), on_host=True)
        if self.strategy != "chunked":
            raise Unsupported(f"this commit has no strategy {self.strategy!r}")

        # Compiled apart: under one compiler call, chunking would make the graph no smaller.
        stack = mode.compile(lambda vectors: own(xp.stack(vectors)))
        join = mode.compile(lambda chunks: xp.concatenate(chunks, axis=0))

        def chunked(vectors: list[Array]) -> Array:
            chunks = [stack(vectors[i : i + CHUNK]) for i in range(0, len(vectors), CHUNK)]
            return join(chunks) if len(chunks) > 1 else chunks[0]

        return Program(chunked)

    def numpy(self, mode: Mode) -> Program:
        return self._program(mode, np)

    def jax(self, mode: Mode) -> Program:
        import jax.numpy as jnp

        return self._program(mode, jnp)

    def nabla(self, mode: Mode) -> Program:
        import nabla

        # MAX 26.1 returns a bare stack in memory that its next call overwrites, which would make
        # all chunks equal. The product has memory of its own.
        return self._program(mode, nabla, own=lambda chunk: chunk * 1.0)

    def torch(self, mode: Mode) -> Program:
        import torch

        return self._program(mode, torch)
