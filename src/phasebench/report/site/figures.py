"""Every figure of a series, stored once for the browser to draw, in blocks of commits.

A block is kept between builds, so a new commit costs only its own block.
"""

import json
import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from ...analysis.pool import map_in_order
from ...analysis.steps import Tracks
from ...model.units import quantity
from ...project.layout import INSTRUMENT
from ...results.commit import DETAILS_SUFFIX
from ...results.files import write_bytes
from ...results.result import Result, library_versions, profile_of
from ...results.store import Store

BLOCK = 50  # positions
Files = Mapping[int, Path]


def cell_name(cell: str, version: str) -> str:
    """Versions of a workload are never drawn as one line."""
    return cell if version in ("", "1") else f"{cell}, version {version}"


def as_script(name: str, content: str) -> str:
    """A page that is opened from a folder may load a script, and may not fetch JSON."""
    return f"received({json.dumps(name)},{content})"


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
        facts[position] = {"profile": profile_of(ran), "versions": library_versions(ran)}
        for result in (each for each in ran if each.subject.backend):
            phases = cells.setdefault(cell_name(result.subject.cell, result.version), {})
            row = phases.setdefault(result.subject.phase, [None] * len(files))
            if result.ok and (value := result.value) is not None:
                row[index] = round(value) if value >= 1000 else float(f"{value:.3g}")
            else:
                row[index] = -endings.setdefault(_ending(result), len(endings) + 1)
    content = {"positions": list(files), "cells": cells, "endings": list(endings), "facts": facts}
    block.content = json.dumps(content, separators=(",", ":"))
    return block


def _stamp(path: Path) -> tuple[str, int, int] | None:
    return (str(path), path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


class Blocks:
    def __init__(self, folder: Path) -> None:
        self._folder, self._used = folder, set[Path]()
        self._code = [_stamp(path) for path in sorted(INSTRUMENT.rglob("*.py"))]

    def _named(self, identity: object) -> Path:
        return self._folder / sha256(repr((self._code, identity)).encode()).hexdigest()

    def _place(self, store: Store, files: Files) -> Path:
        stamps = [(n, _stamp(p), _stamp(p.with_suffix(DETAILS_SUFFIX))) for n, p in files.items()]
        names = {name: about["param_names"] for name, about in store.catalogue().items()}
        return self._named((stamps, names))

    def of(self, store: Store, files: Files) -> Iterator[Block]:
        """Oldest first."""
        groups: dict[int, dict[int, Path]] = {}
        for position, path in files.items():
            groups.setdefault(position // BLOCK, {})[position] = path
        places = {self._place(store, group): group for group in groups.values()}
        missing = [place for place in places if not place.exists()]
        work, long = [places[place] for place in missing], len(missing) > 2
        for place, block in zip(
            missing, map_in_order(partial(_read_block, store), work, long), strict=True
        ):
            write_bytes(place, pickle.dumps(block))
        self._used.update(places)
        return (pickle.loads(place.read_bytes()) for place in places)

    def propose(self, tracks: Tracks, series: str) -> None:
        """Detection is the larger part of a build, so what it found is kept too."""
        self._used.add(place := self._named(series))
        known = pickle.loads(place.read_bytes()) if place.exists() else None
        write_bytes(place, pickle.dumps(tracks.propose(known)))

    def forget_the_rest(self) -> None:
        for path in set(self._folder.glob("*")) - self._used:
            path.unlink()
