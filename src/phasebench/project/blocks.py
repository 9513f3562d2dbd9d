"""Reads every figure of a series, in blocks of commits.

A block is kept between commands, so a new commit costs only its own block.
"""

import json
import pickle
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..analysis.pool import map_in_order
from ..analysis.steps import Tracks
from ..model.units import quantity
from ..results.commit import DETAILS_SUFFIX
from ..results.files import write_bytes
from ..results.result import Result, Subject, library_versions, profile_of
from ..results.store import Store
from .history import Files, History, SeriesName
from .layout import OWN_PACKAGE, Project

BLOCK = 50  # positions


def cell_name(subject: Subject, version: str) -> str:
    """Return a cell's name on the site, where the versions of a workload are apart.

    A plain benchmark's version is a hash of its code, and starts a new line in the same chart.
    """
    is_apart = subject.backend and version not in ("", "1")
    return f"{subject.cell}, version {version}" if is_apart else subject.cell


@dataclass
class Block:
    number: int
    tracks: Tracks = field(default_factory=lambda: Tracks({}, of_releases=False))
    readable: list[int] = field(default_factory=list)  # its positions
    content: str = ""  # as JSON


def _ending(result: Result) -> str:
    figure = f" at {quantity(result.figure, result.subject.unit)}" if result.figure else ""
    return f"{result.status}{figure}: {result.reason}"


def _read_block(store: Store, files: Files) -> Block:
    block, endings, facts = Block(min(files) // BLOCK), dict[str, int](), {}
    # By cell and phase: its unit, an entry for each commit, and where each of its lines starts.
    # An entry is a figure, nothing, or the number of an ending as text.
    cells: dict[str, dict[str, dict[str, Any]]] = {}
    for index, (position, paths) in enumerate(files.items()):
        if (stored := store.read_together(paths, skips=False)) is None:
            continue
        ran = stored.current.values()
        block.readable.append(position)
        block.tracks.add(position, ran)
        facts[position] = {"profile": profile_of(ran), "versions": library_versions(ran)}
        for result in ran:
            cell, phase = cell_name(result.subject, result.version), result.subject.phase
            empty = {"unit": result.subject.unit, "entries": [None] * len(files), "lines": []}
            row = cells.setdefault(cell, {}).setdefault(phase, empty)
            if not result.ok or (value := result.value) is None:
                row["entries"][index] = str(endings.setdefault(_ending(result), len(endings)))
                continue
            # More digits than a page shows, since it also divides one figure by another.
            row["entries"][index] = float(f"{value:.6g}")
            if not row["lines"] or row["lines"][-1][1] != result.line:
                row["lines"].append([position, result.line])
    content = {"positions": list(files), "cells": cells, "endings": list(endings), "facts": facts}
    block.content = json.dumps(content, separators=(",", ":"))
    return block


def _stamp(path: Path) -> tuple[str, int, int] | None:
    return (str(path), path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


class HistoryReader:
    """The one reader of a series' results along its commits, for its steps and for the site."""

    def __init__(self, project: Project) -> None:
        self._folder = project.shared_state / "site-blocks"
        self._used: set[Path] = set()
        self._code = [_stamp(path) for path in sorted(OWN_PACKAGE.rglob("*.py"))]

    def _place(self, slot: object, content: object = None) -> Path:
        """Return where this content is kept, and forget what its slot held before."""
        name, state = (sha256(repr(each).encode()).hexdigest()[:24] for each in (slot, content))
        code = sha256(repr(self._code).encode()).hexdigest()[:12]
        place = self._folder / f"{name}-{state}-{code}"
        for stale in self._folder.glob(f"{name}-*"):
            if stale != place:
                stale.unlink()
        self._used.add(place)
        return place

    def blocks(self, store: Store, name: SeriesName, files: Files) -> Iterator[Block]:
        """Yield the oldest first."""
        groups: dict[int, Files] = {}
        for position, paths in files.items():
            groups.setdefault(position // BLOCK, {})[position] = paths
        axes = {
            method: (about["param_names"], about.get("unit"))
            for method, about in store.catalogue().items()
        }
        places = {}
        for number, group in groups.items():
            stamps = [
                (position, _stamp(path), _stamp(path.with_suffix(DETAILS_SUFFIX)))
                for position, paths in group.items()
                for path in paths
            ]
            places[
                self._place(
                    (store.root, name, number), (stamps, axes, list(store.redactor.secrets))
                )
            ] = group
        missing = [place for place in places if not place.exists()]
        work = [places[place] for place in missing]
        read = map_in_order(partial(_read_block, store), work, in_parallel=len(missing) > 2)
        for place, block in zip(missing, read, strict=True):
            write_bytes(place, pickle.dumps(block))
        return (pickle.loads(place.read_bytes()) for place in places)

    def tracks(
        self,
        history: History,
        name: SeriesName,
        files: Files,
        only: Collection[str] | None = None,
        visit: Callable[[Block], None] = lambda block: None,
    ) -> Tracks:
        """Return the series' tracks, or `only` those of these names, with their steps judged."""
        tracks = Tracks(history.positions, history.project.of_releases)
        for block in self.blocks(history.store, name, files):
            visit(block)
            tracks.extend(block.tracks, only)
        # Detection is the larger part of the work, so what it found is kept too.
        place = self._place((history.store.root, name))
        known = pickle.loads(place.read_bytes()) if place.exists() else None
        found = tracks.propose(known)
        if only is None:
            write_bytes(place, pickle.dumps(found))
        tracks.judge(history.store.pairings(name.machine))
        return tracks

    def forget_the_rest(self) -> None:
        for path in set(self._folder.glob("*")) - self._used:
            path.unlink()
