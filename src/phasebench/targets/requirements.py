"""What a commit of a user's project requires, as arguments of `pip install`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from ..project.packaging import among
from ..project.pyproject import read_pyproject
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
    from packaging.dependency_groups import resolve_dependency_groups

    known = read_pyproject(source).get("dependency-groups", {})
    try:
        return list(resolve_dependency_groups(known, *among(groups, known)))
    except (ValueError, LookupError, ExceptionGroup) as error:
        raise InstallFailed(f"its dependency groups cannot be read: {error}") from None
