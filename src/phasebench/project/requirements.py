"""What a commit of a user's project requires, as arguments of `pip install`."""

import subprocess
from collections.abc import Iterable, Sequence
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..engine.installer import InstallFailed
from .packaging import EXPORT, Packaging, read_pyproject


def self_contained(lines: Iterable[str], folder: Path) -> list[str] | None:
    """None if they hold options, addresses or files, so that their text is not all they mean."""
    try:
        found = [Requirement(line) for line in lines if line]
    except InvalidRequirement:
        return None
    local = any(each.url or (folder / each.name).is_file() for each in found)
    return None if local else sorted(map(str, found))


def of_package(package: Distribution, asked: Sequence[str], python: str) -> list[str]:
    """Its dependencies, and `asked`, in which the package itself stands for its extras."""
    name, found = canonicalize_name(package.name), set()
    markers = {"python_version": python, "python_full_version": f"{python}.0"}
    pending, seen = [Requirement(name), *map(Requirement, asked)], set[str]()
    while pending:
        if canonicalize_name((wanted := pending.pop()).name) != name:
            found.add(str(wanted))
            continue
        for extra in {"", *wanted.extras} - seen:
            seen.add(extra)
            for each in map(Requirement, package.requires or ()):
                if "extra" not in str(each.marker):
                    pending += [each] * (not extra)
                elif each.marker and each.marker.evaluate(markers | {"extra": extra}):
                    each.marker = None
                    pending.append(each)
    return sorted(found)


def of_groups(source: Path, groups: Sequence[str]) -> list[str]:
    """An older commit may lack a group, and then needs nothing from it."""
    from packaging.dependency_groups import resolve_dependency_groups

    known = read_pyproject(source).get("dependency-groups", {}) if groups else {}
    present = [name for name in groups if canonicalize_name(name) in map(canonicalize_name, known)]
    try:
        return list(resolve_dependency_groups(known, *present))
    except (ValueError, LookupError, ExceptionGroup) as error:
        raise InstallFailed(f"its dependency groups cannot be read: {error}") from None


def of_lock(source: Path, packaging: Packaging) -> list[str]:
    from uv import find_uv_bin

    command = [find_uv_bin(), *EXPORT.split(), *packaging.selection, "--no-header", "--no-annotate"]
    done = subprocess.run(
        [*command, "--no-python-downloads"], cwd=source, capture_output=True, text=True
    )
    if done.returncode:
        raise InstallFailed(f"uv cannot read its uv.lock: {done.stderr.strip()[-500:]}")
    return done.stdout.splitlines()
