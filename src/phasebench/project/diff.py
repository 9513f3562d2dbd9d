"""What differs between two commits, and which cells that can affect."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from ..analysis.verdict import PinChange
from ..backends.catalogue import FRAMEWORKS
from ..errors import UserError
from ..model.cell import Cell
from ..model.settings import SUPPORTED_PYTHONS
from . import pins
from .layout import Kind, Project
from .mentions import PROSE_SUFFIXES, Mentions
from .pyproject import ANY_LOCK
from .selection import Plan


def pin_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[PinChange]:
    return [
        PinChange(name, old.get(name), new.get(name))
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


@dataclass
class Diff:
    project: Project
    base: str
    head: str
    frameworks: set[str] = field(default_factory=set)  # those that the sides' own settings reach
    _known: dict[tuple[str, str, str, str], bool] = field(default_factory=dict)

    @property
    def _folder(self) -> str:
        """Of phasebench's own commits, only the suite is installed."""
        return pins.SUITE if self.project.kind is Kind.SUITE else "."

    @cached_property
    def _changed(self) -> list[str]:
        return self.project.git.changed(self.base, self.head, self._folder)

    def changed_locks(self) -> list[str]:
        """Return the lock files that differ, in the package's folder or above it."""
        if self.project.kind is not Kind.PACKAGE:
            return []
        source = PurePosixPath(self.project.config.get("repo_subdir", ""))
        paths = map(PurePosixPath, self._changed)
        locks = (path for path in paths if ANY_LOCK.fullmatch(path.name))
        return [str(path) for path in locks if source.is_relative_to(path.parent)]

    def _is_pins(self, path: str) -> bool:
        return self.project.kind is Kind.SUITE and path.startswith(f"{pins.PINS}/")

    @cached_property
    def _pin_files(self) -> list[dict[str, bytes]]:
        """Those of the base and of the head, by name. They are empty if none has changed."""
        if not any(map(self._is_pins, self._changed)):
            return [{}, {}]
        sides = (self.project.git.files(commit, pins.PINS) for commit in (self.base, self.head))
        return [{PurePosixPath(path).name: file for path, file in side.items()} for side in sides]

    @cached_property
    def _mentions(self) -> Mentions:
        git, commits = self.project.git, (self.base, self.head)
        files = [each for c in commits for each in git.files(c, self._folder, ".py").items()]
        # Both sides run the working tree's benchmarks, and a framework's the frozen workloads.
        shared = [self.project.benchmarks]
        if self.project.tests:
            shared.append(self.project.tests.folder)
        if self.project.kind is Kind.FRAMEWORK:
            shared.append(self.project.state / "suite")
        for path in (
            path
            for folder in shared
            for path in folder.rglob("*.py")
            if path.is_file() and ".asv" not in path.relative_to(folder).parts
        ):
            files.append((os.path.relpath(path, git.root), path.read_bytes()))
        sources: dict[str, str] = defaultdict(str)
        for name, content in dict.fromkeys(files):
            sources[name] += content.decode(errors="replace") + "\n"
        roots = {PurePosixPath(), PurePosixPath(self.project.config.get("repo_subdir", ""))}

        def in_other_files(words: Collection[str], aside: Collection[PurePosixPath]) -> set[str]:
            left_out = [*aside, "*.py", *(f"*{suffix}" for suffix in PROSE_SUFFIXES)]
            paths = [self._folder, *(f":(exclude){each}" for each in left_out)]
            return {word for commit in commits for word in git.words_in(commit, words, *paths)}

        return Mentions(sources, roots, in_other_files)

    def _changed_pins_of(self, frameworks: Sequence[str], python: str) -> list[PinChange]:
        return pin_changes(*(pins.versions(side, frameworks, python) for side in self._pin_files))

    def changed_pins(self, python: str) -> list[PinChange]:
        groups = pins.by_environment().values()
        return list(
            dict.fromkeys(pin for own in groups for pin in self._changed_pins_of(own, python))
        )

    def affected(self, plans: Iterable[Plan], python: str) -> list[Plan]:
        narrowed = (plan.only(lambda cell: self.affects(cell, python)) for plan in plans)
        return [plan for plan in narrowed if plan.cells]

    def _hidden_packages(self, python: str) -> list[str]:
        everywhere = {
            pin.package for other in SUPPORTED_PYTHONS for pin in self.changed_pins(other)
        }
        return sorted(everywhere - {pin.package for pin in self.changed_pins(python)})

    def best_python(self, preferred: str) -> str:
        """The version under which the most changed pins apply."""
        return min(
            (preferred, *SUPPORTED_PYTHONS), key=lambda python: len(self._hidden_packages(python))
        )

    def require_pins_apply(self, python: str) -> None:
        if hidden := self._hidden_packages(python):
            needed = self.best_python(python)
            remedy = f"Compare under Python {needed}: add --python python{needed}."
            if self._hidden_packages(needed):
                remedy = (
                    "No one Python sees all the changed pins, so change them in separate commits."
                )
            raise UserError(
                f"The pin of {', '.join(hidden)} changed, but not for Python {python}. {remedy}"
            )

    def affects(self, cell: Cell, python: str) -> bool:
        """Whether its two sides could run other files, packages or settings."""
        key = cell.workload, cell.owner, cell.backend.framework, python
        if key not in self._known:
            self._known[key] = self._moves_a_pin(cell, python) or self._changes_a_file(cell)
        # There is no telling which frameworks the user's own benchmark loads.
        is_reached = (
            self.frameworks if cell.is_written else cell.backend.framework in self.frameworks
        )
        return self._known[key] or bool(is_reached)

    def _moves_a_pin(self, cell: Cell, python: str) -> bool:
        framework = cell.backend.framework
        own = FRAMEWORKS[framework].own_environment
        moved = self._changed_pins_of([framework] if own else pins.by_environment()[""], python)
        return any(own or framework in pins.frameworks_loading(pin.package) for pin in moved)

    def _changes_a_file(self, cell: Cell) -> bool:
        modules = cell.modules
        if self.project.kind is Kind.FRAMEWORK:
            modules += [package.module for package in FRAMEWORKS[cell.backend.framework].packages]
        files = (path for path in self._changed if not self._is_pins(path))
        return any(self._mentions.can_use(list(filter(None, modules)), path) for path in files)
