"""nabla on MAX: deferred eager, eager graph and compiled."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ProofFailed, Unsupported
from ..trees import Array, Tree, arrays, map_arrays, map_leaves
from . import Backend
from .nabla_import import import_nabla
from .runtime import Counts, Positions, Runtime


class NablaRuntime(Runtime):
    def __init__(self, backend: Backend, cache: Path) -> None:
        super().__init__(backend)
        eager_graph = backend.mode == "eager-graph"
        # MAX and nabla read these as they start.
        os.environ.update(
            MODULAR_CACHE_DIR=str(cache),
            MODULAR_TELEMETRY_ENABLED="false",
            MODULAR_CRASH_REPORTING_ENABLED="false",
            NABLA_DEFAULT_DEVICE=backend.device,
            # Assigning to nabla.config instead would break `compile` in nabla's later commits.
            EAGER_MAX_GRAPH=str(int(eager_graph)),
        )
        self._nabla = import_nabla()
        if eager_graph != import_module("nabla.config").EAGER_MAX_GRAPH:
            raise ProofFailed(
                "nabla was imported before its mode was set. Import it inside the methods"
            )
        from max import driver, engine

        if backend.device == "gpu":
            # Without this check nabla would quietly use the CPU.
            if not driver.accelerator_count():
                raise Unsupported("MAX sees no GPU")
            self._device = driver.Accelerator()
            self.device_name = f"{self._device.api} {self._device.architecture_name}"
        else:
            self._device = driver.CPU()
        self._eager_statistics = import_module("nabla.core.graph.engine").get_cache_stats
        self._functions: list[Any] = []
        self._compiled = self._cache_hits = 0
        self._count_loads(engine.InferenceSession, cache / ".max_cache")
        import_module("nabla.core.common.context")._session()

    def _count_loads(self, session_class: Any, graphs: Path) -> None:
        """MAX does not say whether it compiled, but only a compile adds a file to its cache."""
        real_load = session_class.load

        def load(*args: Any, **kwargs: Any) -> Any:
            before = set(graphs.rglob("*"))
            model = real_load(*args, **kwargs)
            if any(path.is_file() for path in set(graphs.rglob("*")) - before):
                self._compiled += 1
            else:
                self._cache_hits += 1
            return model

        session_class.load = load

    def counts(self) -> Counts:
        fallbacks = sum(function.stats.fallbacks for function in self._functions)
        if self.backend.mode == "compiled":
            eager = self._eager_statistics()
            fallbacks += eager["hits"] + eager["misses"]
        return Counts(self._compiled, self._cache_hits, fallbacks)

    def compile(self, function: Callable[..., Tree], static: Positions, donate: Positions) -> Any:
        # nabla takes whatever is not a tensor as static, and has no donation.
        self._functions.append(self._nabla.compile(function))
        return self._functions[-1]

    def to_device(self, tree: Tree) -> Tree:
        return map_leaves(self._nabla.Tensor.from_dlpack, tree)

    def to_host(self, tree: Tree) -> Tree:
        # A copy, because the array would not keep MAX's buffer alive.
        return map_arrays(np.array, tree)

    def wait(self, tree: Tree) -> None:
        self._nabla.realize_all(*arrays(tree))
        self._device.synchronize()

    def is_ready(self, array: Array) -> bool:
        return bool(array.is_realized)

    def is_on_device(self, array: Array) -> bool:
        if not isinstance(array, self._nabla.Tensor):
            return False
        return bool(array.driver_tensor.device.is_host == (self.backend.device == "cpu"))


def start(backend: Backend, cache: Path) -> Runtime:
    return NablaRuntime(backend, cache)
