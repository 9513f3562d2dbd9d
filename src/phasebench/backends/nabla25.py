"""nabla's 25.x releases, whose API has `Array` and `jit`. Their eager mode computes with NumPy."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from ..errors import Blame, Lacking
from ..model.trees import Array, Tree, arrays, map_arrays
from .backend import Backend
from .framework import Framework
from .inspector import Inspector
from .nabla import NABLA, Loads
from .runtime import Counts, Positions, Runtime, require


class Nabla25Runtime(Runtime):
    def __init__(self, backend: Backend, cache: Path) -> None:
        super().__init__(backend, cache)
        installed = next(iter(metadata.distributions(name="nabla-ml")), None)
        if not (installed and installed.version.startswith("25.")):
            reason = "no 25.x release of nabla is installed in the environment that is measured"
            raise Lacking(reason, Blame.ABSENT)
        self._nabla, self._numpy = require("nabla"), import_module("numpy")
        self._loads = Loads(import_module("max.engine").InferenceSession, cache)

    def counts(self) -> Counts:
        return self._loads.counts

    def inspector(self) -> Inspector:
        return self._loads

    def compile(self, function: Callable[..., Tree], static: Positions, donate: Positions) -> Any:
        # By default it would move the arguments to a GPU, if there is one.
        return self._nabla.jit(function, auto_device=False)

    def to_device(self, tree: Tree) -> Tree:
        return map_arrays(lambda a: self._nabla.Array.from_numpy(self._numpy.asarray(a)), tree)

    def to_host(self, tree: Tree) -> Tree:
        # A copy, because the array would not keep MAX's buffer alive.
        return map_arrays(lambda array: self._numpy.array(array.to_numpy()), tree)

    def wait(self, tree: Tree) -> None:
        for array in arrays(tree):
            array.realize()

    def is_ready(self, array: Array) -> bool:
        return array._impl is not None

    def is_on_device(self, array: Array) -> bool:
        return isinstance(array, self._nabla.Array) and bool(array.device.is_host)


_EAGER = Backend("nabla25-eager", "nabla25", transfers=True, successor="nabla-eager")
_JIT = replace(
    _EAGER,
    name="nabla25-jit",
    mode="compiled",
    compiles=True,
    compiles_functions=True,
    baseline=_EAGER.name,
    successor="nabla-compile",
)

NABLA25 = Framework(
    "nabla25",
    (_EAGER, _JIT),
    Nabla25Runtime,
    versions=NABLA.versions,
    compile_seconds=20,
    opt_in=True,
    pin_file="requirements-nabla25.txt",
    own_environment=True,
    install_advice="MAX 25.5 needs Python 3.13 or earlier",
    obstacle=NABLA.obstacle,
)
