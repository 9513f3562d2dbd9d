"""What differs between two commits, and which cells that can affect."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from ..analysis.verdict import PinChange
from ..backends.catalogue import FRAMEWORKS
from ..errors import UserError
from ..model.aside import is_aside
from ..model.cell import Cell
from ..model.settings import SUPPORTED_PYTHONS
from . import pins
from .layout import Kind, Project
from .manifests import MANIFEST, is_unmet, requirements_in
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

    @cached_property
    def dependency_files(self) -> list[str]:
        """Those that differ: the locks in the package's folder or above it, and any manifest."""
        if self.project.kind is not Kind.PACKAGE:
            return []
        source = PurePosixPath(self.project.subfolder)
        return [
            str(path)
            for path in map(PurePosixPath, self._changed)
            if (ANY_LOCK.fullmatch(path.name) and source.is_relative_to(path.parent))
            or (MANIFEST.search(str(path)) and not is_aside(path))
        ]

    def is_followed(
        self, path: str, used: Collection[str], packages: Sequence[Mapping[str, str]], python: str
    ) -> bool:
        """Whether the sides, with these packages from the files `used`, got its edits."""
        if ANY_LOCK.fullmatch(name := PurePosixPath(path).name):
            return name in used
        contents = (self.project.git.files(c, path).get(path, b"") for c in (self.base, self.head))
        old, new = (requirements_in(path, content) for content in contents)
        return not any(
            is_unmet(requirement, installed, python)
            for edited, installed in zip((old - new, new - old), packages, strict=True)
            for requirement in edited
        )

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
    def _sources(self) -> dict[PurePosixPath, str]:
        """The Python files and the links of both commits, and the working tree's benchmarks."""
        git, commits = self.project.git, (self.base, self.head)
        files = [each for c in commits for each in git.files(c, self._folder, ".py").items()]
        shared = (path for folder in self._shared for path in (git.root / folder).rglob("*.py"))
        files += [
            (os.path.relpath(path, git.root), path.read_bytes())
            for path in shared
            if path.is_file() and ".asv" not in path.relative_to(git.root).parts
        ]
        sources: dict[PurePosixPath, str] = defaultdict(str)
        for name, content in dict.fromkeys(files):
            sources[PurePosixPath(name)] += content.decode(errors="replace") + "\n"
        return sources

    @property
    def _shared(self) -> list[str]:
        """The folders of the benchmarks, which both sides take from the working tree."""
        project = self.project
        folders = [project.benchmarks, *([project.tests.folder] if project.tests else [])]
        is_installed = project.kind is Kind.PACKAGE
        return [os.path.relpath(each, project.git.root) for each in folders if is_installed]

    def is_shared(self, path: str) -> bool:
        return any(map(PurePosixPath(path).is_relative_to, self._shared))

    @property
    def acts_only_by_installing(self) -> bool:
        """Whether it leaves the benchmarks alone, and no code asks where the checkout is."""
        is_read = any("ASV_BUILD_DIR" in text for text in self._sources.values())
        is_package = self.project.kind is Kind.PACKAGE
        return is_package and not (is_read or any(map(self.is_shared, self._changed)))

    def _aside_name(self, path: PurePosixPath) -> str:
        """Return the name by which code would find it, if it is among the tests, docs or prose."""
        for top in map(PurePosixPath, ("", self.project.subfolder)):
            is_top = path.is_relative_to(top) and top / "__init__.py" not in self._sources
            if is_top and is_aside(path.relative_to(top)) and not self.is_shared(str(path)):
                return path.relative_to(top).parts[0]
        return ""

    @cached_property
    def _changes_the_package(self) -> bool:
        """Whether any file changed, but for tests, docs and prose that no code leads to."""
        names = {self._aside_name(path) for path in map(PurePosixPath, self._changed)}
        if not names or "" in names:
            return bool(names)
        suffixes = {f"*{suffix}" for name in names if (suffix := PurePosixPath(name).suffix)}
        words = "|".join(map(re.escape, names | suffixes))
        imported = rf"^\s*(import [\w., ]*|from )\b({words})\b"
        as_a_path = rf"""(^|["'])([\w.]*/)*({words})(["'/]|\.\w)"""
        leads_there = re.compile(f"{imported}|{as_a_path}", re.MULTILINE).search
        code = (path for path in self._sources if path.name != "setup.py")
        return any(leads_there(self._sources[path]) for path in code if not self._aside_name(path))

    def _changes_the_workload(self, cell: Cell) -> bool:
        """Our own suite reaches a module only by naming it, which a user's package need not."""
        texts: dict[str, str] = defaultdict(str)
        for path, text in self._sources.items():
            texts[PurePosixPath(path.relative_to(pins.SUITE).parts[0]).stem] += text
        reached: set[str] = set()
        new = {"__init__", cell.workload.partition(":")[0].rpartition(".")[2]}
        while new:
            reached |= new
            words = {word for name in new for word in re.findall(r"\w+", texts.get(name, ""))}
            new = words & texts.keys() - reached
        changed = (PurePosixPath(path) for path in self._changed if not self._is_pins(path))
        tops = {PurePosixPath(path.relative_to(pins.SUITE).parts[0]).stem for path in changed}
        return bool(tops - (texts.keys() - reached))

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
            self.frameworks if cell.is_existing else cell.backend.framework in self.frameworks
        )
        return self._known[key] or bool(is_reached)

    def _moves_a_pin(self, cell: Cell, python: str) -> bool:
        framework = cell.backend.framework
        own = FRAMEWORKS[framework].own_environment
        moved = self._changed_pins_of([framework] if own else pins.by_environment()[""], python)
        return any(own or framework in pins.frameworks_loading(pin.package) for pin in moved)

    def _changes_a_file(self, cell: Cell) -> bool:
        if self.project.kind is Kind.SUITE:
            return self._changes_the_workload(cell)
        return self._changes_the_package
