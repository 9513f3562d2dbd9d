"""JAX, eager and under jit, on the CPU or a GPU."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

from ..errors import Unsupported
from ..trees import Array, Tree, leaves, map_arrays
from . import Backend
from .runtime import Counts, Positions, Runtime

# JAX reports the first for every executable that it asks for, from the disk cache or not.
REQUEST_EVENT = "/jax/core/compile/backend_compile_duration"
HIT_EVENT = "/jax/compilation_cache/cache_hits"
TRACE_EVENT = "/jax/core/compile/jaxpr_trace_duration"


class JaxRuntime(Runtime):
    def __init__(self, backend: Backend, cache: Path) -> None:
        super().__init__(backend)
        if backend.device == "cpu":
            jax.config.update("jax_platforms", "cpu")
        try:
            self._device = jax.devices(backend.device)[0]
        except RuntimeError:
            raise Unsupported(
                "JAX sees no GPU; set PHASEBENCH_GPU=1 to install its CUDA pins"
            ) from None
        self.device_name = self._device.device_kind
        # A GPU would otherwise multiply float32 matrices in TF32.
        jax.config.update("jax_default_matmul_precision", "highest")
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
        self._events: Counter[str] = Counter()
        jax.monitoring.register_event_listener(self._count)
        jax.monitoring.register_event_duration_secs_listener(self._count)

    def _count(self, event: str, *args: Any, **kwargs: Any) -> None:
        self._events[event] += 1

    def counts(self) -> Counts:
        hits = self._events[HIT_EVENT]
        fallbacks = 0
        if self.backend.mode == "compiled":
            # Under jit, a call that traces again has left the compiled path.
            fallbacks = self._events[TRACE_EVENT] + self._events["jit disabled"]
            # With jit off nothing traces, so every later count has to be higher instead.
            self._events["jit disabled"] += bool(jax.config.jax_disable_jit)
        return Counts(self._events[REQUEST_EVENT] - hits, hits, fallbacks)

    @contextmanager
    def cache_misses(self) -> Iterator[list[str]]:
        handler, logger = BufferingHandler(capacity=1000), logging.getLogger("jax")
        accounts: list[str] = []
        logger.addHandler(handler)
        jax.config.update("jax_explain_cache_misses", True)
        try:
            yield accounts
        finally:
            jax.config.update("jax_explain_cache_misses", False)
            logger.removeHandler(handler)
        messages = (record.getMessage() for record in handler.buffer)
        accounts += [_account(text) for text in messages if text.startswith("TRACING CACHE MISS")]

    def compile(self, function: Callable[..., Tree], static: Positions, donate: Positions) -> Any:
        return jax.jit(function, static_argnums=static, donate_argnums=donate)

    def lowerer(self, function: Any) -> Callable[..., Any] | None:
        return getattr(function, "lower", None) if self.backend.mode == "compiled" else None

    def to_device(self, tree: Tree) -> Tree:
        return jax.device_put(tree, self._device)

    def to_host(self, tree: Tree) -> Tree:
        return map_arrays(_to_numpy, tree)

    def wait(self, tree: Tree) -> None:
        jax.block_until_ready(tree)

    def waiter(self, example: Tree) -> Callable[[Tree], object]:
        # jax.block_until_ready walks a tree, which takes microseconds even for one array.
        if isinstance(example, jax.Array):
            wait: Callable[[Tree], object] = type(example).block_until_ready
            return wait
        if not any(isinstance(leaf, jax.Array) for leaf in leaves(example)):
            return id
        if isinstance(example, tuple) and all(isinstance(leaf, jax.Array) for leaf in example):
            return _wait_for_each
        return self.wait

    def is_ready(self, array: Array) -> bool:
        return bool(_plain(array).is_ready())

    def is_on_device(self, array: Array) -> bool:
        return isinstance(array, jax.Array) and array.devices() == {self._device}

    def is_donated(self, array: Array) -> bool:
        return isinstance(array, jax.Array) and array.is_deleted()

    def allow_float64(self) -> None:
        jax.config.update("jax_enable_x64", True)

    def forget(self) -> None:
        jax.clear_caches()

    def use_disk_cache(self, enabled: bool) -> None:
        jax.config.update("jax_enable_compilation_cache", enabled)
        compilation_cache.reset_cache()

    def peak_device_memory(self) -> int:
        return int(self._device.memory_stats()["peak_bytes_in_use"])


def _plain(array: Array) -> Array:
    """A random key's numbers. The key itself cannot go to NumPy, or say whether it is ready."""
    is_key = isinstance(array, jax.Array) and not hasattr(array, "is_ready")
    return jax.random.key_data(array) if is_key else array


def _to_numpy(array: Array) -> Array:
    try:
        return np.asarray(array)
    except TypeError:
        return np.asarray(_plain(array))


def _account(message: str) -> str:
    """JAX's explanation of a cache miss, on one line and without this machine's folders."""
    folders = r"(?<= )/.*?/(?=(?:[^/]+/__init__|[^/]+)\.py:\d)"
    text = re.sub(rf"{folders}| id=\d+| costing \S+ ms", "", " ".join(message.split()))
    if defined := re.search(r"never seen function: (.*?),? but seen another function", text):
        return f"{defined[1]} is a new function on each call. Define it and jit it once, outside"
    return f"JAX traced it again {text.removeprefix('TRACING CACHE MISS ')[:400]}"


def _wait_for_each(arrays: tuple[Array, ...]) -> None:
    for array in arrays:
        array.block_until_ready()


def start(backend: Backend, cache: Path) -> Runtime:
    return JaxRuntime(backend, cache)
