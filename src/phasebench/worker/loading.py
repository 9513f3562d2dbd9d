"""Finds a cell's workload, and proves that the code behind it is the target's."""

import dis
import inspect
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib import import_module, util
from importlib.machinery import PathFinder
from pathlib import Path
from time import time
from types import CodeType
from typing import Any

from ..backends.catalogue import FRAMEWORKS
from ..errors import Blame, CellError, Status, Unrunnable
from ..model.cell import Cell
from .watching import code_within

# What the engine gave this process, before a benchmark file or a .pth file could add to it.
TARGET_PATH = sys.argv[2:]
INTERPRETER = [sys.prefix, str(Path(os.__file__).parent)]
FEW_MODULES = 20


def wrote_bytecode(since: float) -> bool:
    """Whether it compiled a library as it imported it, which takes time and leaves it larger."""
    spaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    written = 0
    for space in spaces:
        # Every worker asks this, and making a Path of each of a thousand names is slow.
        with suppress(OSError, TypeError, KeyError):
            written += since <= os.path.getmtime(space["__cached__"]) <= time()  # noqa: PTH204
    return written > FEW_MODULES


def _import_beside_benchmarks(cell: Cell, package: str) -> None:
    """Without searching that folder for anything else, or the working tree would be measured."""
    spec = PathFinder.find_spec(package, [str(Path(cell.folder).parent)])
    if spec and spec.loader and package not in sys.modules:
        module = sys.modules[package] = util.module_from_spec(spec)
        spec.loader.exec_module(module)


def find_class(cell: Cell, place: str) -> Any:
    """Return the class that is written "module:Class", or None if the commit lacks it."""
    module, _, name = place.partition(":")
    if (package := module.partition(".")[0]) == Path(cell.folder).name:
        _import_beside_benchmarks(cell, package)
    try:
        return getattr(import_module(module), name, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        return None


def find_workload(cell: Cell) -> Any:
    if (found := find_class(cell, cell.workload)) is None:
        raise Unrunnable(f"this commit lacks the workload {cell.workload}")
    if found.version != cell.version:
        raise Unrunnable(
            f"this commit has version {found.version} of the workload, not {cell.version}"
        )
    return found(**dict(cell.axes))


def prove_origin(cell: Cell, modules: Collection[str]) -> None:
    """A copied environment, or an edit to `sys.path`, can lead to another copy of the project."""
    allowed = [Path(folder).resolve() for folder in (*INTERPRETER, *TARGET_PATH, cell.folder)]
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


def _imports_in(code: CodeType) -> Iterator[tuple[str, Any, int]]:
    """Yield the module, the names and the level of each import statement."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield step.argval, names.argval, level.argval


def import_what_it_uses(workload: Any, framework: str) -> None:
    """Run the imports inside its methods now, as its user's script would before anything else.

    A package may configure the framework as it is imported, which only works before that starts.
    """
    others = FRAMEWORKS.keys() - {framework}
    pending = [getattr(type(workload), name, None) for name in (framework, "inputs", "setup")]
    seen = set()
    while pending:
        function = pending.pop(0)
        if not inspect.isfunction(function) or function in seen:
            continue
        seen.add(function)
        for code in code_within(function.__code__):
            for module, names, level in _imports_in(code):
                # An import that fails does so again in its place, where the error is handled.
                if module.partition(".")[0] not in others:
                    with suppress(Exception):
                        __import__(module, function.__globals__, None, names, level)
            # The helpers that it may call, in its class or beside it.
            for name in code.co_names:
                helper = function.__globals__.get(name)
                if name not in others:
                    pending.append(getattr(type(workload), name, None))
                if getattr(helper, "__module__", None) == function.__module__:
                    pending.append(helper)
