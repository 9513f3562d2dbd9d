"""What `--accept` lets through."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..analysis.verdict import CellVerdict, Shift
from ..errors import UserError
from ..model.cell import Cell
from ..model.phases import BY_NAME, JUDGED
from ..project.selection import check_patterns


def names_cell(patterns: Sequence[str], cell: Cell) -> bool:
    return any(cell.is_named_by(each, phase) for each in patterns for phase in (*JUDGED, None))


def require_matches(patterns: Sequence[str], cells: Iterable[Cell]) -> None:
    check_patterns(patterns, "--accept")
    known = list(cells)
    for pattern in patterns:
        if not any(names_cell([pattern], cell) for cell in known):
            raise UserError(
                f"--accept {pattern!r} matches no cell. Paste a name from the report, with or "
                "without its phase, or remove it."
            )


def with_acceptance(
    verdicts: Sequence[CellVerdict], cell: Cell, patterns: Sequence[str]
) -> list[CellVerdict]:
    """A pattern that accepts a changed result accepts no slowdown, which has to be named apart."""
    for_result = []
    if any(verdict.result_change for verdict in verdicts):
        for_result = [pattern for pattern in patterns if cell.is_named_by(pattern, None)]
    others = [pattern for pattern in patterns if pattern not in for_result]
    found = []
    for verdict in verdicts:
        if verdict.change is Shift.LOST:
            # It is lost in every phase, so the name of any of them accepts it.
            accepted = names_cell(others, cell)
        else:
            is_named = any(cell.is_named_by(each, BY_NAME[verdict.phase]) for each in others)
            accepted = is_named and (verdict.change is Shift.SLOWER or verdict.doubtful)
        result_accepted = bool(verdict.result_change and for_result)
        found.append(replace(verdict, accepted=accepted, result_accepted=result_accepted))
    return found
