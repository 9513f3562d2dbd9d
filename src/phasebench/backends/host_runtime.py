"""NumPy and SciPy, whose device is the host and whose calls return finished."""

from importlib import import_module
from pathlib import Path

import numpy as np

from ..workload import Array, Tree
from . import Backend
from .runtime import Runtime


class HostRuntime(Runtime):
    def to_device(self, tree: Tree) -> Tree:
        return tree

    def to_host(self, tree: Tree) -> Tree:
        return tree

    def wait(self, tree: Tree) -> None:
        pass

    def is_ready(self, array: Array) -> bool:
        return True

    def is_on_device(self, array: Array) -> bool:
        return isinstance(array, np.ndarray | np.generic)


def start(backend: Backend, cache: Path) -> Runtime:
    import_module(f"{backend.framework}.linalg")
    return HostRuntime(backend)
