"""nabla on MAX: deferred eager, eager graph and compiled."""

import os
import platform
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module, util
from pathlib import Path
from typing import Any

from ..errors import Blame, Lacking, ProofFailed
from ..model.evidence import Listing, Locate, Operation, Programs
from ..model.trees import Array, Tree, arrays, map_arrays, map_leaves
from .backend import Backend
from .framework import Framework, Package
from .inspector import Inspector
from .runtime import Counts, Positions, Runtime


def _platform_obstacle() -> str:
    needs = "Linux with glibc 2.34, or Apple silicon"
    return "" if max_has_a_build() else f"MAX has no build for this platform: it needs {needs}"


def max_has_a_build() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    library, version = platform.libc_ver()
    return (
        platform.machine() in ("x86_64", "aarch64")
        and library == "glibc"
        and tuple(map(int, version.split(".")[:2])) >= (2, 34)
    )


def _import_nabla() -> tuple[Any, bool]:
    """nabla, and whether it runs on a nightly of MAX, which is all that upstream supports.

    It raises on import unless the `modular` distribution is a nightly, and nightlies are not on
    PyPI. Without one, that look-up is answered for the length of the import.
    """
    from importlib import metadata

    if not (util.find_spec("nabla") and util.find_spec("max")):
        raise Lacking("nabla is not installed in the environment that is measured", Blame.ABSENT)
    real_version, nightly = metadata.version, False
    with suppress(metadata.PackageNotFoundError):
        nightly = ".dev" in real_version("modular")

    def version(distribution_name: str) -> str:
        if distribution_name == "modular" and not nightly:
            return real_version("max") + ".dev0"
        return real_version(distribution_name)

    metadata.version = version
    try:
        return import_module("nabla"), nightly
    finally:
        metadata.version = real_version


class Loads(Inspector):
    """Watches the graphs that MAX is given. It shows nothing of what it makes of them."""

    def __init__(self, session_class: Any, cache: Path) -> None:
        self.counts = Counts()
        self._graphs: list[str] | None = None
        real_load = session_class.load

        def cached() -> set[Path]:
            return set(filter(Path.is_file, cache.glob("**/.max_cache/**/*")))

        def load(session: Any, graph: Any, *args: Any, **kwargs: Any) -> Any:
            if self._graphs is not None:
                self._graphs.append(str(graph))
            before, model = cached(), real_load(session, graph, *args, **kwargs)
            # MAX does not say whether it compiled, but only a compile adds a file to its cache.
            new = bool(cached() - before)
            self.counts = Counts(self.counts.compiled + new, self.counts.cache_hits + (not new))
            return model

        session_class.load = load

    def keep_traced(self, folder: Path) -> None:
        self._graphs = []

    def programs(self, locate: Locate) -> Programs:
        def listing(text: str) -> Listing:
            text = re.sub(r" loc\(.*|^#loc.*", "", text, flags=re.MULTILINE)
            names = re.findall(r'= "?r?mo\.(?:mo\.)?([\w.]+)', text)
            return Listing(text, Counter(map(Operation, names)))

        return Programs(Listing.joined(map(listing, self._graphs or ())))


