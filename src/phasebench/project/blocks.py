"""Reads every figure of a series, in blocks of commits.

A block is kept between commands, so a new commit costs only its own block.
"""

import json
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..analysis.pool import map_in_order
from ..analysis.steps import Tracks
from ..model.phases import METHOD_VERSION
from ..model.units import quantity
from ..results.commit import DETAILS_SUFFIX
from ..results.files import write_bytes
from ..results.result import Result, library_versions, profile_of
from ..results.store import Store
from .history import History, SeriesName
from .layout import INSTRUMENT, Project

BLOCK = 50  # positions
Files = Mapping[int, Path]


def cell_name(cell: str, version: str) -> str:
    """Versions of a workload are never drawn as one line."""
    return cell if version in ("", "1") else f"{cell}, version {version}"


@dataclass
class Block:
    number: int
    tracks: Tracks = field(default_factory=lambda: Tracks({}, of_releases=False))
    headers: dict[int, dict[str, Any]] = field(default_factory=dict)  # by position
    content: str = ""  # as JSON


def _ending(result: Result) -> str:
    figure = f" at {quantity(result.figure, result.subject.unit)}" if result.figure else ""
    return f"{result.status}{figure}: {result.reason}"


def _read_block(store: Store, files: Files) -> Block:
    block, endings, facts = Block(min(files) // BLOCK), dict[str, int](), {}
    # By cell and phase, an entry for each commit: a figure, nothing, or minus an ending's number.
    cells: dict[str, dict[str, list[float | None]]] = {}
    for index, (position, path) in enumerate(files.items()):
        if (stored := store.read(path, skips=False)) is None:
            continue
        ran = stored.current.values()
        block.headers[position] = stored.header
        block.tracks.add(position, ran)
        about = {"profile": profile_of(ran), "versions": library_versions(ran)}
        methods: dict[str, dict[str, int]] = {}
        for result in (each for each in ran if each.subject.backend):
            phases = cells.setdefault(cell_name(result.subject.cell, result.version), {})
            if result.method_version != METHOD_VERSION:
                own = methods.setdefault(cell_name(result.subject.cell, result.version), {})
                own[result.subject.phase] = result.method_version
            row = phases.setdefault(result.subject.phase, [None] * len(files))
            if result.ok and (value := result.value) is not None:
                row[index] = round(value) if value >= 1000 else float(f"{value:.3g}")
            else:
                row[index] = -endings.setdefault(_ending(result), len(endings) + 1)
        facts[position] = about | {"olderMethods": methods}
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
        self._code = [_stamp(path) for path in sorted(INSTRUMENT.rglob("*.py"))]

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
        groups: dict[int, dict[int, Path]] = {}
        for position, path in files.items():
            groups.setdefault(position // BLOCK, {})[position] = path
        axes = {method: about["param_names"] for method, about in store.catalogue().items()}
        places = {}
        for number, group in groups.items():
            stamps = [
                (position, _stamp(path), _stamp(path.with_suffix(DETAILS_SUFFIX)))
                for position, path in group.items()
            ]
            places[self._place((store.root, name, number), (stamps, axes))] = group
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
