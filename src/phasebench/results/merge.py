"""Adds one results folder to another."""

from pathlib import Path
from typing import Any

from .commit import DETAILS_SUFFIX
from .files import canonical
from .pairing import PAIRING_SUFFIX
from .redacting import redacted_journal_line
from .store import CATALOGUE, LOCK, MACHINE, Store, damaged_name


def _last_used(store: Store) -> dict[tuple[str, str], int]:
    """When each version of each method was last measured."""
    times: dict[tuple[str, str], int] = {}
    for stored in filter(None, map(store.read, store.files())):
        for result in stored.current.values():
            key = result.subject.method, result.version
            times[key] = max(times.get(key, 0), result.measured_at)
    return times


def _merge_catalogues(target: Store, source: Store) -> None:
    ours, theirs = target.catalogue(), source.catalogue()
    disputed = [name for name in sorted(ours.keys() & theirs.keys()) if ours[name] != theirs[name]]
    versions_differ = any(ours[n].get("version") != theirs[n].get("version") for n in disputed)
    last_used = _last_used(target) if versions_differ else {}

    def precedence(about: dict[str, Any]) -> tuple[int, int, str]:
        # asv plots only the version that is described, and only the values that are listed.
        used = last_used.get((about["name"], about.get("version", "")), 0)
        return used, sum(map(len, about["params"])), canonical(about)

    if theirs:
        chosen = {name: max(ours[name], theirs[name], key=precedence) for name in disputed}
        target.add_to_catalogue(theirs | chosen)


def _merge_other_file(target: Store, source: Store, path: Path) -> None:
    relative, content = path.relative_to(source.root), path.read_bytes()
    kept = target.root / relative
    if path in source.unread:
        relative = relative.with_name(damaged_name(path))
    elif kept.exists() and path.suffix == ".jsonl":
        content += b"\n" + kept.read_bytes()
    elif kept.exists() and kept.read_bytes() != content:
        relative = relative.with_name(damaged_name(path))
    if relative.suffix == ".jsonl":
        lines = {redacted_journal_line(line, target.redactor) for line in content.splitlines()}
        content = b"".join(line + b"\n" for line in sorted(lines - {b""}))
    target.add_file(relative, content)


def count_results(source: Store) -> int:
    """Reads all of it, so that whatever would stop a merge does so before anything is written."""
    source.catalogue()
    for folder in source.root.glob("*/"):
        source.pairings(folder.name)
    return sum(source.read(path) is not None for path in source.files())


def merge(target: Store, source: Store) -> int:
    """Returns how many result files the source had. It is only read."""
    done, count = {source.root / CATALOGUE}, 0
    for folder in sorted(source.root.glob("*/")):
        described = [m for store in (source, target) if (m := store.machine(folder.name))]
        if described:
            target.describe_machine(folder.name, max(described, key=canonical))
        for pairing in source.pairings(folder.name):
            target.add_pairing(folder.name, pairing)
        done |= {folder / MACHINE, *folder.glob(f"*{PAIRING_SUFFIX}")}
    for path in source.files():
        if stored := source.read(path):
            target.add(path.parent.name, path.name, stored)
            done |= {path, path.with_suffix(DETAILS_SUFFIX)}
            count += 1
    _merge_catalogues(target, source)
    for path, archive in source.evidence():
        target.add_file(path.relative_to(source.root), archive)
        done.add(path)
    for path in sorted(set(source.root.glob("*/*")) | set(source.root.glob("*"))):
        transient = path.suffix == ".unfinished" or path.name == LOCK
        wanted = path in source.unread or path not in done
        if wanted and path.is_file() and not transient and path.parent.name != ".git":
            _merge_other_file(target, source, path)
    return count
