"""How two targets differ, and whether what a pair was seen to run touches any of that."""

import filecmp
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..analysis.questions import BASE, HEAD, SIDES
from ..model.aside import is_aside
from ..model.outline import Definition, Outline, outline_of
from ..model.target import Target
from ..worker.requests import Fingerprint

# No benchmark runs what these hold. A worker has phasebench from elsewhere.
LEFT_OUT = {".git", "__pycache__", "phasebench", "phasebench-manifest.json"}


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        # A link to a folder above would never end.
        kept = (each for each in folders if not here.is_relative_to((here / each).resolve()))
        folders[:] = [each for each in kept if each not in LEFT_OUT]
        for path in (here / name for name in names if name not in LEFT_OUT):
            name = path.relative_to(folder).as_posix()
            if ".dist-info/" in name or ".egg-info/" in name:
                # The rest is about the build, and the folder's name holds the commit's version.
                if path.name == "entry_points.txt":
                    yield f"{here.name.partition('-')[0]}/{path.name}", path
            elif path.is_file():
                yield name, path


def _installed(target: Target, other: Target) -> dict[str, Path]:
    """Return the files that it does not share with the other, each by the name that finds it."""
    folders = [folder for folder in target.path if folder not in other.path]
    if target.python != other.python:
        folders += target.python.parents[1].glob("lib/*/site-packages")
    found: dict[str, Path] = {}
    seen: set[Path] = set()
    for place, folder in enumerate(folders):
        for name, path in _files_in(folder):
            if path not in seen:
                seen.add(path)
                found[f"{place}/{name}" if name in found else name] = path
    return found


def _are_equal(paths: Mapping[str, Path]) -> bool:
    if len(paths) < len(SIDES):
        return False
    return paths[BASE].samefile(paths[HEAD]) or filecmp.cmp(paths[BASE], paths[HEAD], shallow=False)


def _can_watch(name: str) -> bool:
    return name.endswith(".py") or is_aside(PurePosixPath(name))


def _outline(name: str, path: Path | None) -> Outline:
    return outline_of(name, path.read_bytes()) if path else Outline()


@dataclass
class Differences:
    exist: bool = False  # any at all, if only in a comment
    # Some of it could take effect unseen: a setting, an extension or a data file.
    is_opaque: bool = False
    # By side, the name of each other file that differs, by its real path.
    watched: dict[str, dict[str, str]] = field(default_factory=lambda: {BASE: {}, HEAD: {}})
    tops: set[str] = field(default_factory=set)  # the modules that do other things on import
    functions: list[Definition] = field(default_factory=list)  # the head's new and edited ones

    @classmethod
    def between(cls, base: Target, head: Target) -> "Differences":
        files = {BASE: _installed(base, head), HEAD: _installed(head, base)}
        pairs = {
            name: {side: own[name] for side, own in files.items() if name in own}
            for name in sorted(files[BASE].keys() | files[HEAD].keys())
        }
        changed = {name: paths for name, paths in pairs.items() if not _are_equal(paths)}
        has_other_settings = (base.variables, base.overrides) != (head.variables, head.overrides)
        is_elsewhere = base.python != head.python and not files[HEAD]
        found = cls(
            exist=has_other_settings or base.python != head.python or bool(changed),
            is_opaque=has_other_settings or is_elsewhere or not all(map(_can_watch, changed)),
        )
        for name in filter(_can_watch, changed):
            # An upgrade changes a thousand modules, and reading them would then clear no cell.
            if head.holds(name) or not found.is_opaque:
                found._add(name, changed[name])
        return found

    def _add(self, name: str, paths: Mapping[str, Path]) -> None:
        if name.endswith(".py"):
            old, new = _outline(name, paths.get(BASE)), _outline(name, paths.get(HEAD))
            if (old.top, old.bodies) == (new.top, new.bodies):
                return
            if old.top != new.top:
                self.tops.add(name)
            edited = (each for each, body in new.bodies.items() if old.bodies.get(each) != body)
            self.functions += [new.functions[each] for each in edited]
        for side, path in paths.items():
            self.watched[side][os.path.realpath(path)] = name

    def edits_run(self, fingerprints: Iterable[Fingerprint]) -> list[Definition]:
        ran = {function for each in fingerprints for function in each.functions}
        return [each for each in self.functions if (each.file, each.name) in ran]

    def are_only_functions(self, fingerprints: Iterable[Fingerprint]) -> bool:
        """Whether nothing that differs can have taken effect, but the edited functions that ran."""
        return not self.is_opaque and not any(
            each.is_partial or each.read or each.imported & self.tops for each in fingerprints
        )
