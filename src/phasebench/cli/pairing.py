"""Pairs two sides and explains what changed: what `compare`, `bisect` and a history share."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis import why
from ..analysis.statistics import ERROR_RATE
from ..analysis.verdict import CellVerdict, PinChange
from ..engine.gathering import gather
from ..engine.measure import Cells
from ..engine.paired_cell import PairedCell, describe_failure
from ..engine.pairs import BASE, HEAD, SIDES, Sides
from ..engine.schedule import settle
from ..errors import UserError
from ..model.cell import Cell
from ..model.phases import BY_NAME, MAIN, STEADY
from ..project.diff import Diff, pin_changes
from ..project.layout import Kind
from ..report.progress import status_line
from ..report.why import evidence_files
from ..targets.recipe import installed_packages
from ..targets.side import Side
from .context import Context

# Most of the error rate goes to steady time, where the changes looked for are smallest.
WEIGHTS = {STEADY: 8}
# Stores a cell's programs and profiles, and says where they are.
Keep = Callable[[Cell, Mapping[str, bytes]], str]


@dataclass(frozen=True)
class Outcome:
    verdicts: dict[Cell, list[CellVerdict]]
    failures: dict[Cell, str]
    pins: list[PinChange]  # the packages that differ between the sides


def _explained(sides: Sides, cell: Cell, found: list[CellVerdict], keep: Keep) -> list[CellVerdict]:
    if not (changed := [BY_NAME[verdict.phase] for verdict in found if verdict.shifted]):
        return found
    gathered = gather(sides, cell, changed)
    base, head = (gathered.evidence[side] for side in SIDES)
    files = evidence_files(gathered.evidence)
    place, failure = keep(cell, files) if files else "", describe_failure(gathered.errors)

    def with_why(verdict: CellVerdict) -> CellVerdict:
        phase = BY_NAME[verdict.phase]
        change = why.Change(phase, verdict.before or 0, verdict.after or 0, base, head)
        explanation = why.explain(change, gathered.seen.get(phase), failure)
        return replace(verdict, why=replace(explanation, files=place))

    return [with_why(verdict) if verdict.shifted else verdict for verdict in found]


def _require_start(sides: Sides, name: str, side: Side, cells: Cells) -> None:
    """A setting that the framework refuses is the user's slip, and no finding about the code."""
    for framework, cell in {cell.backend.framework: cell for cell in cells}.items():
        if (error := sides.start_error(name, cell)) and error.status.broken:
            raise UserError(
                f"{framework} does not start on the {name} with {' '.join(side.settings)}: "
                f"{error.reason}. Correct --{name}-{'env' if side.variables else 'with'}."
            )


def pair(
    context: Context,
    scratch: Path,
    both: tuple[Side, Side],
    cells: Cells,
    thresholds: Mapping[str, float],
    budget: float,
    keep: Keep | None,
    error_rate: float = ERROR_RATE,
) -> Outcome:
    """Without `keep`, nothing is explained."""
    named = dict(zip(SIDES, both, strict=True))
    targets = {name: context.target(side, cells) for name, side in named.items()}
    weight = sum(WEIGHTS.get(p, 1) for phases in cells.values() for p in phases if p in MAIN) or 1
    rates = {phase: error_rate * WEIGHTS.get(phase, 1) / weight for phase in MAIN}
    with tempfile.TemporaryDirectory(dir=scratch) as folder, status_line() as show:
        sides = Sides(targets, context.settings, Path(folder))
        for name in (name for name in SIDES if named[name].settings):
            _require_start(sides, name, named[name], cells)
        paired = [PairedCell(sides, *item, thresholds, rates) for item in cells.items()]
        settle(paired, budget, show)
        verdicts = {each.cell: each.verdicts() for each in paired}
        for cell, found in verdicts.items():
            if keep and any(verdict.shifted for verdict in found):
                show(f"explaining {cell.label}")
                verdicts[cell] = _explained(sides, cell, found, keep)
    failures = {each.cell: describe_failure(each.errors) for each in paired if each.errors}
    if context.project.kind is Kind.SUITE and not any(side.packages for side in both):
        diff = Diff.between(context.project, named[BASE].commit, named[HEAD].commit)
        return Outcome(verdicts, failures, diff.changed_pins(context.interpreter.version))
    return Outcome(verdicts, failures, pin_changes(*map(installed_packages, targets.values())))
