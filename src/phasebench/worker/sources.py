"""Tells the user's own files from those of libraries, in a worker."""

import sys
from collections.abc import Collection
from importlib.util import decode_source
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..model.cell import Cell
from ..model.own_files import OwnFiles, is_installed

NEVER_OWN = {"phasebench", "jaxlib", "max", *FRAMEWORKS}


class Sources(OwnFiles):
    def __init__(self, cell: Cell, modules: Collection[str]) -> None:
        """`modules` are the commit's own, which count wherever they are installed."""
        self._own = {*modules, cell.workload.partition(":")[0].partition(".")[0]}
        self._benchmarks = Path(cell.folder).parent
        super().__init__()

    def _name_of(self, file: str) -> str | None:
        """Its path from the folder that it is imported from. None if it is a library's."""
        if not (path := Path(file)).is_absolute():
            return None
        roots = [Path(r) for r in (*sys.path, str(self._benchmarks)) if path.is_relative_to(r)]
        relative = path.relative_to(max(roots, key=lambda r: len(r.parts), default=path.parent))
        top = relative.parts[0].removesuffix(".py")
        is_own = top not in NEVER_OWN and (top in self._own or not is_installed(path))
        return relative.as_posix() if is_own else None

    def loaded(self) -> dict[str, str]:
        # Not getattr, which makes a lazy module load.
        spaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
        files = [str(space.get("__file__")) for space in spaces]
        return {
            name: decode_source(Path(file).read_bytes())
            for file in files
            if file.endswith(".py") and (name := self.name_of(file)) and Path(file).is_file()
        }
