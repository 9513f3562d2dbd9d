"""The thresholds and the limits that the options and the project's settings give."""

from collections.abc import Iterable, Sequence

from ..analysis.questions import Bounds, Criteria
from ..errors import UserError
from ..model.cell import Cell
from ..model.phases import default_limits, default_thresholds
from ..project.selection import names_cell
from ..project.settings import ByPhase, ProjectSettings, as_shares
from .options import JudgeOptions


def _from_flag(settings: Sequence[str], flag: str) -> dict[str, float]:
    percentages = {}
    for setting in settings:
        phase, _, text = setting.partition("=")
        try:
            percentages[phase] = float(text.removesuffix("%"))
        except ValueError:
            raise UserError(
                f"{flag} {setting!r} is not PHASE=PERCENT. Write it as steady=5."
            ) from None
    return as_shares(percentages, flag)


def _shares(shares: ByPhase, cell: Cell | None) -> dict[str, float]:
    found = dict(shares.general)
    for pattern, own in shares.own.items():
        if cell and names_cell([pattern], cell):
            found |= own
    return found


def bounds_of(options: JudgeOptions, settings: ProjectSettings, cell: Cell | None = None) -> Bounds:
    """Return every judged phase's threshold and limit: in general, or for this cell."""
    thresholds = default_thresholds() | _shares(settings.threshold, cell)
    thresholds |= _from_flag(options.threshold, "--threshold")
    limits = _shares(settings.limit, cell) | _from_flag(options.limit, "--limit")
    # A threshold that is set for one cell is not the general limit's business.
    for phase, limit in limits.items() if cell is None else ():
        if limit < thresholds[phase]:
            raise UserError(
                f"The limit of {phase}, {100 * limit:g}%, is under its threshold of "
                f"{100 * thresholds[phase]:g}%. Add --threshold {phase}={100 * limit:g}."
            )
    return Bounds(thresholds, default_limits() | limits)


def criteria_of(
    options: JudgeOptions, settings: ProjectSettings, cells: Iterable[Cell]
) -> Criteria:
    own = {cell: bounds_of(options, settings, cell) for cell in cells}
    return Criteria(bounds_of(options, settings), own, settings.metrics)
