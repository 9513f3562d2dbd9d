"""The cells that each side of a comparison declares."""

from pathlib import Path

from ..errors import UserError
from ..model.cell import Cell
from ..project.layout import Kind
from ..project.listing import NoBenchmarks, load_declarations
from .session import Session


def base_cells(session: Session, base: str, scratch: Path, notes: list[str]) -> list[Cell]:
    """Return the cells that the base itself declares, if its benchmark files are other ones."""
    project = session.project
    inside = project.benchmarks.is_relative_to(project.git.root)
    if project.kind is not Kind.PACKAGE or not inside:
        return []
    folder = project.benchmarks.relative_to(project.git.root)
    # An ignored folder is in no commit, and git would refuse to add it.
    if project.git.ignores(folder):
        return []
    if not project.git.changed(base, project.git.snapshot(str(folder)), str(folder)):
        return []
    checkout = scratch / "base"
    project.git.check_out(base, checkout)
    if not (checkout / folder / "__init__.py").exists():
        return []
    sources = [checkout / each.relative_to(project.git.root) for each in project.sources]
    try:
        declarations = load_declarations(checkout / folder, sources, lambda text: None)
    except NoBenchmarks:
        return []
    except UserError as error:
        notes.append(
            f"The base's own benchmarks were not read, so none is listed as removed: {error}"
        )
        return []
    notes.append(
        f"Files in {folder.name}/ differ. Both sides use the working tree's, unless that version "
        "does not run on the base."
    )
    return [cell for declaration in declarations for cell in declaration.cells()]


def declared_cells(session: Session, may_be_none: bool) -> list[Cell]:
    try:
        declarations = session.declarations
    except NoBenchmarks:
        if may_be_none:
            return []
        raise
    return [cell for each in declarations for cell in each.asking_for(each.optional).cells()]
