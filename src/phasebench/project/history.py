"""A project's stored results, read along its commits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..results.store import Store
from .git import Commit
from .layout import Project


@dataclass(frozen=True, order=True)
class SeriesName:
    """A series as asv's files name it. Results from different ones are never mixed."""

    machine: str
    environment: str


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


class History:
    def __init__(self, project: Project, store: Store) -> None:
        self.project, self.store = project, store
        self.commits = project.git.timeline(project.tip)
        self.positions = {commit.hash: index for index, commit in enumerate(self.commits)}
        self._by_prefix = {name[:8]: index for name, index in self.positions.items()}
        self.catalogue: dict[str, Any] = store.catalogue()

    def label(self, commit: Commit) -> str:
        """A release goes by its version."""
        return commit.subject.split()[-1] if self.project.of_releases else commit.hash[:8]

    def series(self, machine: str | None = None) -> dict[SeriesName, dict[int, Path]]:
        """Each series' files, by position and oldest first."""
        found = defaultdict(list)
        for path in self.store.files(machine):
            if (position := self._by_prefix.get(path.name[:8])) is not None:
                found[SeriesName(path.parent.name, path.stem[9:])].append((position, path))
        return {name: dict(sorted(files)) for name, files in sorted(found.items())}

    def strays(self) -> Strays:
        prefixes = sorted({path.name[:8] for path in self.store.files()} - self._by_prefix.keys())
        strays, alive = Strays(), set()
        if prefixes and self.commits:
            alive = {name[:8] for name in self.project.git.reachable()}
        for prefix in prefixes:
            (strays.elsewhere if prefix in alive else strays.removed).append(prefix)
        return strays
