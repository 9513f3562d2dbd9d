"""Lays the working tree's tests over the code of a commit, wherever in a project they are.

pytest puts the working tree first on the path, so both sides would run the same code. Here a module
comes from the commit if the commit has it. Only what pytest itself asks for is the working tree's:
a conftest.py, a file of benchmarks, or a test or a package of tests that the commit lacks.
"""

import os
import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from ...errors import Blame, CellError, Status

IMPORT_MACHINERY = ("importlib", "_frozen_importlib", "_pytest.assertion", __name__)


def _repository_of(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def _is_asked_by_pytest() -> bool:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(IMPORT_MACHINERY):
        frame = frame.f_back
    return bool(frame.f_globals.get("__name__") == "_pytest.pathlib")


def _holds_benchmarks(path: Path) -> bool:
    return path.is_file() and (path.name == "conftest.py" or b"benchmark" in path.read_bytes())


class Overlay:
    """A finder for `sys.meta_path`. It has to be made before anything adds to `sys.path`."""

    def __init__(self, root: Path, modules: Collection[str]) -> None:
        """`modules` are the names at the top of the commit, whether or not it installs them."""
        self._tree, self._given = _repository_of(root), list(sys.path)
        self._installed = [Path(each).resolve() for each in sys.path]
        self.modules = {name for name in modules if PathFinder.find_spec(name)} - {"phasebench"}
        # A project that is no package runs from its checkout, so any file there may be its code.
        source = os.environ.get("ASV_BUILD_DIR")
        self._checkout = _repository_of(Path(source)) if source in sys.path else None
        self.lent: set[Path] = set()  # the files and folders that are meant to be the tree's

    def come_first(self) -> None:
        sys.meta_path[:] = [self, *(each for each in sys.meta_path if each is not self)]

    def _is_in_tree(self, path: Path) -> bool:
        return path.is_relative_to(self._tree) and not any(
            map(path.is_relative_to, self._installed)
        )

    def _place_in_tree(self, name: str) -> Path | None:
        for entry in (each for each in sys.path if each not in self._given):
            stem = Path(entry, *name.split("."))
            for path in (stem.with_suffix(".py"), stem):
                if os.access(path, os.F_OK) and self._is_in_tree(path.resolve()):
                    return path.resolve()
        return None

    def _folders_of_commit(self, name: str, place: Path) -> list[str] | None:
        """Return where the commit would have a top-level module, or None if it is not its own."""
        if name in self.modules:
            return self._given
        if self._checkout is None:
            return None
        beside = self._checkout / place.parent.relative_to(self._tree)
        return [str(beside), *self._given] if beside.is_dir() else None

    def _find_in(self, name: str, folders: Sequence[str]) -> ModuleSpec:
        """The other finders do the work, since pytest's rewrites the assertions."""
        for finder in (each for each in sys.meta_path if each is not self):
            if spec := finder.find_spec(name, folders):
                if spec.submodule_search_locations:
                    # Or a namespace package would go on to search all of sys.path.
                    spec.submodule_search_locations = list(spec.submodule_search_locations)
                return spec
        raise ModuleNotFoundError(f"No module named {name!r} in this commit", name=name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        if path is not None and name.partition(".")[0] not in self.modules:
            return None
        if (place := self._place_in_tree(name)) is None:
            return None
        folders = self._folders_of_commit(name, place) if path is None else list(path)
        if folders is None:
            return None
        is_lacking = PathFinder.find_spec(name, folders) is None
        if (is_lacking or _holds_benchmarks(place)) and _is_asked_by_pytest():
            self.lent.add(place)
            return self._find_in(name, [str(place.parent)])
        return None if is_lacking and path is not None else self._find_in(name, folders)

    def prove(self) -> None:
        """Raise if any other module of the project was loaded from the working tree."""
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] not in self.modules:
                continue
            file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
            is_lent = file.name == "conftest.py" or not self.lent.isdisjoint((file, *file.parents))
            if self._is_in_tree(file) and not is_lent:
                raise CellError(
                    Status.FAILED,
                    f"{name} was imported from the working tree, and not from the commit. Remove "
                    "whatever loads it by its path, or give --pytest the tests' own folder",
                    Blame.ENVIRONMENT,
                )
