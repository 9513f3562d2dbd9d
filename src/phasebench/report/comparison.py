"""A comparison's report in the terminal, and the parts that its Markdown shares."""

from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.table import Table

from ..analysis.verdict import (
    CellVerdict,
    Comparison,
    PinChange,
    ProgramChange,
    Shift,
    Verdict,
)
from ..model.cell import RESULT
from ..model.units import interval, per_second, quantity, times
from .terminal import out, plain, say
from .why import explanation, program_in_words

HEADINGS = ("change", "cell", "phase", "before", "after", "ratio", "interval")
# Of this many cells, every phase is shown.
FEW_CELLS = 4
UNFOLLOWED = (
    "it changed, and neither side was installed from it. Export it to pylock.toml, use it in the "
    "config's install_command, or accept it by its name"
)
STYLES = {Verdict.PASS: "green", Verdict.INCONCLUSIVE: "yellow"}


def split_by_interest(comparison: Comparison) -> tuple[list[CellVerdict], list[CellVerdict]]:
    """What a reader must see, worst first, and what can be folded away."""
    ordered = sorted(comparison.cells, key=lambda f: (list(Shift).index(f.change), -(f.ratio or 0)))
    shown: list[CellVerdict] = []
    folded: list[CellVerdict] = []
    are_few = len({verdict.cell for verdict in ordered}) <= FEW_CELLS
    for verdict in ordered:
        is_news = verdict.doubtful or verdict.result_change
        quiet = verdict.change in (Shift.SAME, Shift.UNSURE) and not (is_news or are_few)
        (folded if quiet else shown).append(verdict)
    return shown, folded


def table_row(verdict: CellVerdict) -> list[str]:
    before, after = (
        "" if level is None else quantity(level, verdict.unit)
        for level in (verdict.before, verdict.after)
    )
    low, high = verdict.low, verdict.high
    ratio = times(verdict.ratio, (low, high)) if verdict.ratio else ""
    ends = interval(low, high) if low and high and low != high else ""
    if 0 in (verdict.before, verdict.after):
        ratio = ends = ""
    change = verdict.word + (", accepted" if verdict.accepted else "")
    if verdict.result_change:
        ratio += ", result changed" + (", accepted" if verdict.result_accepted else "")
    return [change, verdict.cell, verdict.phase, before, after, ratio, ends]


def result_note(verdict: CellVerdict) -> str:
    if not verdict.result_change or verdict.result_accepted:
        return verdict.result_change
    return f"{verdict.result_change}. If that is intended, accept '{verdict.cell} {RESULT}'"


def parts_note(verdict: CellVerdict) -> str:
    if verdict.items_per_call and verdict.before and verdict.after:
        sides = zip(verdict.items_per_call, (verdict.before, verdict.after), strict=True)
        return "items " + " → ".join(per_second(items / seconds) for items, seconds in sides)
    parts = verdict.parts.items()
    return ", ".join(f"{name} {quantity(old)} → {quantity(new)}" for name, (old, new) in parts)


def programs_in_words(comparison: Comparison) -> list[tuple[str, str]]:
    """Return what is known of each cell's program, and one line for many that are the same."""
    programs = {verdict.cell: verdict.program for verdict in comparison.cells if verdict.program}
    same = [cell for cell, program in programs.items() if program.same]
    if len(same) > FEW_CELLS:
        programs = {cell: program for cell, program in programs.items() if cell not in same}
        programs[f"{len(same)} cells"] = ProgramChange(True, {}, {})
    return [(cell, program_in_words(program)) for cell, program in programs.items()]


def left_out(comparison: Comparison) -> list[tuple[str, str]]:
    return [each for each in comparison.unjudged.items() if each[0] not in comparison.not_compared]


def installed_from(comparison: Comparison) -> str:
    sides = {
        side: " and ".join(names) for side, names in comparison.installed_from.items() if names
    }
    if len(sides) == len(comparison.installed_from) and len(set(sides.values())) == 1:
        return sides.popitem()[1]
    return ", and ".join(f"{names} on the {side}" for side, names in sides.items())


def pin_in_words(pin: PinChange) -> str:
    return f"{pin.package} {pin.before or 'absent'} → {pin.after or 'absent'}"


def folded_line(folded: Sequence[CellVerdict]) -> str:
    counts = Counter(verdict.change for verdict in folded)
    return f"{counts[Shift.SAME]} same and {counts[Shift.UNSURE]} unsure"


def print_verdicts(verdicts: Sequence[CellVerdict]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, heading in enumerate(HEADINGS):
        table.add_column(heading, justify="left" if index < 3 else "right", overflow="fold")
    for verdict in verdicts:
        table.add_row(*map(plain, table_row(verdict)), style="red" if verdict.regressed else None)
    out.print(table)
    for verdict in verdicts:
        if verdict.reason:
            say(f"{verdict.cell}: {verdict.reason}")
        if note := parts_note(verdict):
            say(f"{verdict.cell}: {note}")
        if verdict.result_change:
            say(f"{verdict.cell}: {result_note(verdict)}")
        if verdict.why:
            say(f"{verdict.cell} {verdict.phase}", "bold")
            say("\n".join(f"  {line}" for line in explanation(verdict.why, verdict.unit)) + "\n")


def print_comparison(comparison: Comparison) -> None:
    say(comparison.summary, f"bold {STYLES.get(comparison.verdict, 'red')}")
    shown, folded = split_by_interest(comparison)
    if shown:
        print_verdicts(shown)
    if folded:
        say(f"Not shown: {folded_line(folded)}. --markdown and --json list them.")
    for cell, words in programs_in_words(comparison):
        say(f"{cell}: {words}")
    for cell, reason in comparison.not_compared.items():
        say(f"Ran on neither side: {cell}: {reason}")
    for name, reason in left_out(comparison):
        say(f"Not measured: {name}: {reason}")
    for cell in comparison.removed:
        say(f"Removed: {cell}")
    for side, settings in comparison.settings.items():
        say(f"The {side} has {', '.join(settings)}")
    for lock in comparison.unfollowed:
        say(f"Not followed: {lock}: {UNFOLLOWED}")
    if origin := installed_from(comparison):
        say(f"Installed from {origin}")
    if comparison.pins:
        say(f"Pins changed: {', '.join(map(pin_in_words, comparison.pins))}")
    for note in comparison.notes:
        say(note)
    say(f"Reproduce: {comparison.command}")
