"""A comparison's report in the terminal, and the parts that its Markdown shares."""

import math
from collections.abc import Callable, Collection, Sequence

from rich import box
from rich.table import Table

from ..analysis.verdict import (
    CellVerdict,
    Comparison,
    PinChange,
    Shift,
    Verdict,
)
from ..model.cell import RESULT
from ..model.phases import BY_NAME, named
from ..model.units import interval, per_second, quantity, says_something, times
from ..project.settings import LARGEST_THRESHOLD
from .terminal import out, plain, say
from .why import explanation, program_in_words

HEADINGS = ("change", "cell", "phase", "before", "after", "ratio", "interval")
# Followed once, a remedy has to be enough, though the next comparison draws other pairs.
MARGIN = 2
MOST_FUNCTIONS = 3
UNFOLLOWED = (
    "it changed, and the sides were not installed as it says. Bring your lock file up to date, "
    "install from it in the config's install_command, or accept it by its name"
)
STYLES = {Verdict.PASS: "green", Verdict.INCONCLUSIVE: "yellow"}


def split_by_interest(comparison: Comparison) -> tuple[list[CellVerdict], list[CellVerdict]]:
    """What a reader must see, worst first, and what can be folded away."""
    ordered = sorted(comparison.cells, key=lambda f: (list(Shift).index(f.change), -(f.ratio or 0)))
    shown: list[CellVerdict] = []
    folded: list[CellVerdict] = []
    # Once the verdict has failed, no pair is spent on a question that is merely open.
    has_failed = comparison.verdict is Verdict.REGRESSION
    for verdict in ordered:
        is_open = verdict.doubtful and (verdict.suspect or verdict.reason or not has_failed)
        is_shown = verdict.is_news or is_open or verdict.result_change or verdict.accepted
        (shown if is_shown else folded).append(verdict)
    return shown, folded


def table_row(verdict: CellVerdict) -> list[str]:
    before, after = (
        "" if level is None else quantity(level, verdict.unit)
        for level in (verdict.before, verdict.after)
    )
    low, high = verdict.low, verdict.high
    ratio = times(verdict.ratio, (low, high)) if verdict.ratio else ""
    ends = interval(low, high) if low and high and low != high and says_something(low, high) else ""
    # A small figure can be the same at any ratio, if the difference is too small to matter.
    is_slight = verdict.change is Shift.SAME and not 0.9 < (verdict.ratio or 1) < 1.1
    if is_slight or 0 in (verdict.before, verdict.after):
        ratio = ends = ""
    change = ("open" if verdict.doubtful else verdict.word) + (
        ", accepted" if verdict.accepted else ""
    )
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


def programs_in_words(comparison: Comparison, cells: Collection[str]) -> list[tuple[str, str]]:
    """Return what is known of these cells' programs, unless an explanation says it already."""
    explained = {verdict.cell for verdict in comparison.cells if verdict.why}
    return [
        (verdict.cell, program_in_words(verdict.program))
        for verdict in comparison.cells
        if verdict.program and verdict.cell in cells and verdict.cell not in explained
    ]


def remedy(comparison: Comparison) -> str:
    """Return the one thing to do about the questions that more pairs could answer."""
    still_open = [each for each in comparison.cells if each.doubtful and each.limit and each.pairs]
    if not still_open or comparison.verdict is not Verdict.INCONCLUSIVE:
        return ""
    if any(each.busy for each in still_open):
        return "Other work kept the machine busy. Stop that work, and compare again."
    seconds = sum(each.seconds_needed or 0 for each in still_open)
    flags = [f"--budget {math.ceil(MARGIN * (comparison.budget + seconds)):d}"] if seconds else []
    limits: dict[str, int] = {}
    for each in (each for each in still_open if each.seconds_needed is None):
        # No budget would settle it, so it takes a limit that its noise allows.
        phase = (named(each.phase).like or named(each.phase)).name
        bound = math.ceil(100 * MARGIN * (max(each.at_most or 0, each.limit or 1) - 1))
        limits[phase] = min(max(limits.get(phase, 0), bound), LARGEST_THRESHOLD)
    flags += [f"--limit {phase}={size:d}" for phase, size in limits.items() if phase in BY_NAME]
    return f"To decide it, compare again with {' '.join(flags)}." if flags else ""


def unexercised(comparison: Comparison, quoted: Callable[[str], str] = str) -> str:
    """Return the one line about the edited functions that no benchmark runs."""
    named = []
    for place, line in list(comparison.unexercised_lines.items())[:MOST_FUNCTIONS]:
        file, _, name = place.rpartition(":")
        named.append(f"{quoted(name)} ({quoted(f'{file}:{line}')})")
    if more := len(comparison.unexercised_lines) - len(named):
        named.append(f"or {more} more edited function(s)")
    return f"No benchmark runs {', '.join(named)}." if named else ""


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
    rest = ", or were left open" if any(each.doubtful for each in folded) else ""
    return f"{len(folded)} figure(s) that are within their limits{rest}"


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
    for cell, words in programs_in_words(comparison, {verdict.cell for verdict in shown}):
        say(f"{cell}: {words}")
    if advice := remedy(comparison):
        say(advice, "bold")
    if line := unexercised(comparison):
        say(line)
    if folded:
        say(f"Not shown: {folded_line(folded)}. --markdown and --json list them.")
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
