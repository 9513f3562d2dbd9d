"""Tells the user's own files from those of libraries, in a process of the user's own."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .evidence import Line

STANDARD_LIBRARY, INSTALLED = Path(os.__file__).parent, {"site-packages", "dist-packages"}
OWN_PACKAGE = Path(__file__).parents[1]


def is_installed(path: Path) -> bool:
    return path.is_relative_to(STANDARD_LIBRARY) or not INSTALLED.isdisjoint(path.parts)


class OwnFiles:
    """Whatever is not installed is theirs."""

    def __init__(self) -> None:
        self._folder = Path.cwd()
        self.name_of = cache(self._name_of)

    def _name_of(self, file: str) -> str | None:
        path = Path(file)
        if file.startswith("<frozen") or is_installed(path) or path.is_relative_to(OWN_PACKAGE):
            return None
        # Libraries generate code under this name. A notebook's cells have names of their own.
        if file == "<string>" and sys.argv[0] != "-c":
            return None
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def locate(self, frames: Iterable[tuple[str, int]]) -> Line | None:
        found = ((self.name_of(file), number) for file, number in frames)
        return next((Line(name, number) for name, number in found if name), None)
