"""Where a cell runs."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Target:
    python: Path
    # Searched before the interpreter's own packages: links to phasebench, then the commit's code.
    path: tuple[Path, ...] = ()
    # The top-level modules that the commit holds. A worker proves that it got them from there.
    modules: frozenset[str] = frozenset()
    variables: Mapping[str, str] = field(default_factory=dict)
    gap: str = ""  # why its framework could not be put in place, which fails every cell
    # Those of one side of a comparison. They win over the workload's own, and over phasebench's.
    overrides: Mapping[str, str] = field(default_factory=dict)

    def write(self, file: Path) -> None:
        """With relative paths, so that a copy of the folder around it is a target of its own."""
        python, *path = (os.path.relpath(each, file.parent) for each in (self.python, *self.path))
        file.write_text(json.dumps([python, path, sorted(self.modules), self.gap]))

    @classmethod
    def read(cls, file: Path) -> "Target":
        python, path, modules, gap = json.loads(file.read_text())
        python, *path = (Path(os.path.normpath(file.parent / each)) for each in (python, *path))
        return cls(python, tuple(path), frozenset(modules), gap=gap)


def modules_in(*folders: Path) -> frozenset[str]:
    found = (path for folder in folders for path in folder.glob("*"))
    return frozenset(path.stem for path in found if path.suffix == ".py" or path.is_dir())
