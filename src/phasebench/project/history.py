"""A project's stored results, read along its commits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..results.store import Store
from .git import Commit
from .layout import Project

# By position on the timeline. One commit has a file from each command that measured it.
Files = dict[int, list[Path]]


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

    def _declared_series(self, path: Path) -> str | None:
        """Return the series in which plain asv's benchmarks said that they were measured."""
        return self.store.journal_series(path, self.commits[self._by_prefix[path.name[:8]]].hash)

    def _like_series(self, path: Path) -> str | None:
        """Return the one series of ours that has this asv machine's processor and Python."""
        cpu = " ".join(str((self.store.machine(path.parent.name) or {}).get("cpu", "")).split())
        python = re.search(r"py[\d.]+", path.stem[9:])
        alike = [
            name
            for name, about in self._own_machines.items()
            if cpu and about.get("cpu", "").partition(" (model")[0] == cpu
            if python and f"-{python[0]}-" in name
        ]
        # Some machines set a flag for every process, and so have no series without one.
        alike = [name for name in alike if self._own_machines[name]["flags"] == "none"] or alike
        return alike[0] if len(alike) == 1 else None

    def _series_of(self, paths: list[Path]) -> dict[Path, str]:
        """These are the files of one folder and environment, oldest first."""
        folder = paths[0].parent.name
        if folder in self._own_machines:
            return dict.fromkeys(paths, folder)
        declared = {path: self._declared_series(path) for path in paths}
        latest = next(filter(None, reversed(declared.values())), None)
        usual = latest or self._like_series(paths[0]) or folder
        return {path: name or usual for path, name in declared.items()}

    @cached_property
    def _own_machines(self) -> dict[str, dict[str, Any]]:
        """The folders that phasebench named itself, where asv has a host's name."""
        described = {f.name: self.store.machine(f.name) for f in sorted(self.store.root.glob("*/"))}
        return {name: about for name, about in described.items() if about and "flags" in about}

    def series(self, machine: str | None = None) -> dict[SeriesName, Files]:
        """Return each series' files, oldest first. Plain asv's are with ours of that computer."""
        by_place = defaultdict(list)
        for path in self.store.files():
            if path.name[:8] in self._by_prefix:
                by_place[path.parent.name, path.stem[9:]].append(path)
        found: dict[SeriesName, Files] = defaultdict(dict)
        # Our environments always have NumPy, and say so in their names.
        ours = {e.replace("-pip+numpy", ""): e for f, e in by_place if f in self._own_machines}
        for (_, named), paths in by_place.items():
            environment = ours.get(named, named)
            paths.sort(key=lambda path: self._by_prefix[path.name[:8]])
            for path, name in self._series_of(paths).items():
                if machine in (None, name):
                    own = found[SeriesName(name, environment)]
                    own.setdefault(self._by_prefix[path.name[:8]], []).append(path)
        return {name: dict(sorted(files.items())) for name, files in sorted(found.items())}

    def strays(self) -> Strays:
        prefixes = sorted({path.name[:8] for path in self.store.files()} - self._by_prefix.keys())
        strays, alive = Strays(), set()
        if prefixes and self.commits:
            alive = {name[:8] for name in self.project.git.reachable()}
        for prefix in prefixes:
            (strays.elsewhere if prefix in alive else strays.removed).append(prefix)
        return strays
