"""Finds programs among what JAX has compiled, so it does not matter who called `jit`, or how."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from time import thread_time
from typing import Any

from ...model.evidence import Buffer, Buffers, Listing, Locate, Part, Programs
from ...model.source import digest_of
from ..inspector import Inspector, Profiled
from . import stablehlo
from .hlo import Module
from .timeline import Timeline

# JAX reports it for every executable that it asks for, from the disk cache or not.
COMPILE_EVENT = "/jax/core/compile/backend_compile_duration"


def buffers_of(executable: Any) -> Buffers:
    sizes = executable.get_compiled_memory_stats()
    kinds = ("argument", "output", "temp", "alias")
    return Buffers(*(getattr(sizes, f"{kind}_size_in_bytes") for kind in kinds))


class XlaInspector(Inspector):
    def __init__(self, jax: Any, device: Any, seconds: Mapping[str, float]) -> None:
        """`seconds` holds the running total of each of JAX's events."""
        self._jax, self._device, self._seconds = jax, device, seconds
        # Held, so that no later one can get the same id.
        self._earlier = {id(each): each for each in device.client.live_executables()}
        self._traced: Path | None = None
        self._parts: dict[tuple[str, str], Part] = {}

    def _executables(self) -> list[Any]:
        alive = self._device.client.live_executables()
        return [each for each in alive if id(each) not in self._earlier]

    def _modules(self, locate: Locate) -> list[tuple[str, Module]]:
        found = (module for each in self._executables() for module in each.hlo_modules())
        return [(module.name, Module(module.to_string(), locate)) for module in found]

    def keep_traced(self, folder: Path) -> None:
        self._traced = folder
        self._jax.config.update("jax_dump_ir_to", str(folder))

    def programs(self, locate: Locate) -> Programs:
        files = self._traced.glob("*_compile.mlir") if self._traced else ()
        traced = Listing.joined(stablehlo.read(f.read_text("utf-8"), locate) for f in files)
        if self._traced:
            self._jax.config.update("jax_dump_ir_to", "")
        modules = [module for _, module in self._modules(locate)]
        optimised = Listing.joined(module.listing() for module in modules)
        # Several programs run one after another, so the largest says what a call needs.
        sizes = map(buffers_of, self._executables())
        buffers = max(sizes, key=lambda each: each.allocated, default=None)
        donated = sum((module.donated() for module in modules), Counter[Buffer]())
        return Programs(traced, optimised, buffers, donated=donated)

    def identity(self, cache: Path) -> str:
        """JAX names a cached program by a hash of all of it, its options, flags and compiler."""
        keys = sorted(file.name for file in cache.glob("*-cache"))
        modules = (module for each in self._executables() for module in each.hlo_modules())
        # It leaves some out of the cache, such as those that call back into Python.
        if not {module.name for module in modules} <= {key.rsplit("-", 2)[0] for key in keys}:
            return ""
        # These were compiled before the cache was on, as the user's package was imported.
        earlier = (module for each in self._earlier.values() for module in each.hlo_modules())
        texts = sorted(
            Module(each.to_string(), lambda frames: None).listing().text for each in earlier
        )
        settings = {name: v for name, v in self._jax.config.values.items() if "cache" not in name}
        return digest_of((keys, texts, sorted(settings.items())))

    def profile(self, run: Callable[[], float], folder: Path, locate: Locate) -> Profiled | None:
        options = self._jax.profiler.ProfileOptions()
        options.python_tracer_level = 0
        with self._jax.profiler.trace(folder, profiler_options=options):
            started, wall = thread_time(), run()
            busy = thread_time() - started
        (file,) = folder.rglob("*.trace.json.gz")
        if not (timeline := Timeline(file)).operations:
            return None
        if not self._parts:
            for name, module in self._modules(locate):
                self._parts |= {(name, op): part for op, part in module.parts().items()}
        operations: dict[Part, float] = defaultdict(float)
        for key, seconds in timeline.operations.items():
            operations[self._parts.get(key) or Part(key[1])] += seconds
        python = max(0, wall - timeline.running)
        if self._device.platform == "cpu":
            # Python that runs after a dispatch takes turns with the program, and stretches it.
            python = max(python, min(busy, wall) - timeline.inline)
        return Profiled(python, wall - python, operations, file)

    def compiler_seconds(self) -> float:
        return self._seconds[COMPILE_EVENT]
