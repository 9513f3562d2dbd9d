"""Tells the user's own files from those of libraries."""

import os
import sys
from collections.abc import Collection, Iterable
from functools import cache
from importlib.util import decode_source
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..model.cell import Cell
from ..model.evidence import Line

NEVER_OWN = {"phasebench", "jaxlib", "max", *FRAMEWORKS}
STANDARD_LIBRARY, INSTALLED = Path(os.__file__).parent, {"site-packages", "dist-packages"}


class Sources:
    def __init__(self, cell: Cell, modules: Collection[str]) -> None:
        """`modules` are the commit's own, which count wherever they are installed."""
        self._own = {*modules, cell.workload.partition(":")[0].partition(".")[0]}
        self._benchmarks = Path(cell.folder).parent
        self.name_of = cache(self._name_of)

    def _name_of(self, file: str) -> str | None:
        """Its path from the folder that it is imported from. None if it is a library's."""
        if not (path := Path(file)).is_absolute():
            return None
        roots = [Path(r) for r in (*sys.path, str(self._benchmarks)) if path.is_relative_to(r)]
        relative = path.relative_to(max(roots, key=lambda r: len(r.parts), default=path.parent))
        top = relative.parts[0].removesuffix(".py")
        installed = path.is_relative_to(STANDARD_LIBRARY) or not INSTALLED.isdisjoint(path.parts)
        is_own = top not in NEVER_OWN and (top in self._own or not installed)
        return relative.as_posix() if is_own else None

    def locate(self, frames: Iterable[tuple[str, int]]) -> Line | None:
        found = ((self.name_of(file), number) for file, number in frames)
        return next((Line(name, number) for name, number in found if name), None)

    def loaded(self) -> dict[str, str]:
        # Not getattr, which makes a lazy module load.
        spaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
        files = [str(space.get("__file__")) for space in spaces]
        return {
            name: decode_source(Path(file).read_bytes())
            for file in files
            if file.endswith(".py") and (name := self.name_of(file)) and Path(file).is_file()
        }
