"""A project's stored results, read along its commits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..project.git import Commit
from ..project.layout import Project
from ..results.measurement import Measurement, measurements
from ..results.sheet import Sheet
from ..results.store import Store


@dataclass(frozen=True, order=True)
class Line:
    """One machine and environment. Results from different lines are never mixed."""

    machine: str
    environment: str


@dataclass
class Snapshot:
    """What one line holds for one commit."""

    commit: Commit
    position: int  # on the timeline
    sheet: Sheet
    measurements: list[Measurement]

    @property
    def machine(self) -> str:
        """As asv's viewer names it."""
        return str(self.sheet.header["params"].get("machine"))

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of the libraries that its cells ran on."""
        found: dict[str, str] = {}
        for measurement in self.measurements:
            found |= measurement.entry.environment.get("versions", {})
        return dict(sorted(found.items()))


@dataclass
class Strays:
    """Hashes of measured commits that are not on the timeline."""

    removed: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)

    def sentences(self) -> Iterator[str]:
        for hashes, where in (
            (self.removed, "that the repository no longer has, as after a rebase"),
            (self.elsewhere, "on other branches"),
        ):
            if hashes:
                shown = ", ".join(hashes[:10]) + (" and more" if len(hashes) > 10 else "")
                yield (
                    f"{len(hashes)} measured commit(s) {where}: {shown}. Their results are kept "
                    "and exported, but not plotted."
                )


class Archive:
    def __init__(self, project: Project, store: Store) -> None:
        self.project, self.store = project, store
        self.commits = project.git.timeline(project.tip)
        self.positions = {commit.hash: index for index, commit in enumerate(self.commits)}
        self._by_prefix = {name[:8]: index for name, index in self.positions.items()}
        self.catalogue: dict[str, Any] = store.catalogue()

    def label(self, commit: Commit) -> str:
        """A release goes by its version."""
        return commit.subject.split()[-1] if self.project.of_releases else commit.hash[:8]

    def lines(self, machine: str | None = None) -> dict[Line, dict[int, Path]]:
        """Each line's files, by position and oldest first."""
        found = defaultdict(list)
        for path in self.store.files(machine):
            if (position := self._by_prefix.get(path.name[:8])) is not None:
                found[Line(path.parent.name, path.stem[9:])].append((position, path))
        return {line: dict(sorted(files)) for line, files in sorted(found.items())}

    def snapshot(self, position: int, path: Path) -> Snapshot | None:
        if (sheet := self.store.sheet(path)) is None:
            return None
        found = measurements(sheet.current.values(), self.catalogue)
        return Snapshot(self.commits[position], position, sheet, found)

    def strays(self) -> Strays:
        prefixes = sorted({path.name[:8] for path in self.store.files()} - self._by_prefix.keys())
        strays, alive = Strays(), set()
        if prefixes and self.commits:
            alive = {name[:8] for name in self.project.git.reachable()}
        for prefix in prefixes:
            (strays.elsewhere if prefix in alive else strays.removed).append(prefix)
        return strays
