"""The process that runs one cell. It answers requests, a line of JSON each, until it is killed."""

import faulthandler
import json
import os
import platform
import re
import sys
import traceback
from importlib import import_module, metadata, util
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..backends.nabla_import import has_nightly
from ..errors import GAP_FILE, CellError, Status, Unsupported
from . import host
from .cell import Cell
from .isolation import compiler_flags
from .settings import PROFILES

if TYPE_CHECKING:
    from ..workload import Workload
    from .trial import Trial

LIBRARY = re.compile(r"^<|/(jax|jaxlib|numpy|scipy|nabla|max|phasebench)/|/python3[.0-9]*/(?!site)")
PACKAGES = {
    "numpy": ("numpy",),
    "scipy": ("numpy", "scipy"),
    "jax": ("numpy", "scipy", "jax", "jaxlib"),
    "nabla": ("numpy", "nabla-ml", "max"),
}


def _import_beside_benchmarks(cell: Cell, package: str) -> None:
    """Without searching that folder for anything else, or the working tree would be measured."""
    spec = PathFinder.find_spec(package, [cell.root])
    if spec and spec.loader and package not in sys.modules:
        module = sys.modules[package] = util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _find_workload(cell: Cell) -> "Workload":
    module, _, name = cell.workload.partition(":")
    package = module.partition(".")[0]
    _import_beside_benchmarks(cell, package)
    present = util.find_spec(package) and util.find_spec(module)
    found = getattr(import_module(module), name, None) if present else None
    found = getattr(found, "definition", found)
    if found is None:
        raise Unsupported(f"this commit lacks the workload {cell.workload}")
    if found.version != cell.version:
        raise Unsupported(
            f"this commit has version {found.version} of the workload, not {cell.version}"
        )
    workload: Workload = found(**dict(cell.axes))
    needed, available = workload.memory(cell.backend.framework), host.available_memory()
    if needed > available:
        raise Unsupported(
            f"it needs about {needed / 2**30:.1f} GiB of memory, "
            f"and {available / 2**30:.1f} GiB is available"
        )
    return workload


class Service:
    """The requests that a worker answers, besides the public methods of `Trial`."""

    trial: "Trial"

    def start(
        self,
        cell: dict[str, Any],
        profile: str,
        cache: str,
        cores: list[int],
        witness: tuple[str, str] | None,
    ) -> Any:
        host.confine(cores)
        if (gap := Path(sys.prefix, GAP_FILE)).exists():
            raise CellError(Status.FAILED, gap.read_text())
        found = Cell(**cell)
        framework = found.backend.framework
        workload = _find_workload(found) if found.workload else None
        if framework != "nabla" and not util.find_spec(framework):
            raise Unsupported(f"{framework} is not installed in the environment that is measured")
        runtime = found.backend.start(Path(cache))
        if workload is not None:
            from .trial import Trial
            from .validation import Witness

            self.trial = Trial(runtime, workload, PROFILES[profile], witness and Witness(*witness))
        from threadpoolctl import threadpool_info

        environment = {
            "python": platform.python_version(),
            "versions": {name: metadata.version(name) for name in PACKAGES[framework]},
            "device": runtime.device_name,
            "threads": len(cores),
            "blas_threads": sorted({pool["num_threads"] for pool in threadpool_info()}),
            "flags": compiler_flags(),
        }
        if framework == "nabla":
            environment["supported_upstream"] = has_nightly()
        return environment

    def confine(self, cores: list[int]) -> None:
        host.confine(cores)

    def peak_memory(self) -> int:
        return host.peak_memory()

    def answer(self, name: str, arguments: list[Any]) -> dict[str, Any]:
        try:
            return {"value": getattr(self if hasattr(self, name) else self.trial, name)(*arguments)}
        except CellError as error:
            return {"status": error.status, "reason": error.reason}
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            # The user's own line says more than one deep inside a framework.
            where = next(
                (f for f in reversed(frames) if not LIBRARY.search(f.filename)), frames[-1]
            )
            summary = " ".join(str(error).split())[:500]
            reason = (
                f"{type(error).__name__}: {summary} ({Path(where.filename).name}:{where.lineno})"
            )
            return {"status": Status.FAILED, "reason": reason}


def main() -> None:
    faulthandler.enable()
    # Frameworks print, so the replies get a channel of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    service = Service()
    for line in sys.stdin:
        print(json.dumps(service.answer(*json.loads(line))), file=replies, flush=True)
