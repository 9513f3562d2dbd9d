"""Where a cell runs."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..backends import Backend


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
    # For a framework outside the shared environment: its own interpreter, or why it has none.
    interpreters: Mapping[str, Path] = field(default_factory=dict)
    gaps: Mapping[str, str] = field(default_factory=dict)
    pinned: frozenset[str] = frozenset()  # the packages whose versions the commit chose exactly
    own_names: frozenset[str] = frozenset()  # of the project itself, where it is among the packages
    installed_from: tuple[str, ...] = ()  # the files that said what to install, by their names
    # For the backends that compile for an absent GPU: what they need besides, or why it is missing.
    gpu_compiler: tuple[Path, ...] = ()
    gpu_compiler_gap: str = ""
    # The variables that tell a benchmark where it runs: PATH, and those that asv sets.
    whereabouts: Mapping[str, str] = field(default_factory=dict)
    source: Path | None = None  # the checkout of a user's package
    tracebacks: Path | None = None  # the folder that gets one for each cell that raises

    def of(self, backend: Backend) -> "Target":
        python = self.interpreters.get(backend.framework, self.python)
        own = replace(self, python=python, gap=self.gaps.get(backend.framework, self.gap))
        if backend.executes:
            return own
        return replace(own, path=own.path + own.gpu_compiler, gap=own.gap or own.gpu_compiler_gap)

    def holds(self, file: str) -> bool:
        """Whether a file, named from the folder that it is imported from, is the commit's own."""
        return file.partition("/")[0].removesuffix(".py") in self.modules

    @property
    def search_path(self) -> str:
        """Its own commands come first on it."""
        folders = [*(each / "bin" for each in self.path), self.python.parent]
        return os.pathsep.join([*map(str, filter(Path.is_dir, folders)), *os.get_exec_path()])

    def write(self, file: Path) -> None:
        """The paths are relative, so that a copy of the folder around the file works too."""
        python, *path = (os.path.relpath(each, file.parent) for each in (self.python, *self.path))
        own = {name: os.path.relpath(each, file.parent) for name, each in self.interpreters.items()}
        file.write_text(json.dumps([python, path, sorted(self.modules), self.gap, own, self.gaps]))

    @classmethod
    def read(cls, file: Path) -> "Target":
        def place(relative: str) -> Path:
            return Path(os.path.normpath(file.parent / relative))

        python, path, modules, gap, own, gaps = json.loads(file.read_text())
        return cls(
            place(python),
            tuple(map(place, path)),
            frozenset(modules),
            gap=gap,
            interpreters={name: place(each) for name, each in own.items()},
            gaps=gaps,
        )


def modules_in(*folders: Path) -> frozenset[str]:
    found = (path for folder in folders for path in folder.glob("*"))
    return frozenset(path.stem for path in found if path.suffix == ".py" or path.is_dir())
