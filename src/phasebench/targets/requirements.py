"""What a commit of a user's project requires, as arguments of `pip install`."""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..project.packaging import EXPORT, Packaging, read_pyproject
from .installer import InstallFailed


def self_contained(lines: Iterable[str], folder: Path) -> list[str] | None:
    """Return the requirements, or None if options, addresses or files among them mean more."""
    try:
        found = [Requirement(line) for line in lines if line]
    except InvalidRequirement:
        return None
    local = any(each.url or (folder / each.name).is_file() for each in found)
    return None if local else sorted(map(str, found))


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
