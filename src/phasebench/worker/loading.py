"""Finds a cell's workload, and proves that the code behind it is the target's."""

import os
import sys
from collections.abc import Collection
from importlib import import_module, util
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ..errors import Blame, CellError, Status, Unsupported
from ..model.cell import Cell

# What the engine gave this process, before a benchmark file or a .pth file could add to it.
OWN_FOLDERS = [sys.prefix, str(Path(os.__file__).parent), *sys.argv[2:]]


def _import_beside_benchmarks(cell: Cell, package: str) -> None:
    """Without searching that folder for anything else, or the working tree would be measured."""
    spec = PathFinder.find_spec(package, [str(Path(cell.folder).parent)])
    if spec and spec.loader and package not in sys.modules:
        module = sys.modules[package] = util.module_from_spec(spec)
        spec.loader.exec_module(module)


def find_workload(cell: Cell) -> Any:
    module, _, name = cell.workload.partition(":")
    if (package := module.partition(".")[0]) == Path(cell.folder).name:
        _import_beside_benchmarks(cell, package)
    try:
        found = getattr(import_module(module), name, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        found = None
    if (found := getattr(found, "definition", found)) is None:
        raise Unsupported(f"this commit lacks the workload {cell.workload}")
    if found.version != cell.version:
        raise Unsupported(
            f"this commit has version {found.version} of the workload, not {cell.version}"
        )
    return found(**dict(cell.axes))


def prove_origin(cell: Cell, modules: Collection[str]) -> None:
    """A copied environment, or an edit to `sys.path`, can lead to another copy of the project."""
    allowed = [Path(folder).resolve() for folder in (*OWN_FOLDERS, cell.folder)]
    for name in sorted(sys.modules.keys() & set(modules) - {"phasebench"}):
        module = sys.modules[name]
        for origin in getattr(module, "__path__", None) or [getattr(module, "__file__", None)]:
            if origin and not any(map(Path(origin).resolve().is_relative_to, allowed)):
                raise CellError(
                    Status.FAILED,
                    f"{name} was imported from {origin}, and not from the commit. Remove whatever "
                    "adds that folder to sys.path, or if the project was copied, delete the "
                    "environments that plain asv made",
                    Blame.ENVIRONMENT,
                )
