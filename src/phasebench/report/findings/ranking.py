"""A contest as a small table, which the terminal and the site both show."""

from collections import defaultdict

from . import wording
from .contest import Contest, Placing
from .model import NOT_MEASURED, Ranking

MOST_NAMED = 4


def _names(names: list[str]) -> str:
    if len(names) > MOST_NAMED + 1:
        return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED} more"
    return ", ".join(names)


def _marks(contest: Contest, row: Placing, notes: dict[str, int]) -> str:
    """Return a mark for each reason why a figure is missing, and add its note to the others."""
    present = {contest.rivals[name].backend for name in contest.figures[row.size]}
    by_reason: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name, gap in row.gaps.items():
        phase = "" if gap.phase == "steady" else f" in {gap.phase}"
        is_wholly_left_out = gap.status == NOT_MEASURED and gap.backend not in present
        shown = gap.backend if is_wholly_left_out else name
        by_reason[gap.status.capitalize() + phase, gap.reason][shown] = None
    texts = (f"{how}: {_names([*names])}, as {why}." for (how, why), names in by_reason.items())
    return "".join(f" [{notes.setdefault(text, len(notes) + 1)}]" for text in texts)


def ranking_of(contest: Contest, title: str = "") -> Ranking:
    notes: dict[str, int] = {}
    lines = []
    for row in contest.rows:
        size = [wording.size(row.size)] if contest.axis else []
        fastest = (row.fastest or "not known") + _marks(contest, row, notes)
        time = row.time.as_time if row.time else ""
        behind = f"{row.next}, {row.ratio.as_factor} slower" if row.ratio else ""
        lines.append([*size, fastest, _names(row.ties), time, behind])
    headings = [*filter(None, [contest.axis]), "fastest", "ties with it", "its time", "next"]
    # A column that is empty throughout is left out.
    used = [index for index in range(len(headings)) if any(line[index] for line in lines)]
    return Ranking(
        title,
        [headings[index] for index in used],
        [[line[index] for index in used] for line in lines],
        [f"[{number}] {text}" for text, number in notes.items()],
    )
