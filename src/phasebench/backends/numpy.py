"""NumPy and SciPy, whose device is the host and whose calls return finished."""

from pathlib import Path

from ..model.trees import Array, Tree
from .backend import Backend
from .framework import Framework, Package
from .runtime import Runtime, require, require_waitable, tensors_to_numpy

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
CHOOSING_CODE = (
    r"OPENBLAS_(CORETYPE|L2_SIZE)|NPY_(EN|DIS)ABLE_CPU_FEATURES|MKL_(ENABLE_INSTRUCTIONS|CBWR)"
)


class HostRuntime(Runtime):
    starts_after_imports = True

    def __init__(self, backend: Backend, cache: Path) -> None:
        super().__init__(backend, cache)
        self._numpy = require("numpy")
        if backend.framework == "scipy":
            require("scipy.linalg")

    def to_device(self, tree: Tree) -> Tree:
        return tree

    def to_host(self, tree: Tree) -> Tree:
        return tree

    def wait(self, tree: Tree) -> None:
        pass

    def is_ready(self, array: Array) -> bool:
        return True

    def is_on_device(self, array: Array) -> bool:
        return isinstance(array, self._numpy.ndarray | self._numpy.generic)


class BorrowedHost(HostRuntime):
    """For a caller's process that has not loaded JAX."""

    def __init__(self) -> None:
        super().__init__(NUMPY.backends[0], Path())

    def to_host(self, tree: Tree) -> Tree:
        return tensors_to_numpy(tree)

    def is_on_device(self, array: Array) -> bool:
        return require_waitable(array)


NUMPY = Framework(
    "numpy",
    (Backend("numpy", "numpy"),),
    HostRuntime,
    versions=("numpy",),
    preloaded=("numpy",),
    # Whatever is built against one NumPy has to make way for another.
    packages=(Package("numpy", ("numpy", "scipy", "jax", "ml-dtypes", "opt-einsum", "nvidia-")),),
    dropped=r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO)_",
    settings=rf"{CHOOSING_CODE}|OMP_(PROC_BIND|WAIT_POLICY)",
    flags=rf"({CHOOSING_CODE})$",
    variables=lambda threads, cache: dict.fromkeys(THREAD_VARIABLES, str(threads)),
)
SCIPY = Framework(
    "scipy",
    (Backend("scipy", "scipy"),),
    HostRuntime,
    ("numpy", "scipy"),
    loads=("scipy",),
    preloaded=("scipy.linalg",),
)