class NablaRuntime(Runtime):
    @classmethod
    def before_imports(cls, backend: Backend) -> None:
        if backend.device == "cpu":
            # MAX otherwise opens every GPU, and holds some of its memory.
            os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")

    def __init__(self, backend: Backend, cache: Path) -> None:
        super().__init__(backend, cache)
        eager_graph = backend.mode == "eager-graph"
        # Assigning to nabla.config instead would break `compile` in nabla's later commits.
        os.environ.update(
            NABLA_DEFAULT_DEVICE=backend.device, EAGER_MAX_GRAPH=str(int(eager_graph))
        )
        self._nabla, nightly = _import_nabla()
        self._numpy = import_module("numpy")
        self.facts = {"supported_upstream": nightly}
        if not nightly:
            self.caveat = "nabla supports only MAX nightlies. Reproduce on one before reporting."
        if eager_graph != import_module("nabla.config").EAGER_MAX_GRAPH:
            raise ProofFailed(
                "nabla was imported before its mode was set. Import it inside the methods"
            )
        from max import driver, engine

        if backend.device == "gpu":
            # Without this check nabla would quietly use the CPU.
            if not driver.accelerator_count():
                raise Lacking("MAX sees no GPU")
            self._device = driver.Accelerator()
            self.device_name = f"{self._device.api} {self._device.architecture_name}"
        else:
            self._device = driver.CPU()
        self._eager_statistics = import_module("nabla.core.graph.engine").get_cache_stats
        self._functions: list[Any] = []
        self._loads = Loads(engine.InferenceSession, cache)
        import_module("nabla.core.common.context")._session()

    def inspector(self) -> Inspector:
        return self._loads

    def counts(self) -> Counts:
        fallbacks = sum(function.stats.fallbacks for function in self._functions)
        if self.backend.compiles_functions:
            eager = self._eager_statistics()
            fallbacks += eager["hits"] + eager["misses"]
        return self._loads.counts._replace(fallbacks=fallbacks)

    def compile(self, function: Callable[..., Tree], static: Positions, donate: Positions) -> Any:
        # nabla takes whatever is not a tensor as static, and has no donation.
        self._functions.append(self._nabla.compile(function))
        return self._functions[-1]

    def to_device(self, tree: Tree) -> Tree:
        return map_leaves(self._nabla.Tensor.from_dlpack, tree)

    def to_host(self, tree: Tree) -> Tree:
        # A copy, because the array would not keep MAX's buffer alive.
        return map_arrays(self._numpy.array, tree)

    def wait(self, tree: Tree) -> None:
        self._nabla.realize_all(*arrays(tree))
        self._device.synchronize()

    def is_ready(self, array: Array) -> bool:
        return bool(array.is_realized)

    def is_on_device(self, array: Array) -> bool:
        if not isinstance(array, self._nabla.Tensor):
            return False
        return bool(array.driver_tensor.device.is_host == (self.backend.device == "cpu"))


def _other_api(version: str) -> str:
    return (
        "nabla's releases before 26 have another API" if int(version.partition(".")[0]) < 26 else ""
    )


_EAGER = Backend("nabla-eager", "nabla", transfers=True, compiles=True)
_COMPILE = replace(
    _EAGER, name="nabla-compile", mode="compiled", compiles_functions=True, baseline=_EAGER.name
)

NABLA = Framework(
    "nabla",
    (
        _EAGER,
        replace(_EAGER, name="nabla-eager-graph", mode="eager-graph", default=False),
        _COMPILE,
        replace(_COMPILE, name="nabla-compile-gpu", device="gpu", default=False, baseline=""),
    ),
    NablaRuntime,
    versions=("numpy", "nabla-ml", "max"),
    compile_seconds=20,
    packages=(
        # It depends on a nightly that PyPI lacks.
        Package("nabla-ml", ("nabla-ml",), "nabla", with_dependencies=False, obstacle=_other_api),
        Package("max", ("max", "mojo")),
    ),
    pin_file="requirements-nabla.txt",
    obstacle=_platform_obstacle,
    loads=("nabla", "max", "mojo", "modular", "pyyaml"),
    dropped=r"(MODULAR|MOJO|MAX|NABLA)_|(EAGER_MAX_GRAPH|VERIFY_EAGER_SHAPES)$",
    variables=lambda threads, cache: {
        "MODULAR_CACHE_DIR": str(cache),
        # By default its buffer cache takes most of a GPU, which several live workers share.
        "MODULAR_DEVICE_CONTEXT_MEMORY_MANAGER_SIZE_PERCENT": "5",
        "MODULAR_TELEMETRY_ENABLED": "false",
        "MODULAR_CRASH_REPORTING_ENABLED": "false",
    },
)
