"""The cells that each side of a comparison declares."""

from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..model.cell import Cell
from ..project.git import Git
from ..project.layout import Kind, Project
from ..project.listing import NoBenchmarks
from ..targets.side import Side
from .session import Session


def _in_checkout(project: Project, checkout: Path) -> Project:
    def moved(path: Path) -> Path:
        is_inside = path.is_relative_to(project.git.root)
        return checkout / path.relative_to(project.git.root) if is_inside else path

    tests = project.tests
    if tests:
        tests = replace(tests, root=moved(tests.root), folder=moved(tests.folder))
    return replace(project, git=Git(checkout), benchmarks=moved(project.benchmarks), tests=tests)


def base_cells(session: Session, base: Side, scratch: Path, notes: list[str]) -> list[Cell]:
    """Return the cells that the base itself declares, if its benchmark files are other ones."""
    project, git = session.project, session.project.git
    if project.kind is not Kind.PACKAGE:
        return []
    shared = [project.benchmarks, *([project.tests.folder] if project.tests else [])]
    # An ignored folder is in no commit, and git would refuse to add it.
    folders = [
        str(each.relative_to(git.root))
        for each in shared
        if each.is_relative_to(git.root) and not git.ignores(each)
        if each.exists() or git.holds(base.commit, each)
    ]
    if not (folders and git.changed(base.commit, git.snapshot(*folders), *folders)):
        return []
    if not any(git.holds(base.commit, Path(folder)) for folder in folders):
        return []
    git.check_out(base.commit, scratch / "base")
    try:
        listing = session.listing_of(_in_checkout(project, scratch / "base"), base)
    except UserError as error:
        notes.append(
            f"The base's own benchmarks were not read, so none is listed as removed: {error}"
        )
        return []
    if listing.declarations:
        notes.append(
            f"Files in {' and '.join(f'{folder}/' for folder in folders)} differ. Both sides use "
            "the working tree's, unless that version does not run on the base."
        )
    return [cell for declaration in listing.declarations for cell in declaration.cells()]


def declared_cells(session: Session, may_be_none: bool) -> list[Cell]:
    try:
        declarations = session.declarations
    except NoBenchmarks:
        if may_be_none:
            return []
        raise
    return [cell for each in declarations for cell in each.asking_for(each.optional).cells()]
