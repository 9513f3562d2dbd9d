"""PyTorch on the CPU, eager and under `torch.compile`."""

import os
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import Lacking
from ..model.trees import Array, Tree, map_arrays
from .backend import Backend
from .framework import Framework
from .runtime import Counts, Positions, Runtime, require, tensors_to_numpy

# PyTorch's own type of version compares rightly with such a text.
OLDEST_COMPILING = "2.8"


def _without_spaces(folder: Path) -> Path:
    """PyTorch leaves its cache's path unquoted in the command for the C++ compiler."""
    if shlex.quote(str(folder)) == str(folder):
        return folder
    (link := Path(tempfile.mkdtemp(prefix="phasebench-"), "cache")).symlink_to(folder)
    return link


class TorchRuntime(Runtime):
    starts_after_imports = True

    def __init__(self, backend: Backend, cache: Path) -> None:
        super().__init__(backend, cache)
        if backend.compiles:
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(_without_spaces(cache) / "inductor")
        self._torch = require("torch")
        self._counters: Any = None
        if backend.compiles:
            if self._torch.__version__ < OLDEST_COMPILING:
                raise Lacking(
                    f"torch-compile needs PyTorch {OLDEST_COMPILING} or later, where a compile can "
                    f"be proved cold, and this is {self._torch.__version__}"
                )
            self._counters = import_module("torch._dynamo.utils").counters
            # Past its limit of recompiles, it would quietly run the function eagerly.
            self._torch._dynamo.config.fail_on_recompile_limit_hit = True
            # These are kept in a folder that all processes share, so no compile would be cold.
            require("torch._inductor.config").cpp_cache_precompile_headers = False
            # It leaves this folder unquoted too.
            extensions = require("torch.utils.cpp_extension")
            extensions.TORCH_LIB_PATH = shlex.quote(extensions.TORCH_LIB_PATH)

    def compile(self, function: Callable[..., Tree], static: Positions, donate: Positions) -> Any:
        # PyTorch takes whatever is not a tensor as static, and has no donation.
        return self._torch.compile(function, dynamic=False)

    def counts(self) -> Counts:
        if self._counters is None:
            return Counts()
        hits = self._counters["inductor"]["fxgraph_cache_hit"]
        graphs = self._counters["stats"]["unique_graphs"]
        # One traced graph becomes two compiled ones if it has a backward pass.
        compiled = max(graphs - hits, self._counters["inductor"]["fxgraph_cache_miss"])
        return Counts(compiled, hits, self._counters["frames"]["total"])

    def notes(self) -> list[str]:
        breaks = self._counters["graph_break"] if self._counters else {}
        if not breaks:
            return []
        cause = next(iter(breaks)).strip().splitlines()[0][:200]
        count = sum(breaks.values())
        return [f"it has {count} graph break(s), so Python runs between programs: {cause}"]

    def to_device(self, tree: Tree) -> Tree:
        return map_arrays(self._torch.as_tensor, tree)

    def to_host(self, tree: Tree) -> Tree:
        return tensors_to_numpy(tree)

    def wait(self, tree: Tree) -> None:
        """On the CPU, a call returns finished."""

    def is_ready(self, array: Array) -> bool:
        return True

    def is_on_device(self, array: Array) -> bool:
        return isinstance(array, self._torch.Tensor) and array.is_cpu


_EAGER = Backend("torch-eager", "torch", transfers=True)
_COMPILE = replace(
    _EAGER,
    name="torch-compile",
    mode="compiled",
    compiles=True,
    compiles_functions=True,
    baseline=_EAGER.name,
)

TORCH = Framework(
    "torch",
    (_EAGER, _COMPILE),
    TorchRuntime,
    versions=("numpy", "torch"),
    compile_seconds=20,
    opt_in=True,
    pin_file="requirements-torch.txt",
    own_environment=True,
    install_advice=(
        "Its CPU build is not on PyPI, so set "
        "PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu"
    ),
    loads=("torch",),
    dropped=r"TORCHINDUCTOR_\w*CACHE|TORCH(DYNAMO|_COMPILE)_DISABLE$",
    flags=r"TORCH(INDUCTOR|DYNAMO)_(?!\w*CACHE|DISABLE$|VERBOSE$)|ATEN_CPU_CAPABILITY$|(ONEDNN|DNNL)_(?!VERBOSE)",
    settings=r"TORCHINDUCTOR_(MAX_AUTOTUNE\w*|FREEZING|CPP_WRAPPER)|ATEN_CPU_CAPABILITY|(ONEDNN|DNNL)_MAX_CPU_ISA",
)
