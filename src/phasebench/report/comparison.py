"""A comparison's report, for the terminal and for GitHub."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

from ..analysis.verdict import (
    CellVerdict,
    Comparison,
    PinChange,
    ProgramChange,
    Shift,
    Verdict,
    Why,
)
from ..model.cell import RESULT
from ..model.phases import BY_NAME
from ..model.units import interval, quantity, times
from .terminal import out, plain, say
from .why import explanation, program_in_words

HEADINGS = ("change", "cell", "phase", "before", "after", "ratio", "interval")
# GitHub refuses a comment of more than 65,536 characters.
MARKDOWN_LIMIT = 60_000
LONGEST_TEXT = 400
# Of this many cells, every phase is shown.
FEW_CELLS = 4
STYLES = {Verdict.PASS: "green", Verdict.INCONCLUSIVE: "yellow"}


def _split(comparison: Comparison) -> tuple[list[CellVerdict], list[CellVerdict]]:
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


def _row(verdict: CellVerdict) -> list[str]:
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


def _result_note(verdict: CellVerdict) -> str:
    if not verdict.result_change or verdict.result_accepted:
        return verdict.result_change
    return f"{verdict.result_change}. If that is intended, accept '{verdict.cell} {RESULT}'"


def _parts_note(verdict: CellVerdict) -> str:
    parts = verdict.parts.items()
    return ", ".join(f"{name} {quantity(old)} → {quantity(new)}" for name, (old, new) in parts)


def _programs(comparison: Comparison) -> list[tuple[str, str]]:
    """Return what is known of each cell's program, and one line for many that are the same."""
    programs = {verdict.cell: verdict.program for verdict in comparison.cells if verdict.program}
    same = [cell for cell, program in programs.items() if program.same]
    if len(same) > FEW_CELLS:
        programs = {cell: program for cell, program in programs.items() if cell not in same}
        programs[f"{len(same)} cells"] = ProgramChange(True, {}, {})
    return [(cell, program_in_words(program)) for cell, program in programs.items()]


def _left_out(comparison: Comparison) -> list[tuple[str, str]]:
    return [each for each in comparison.unjudged.items() if each[0] not in comparison.not_compared]


def _pin(pin: PinChange) -> str:
    return f"{pin.package} {pin.before or 'absent'} → {pin.after or 'absent'}"


def _folded_line(folded: Sequence[CellVerdict]) -> str:
    counts = Counter(verdict.change for verdict in folded)
    return f"{counts[Shift.SAME]} same and {counts[Shift.UNSURE]} unsure"


def print_verdicts(verdicts: Sequence[CellVerdict]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, heading in enumerate(HEADINGS):
        table.add_column(heading, justify="left" if index < 3 else "right", overflow="fold")
    for verdict in verdicts:
        table.add_row(*map(plain, _row(verdict)), style="red" if verdict.regressed else None)
    out.print(table)
    for verdict in verdicts:
        if verdict.reason:
            say(f"{verdict.cell}: {verdict.reason}")
        if verdict.parts:
            say(f"{verdict.cell}: {_parts_note(verdict)}")
        if verdict.result_change:
            say(f"{verdict.cell}: {_result_note(verdict)}")
        if verdict.why:
            say(f"{verdict.cell} {verdict.phase}", "bold")
            say("\n".join(f"  {line}" for line in explanation(verdict.why, verdict.unit)) + "\n")


def print_comparison(comparison: Comparison) -> None:
    say(comparison.summary, f"bold {STYLES.get(comparison.verdict, 'red')}")
    shown, folded = _split(comparison)
    if shown:
        print_verdicts(shown)
    if folded:
        say(f"Not shown: {_folded_line(folded)}. --markdown and --json list them.")
    for cell, words in _programs(comparison):
        say(f"{cell}: {words}")
    for cell, reason in comparison.not_compared.items():
        say(f"Ran on neither side: {cell}: {reason}")
    for name, reason in _left_out(comparison):
        say(f"Not measured: {name}: {reason}")
    for cell in comparison.removed:
        say(f"Removed: {cell}")
    for side, settings in comparison.settings.items():
        say(f"The {side} has {', '.join(settings)}")
    if comparison.pins:
        say(f"Pins changed: {', '.join(map(_pin, comparison.pins))}")
    for note in comparison.notes:
        say(note)
    say(f"Reproduce: {comparison.command}")


def code(text: str) -> str:
    """Other people's text, in a span where it can form no link, mention, tag or table cell."""
    safe = " ".join(plain(str(text)).split()).replace("`", "'").replace("|", "¦")
    if len(safe) > LONGEST_TEXT:
        safe = f"{safe[:LONGEST_TEXT]}…"
    return f"`{safe}`" if safe else ""


def fenced(text: str) -> str:
    """Other people's lines, in a block that they cannot close."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{plain(text)}\n{fence}"


def _fit(lines: Sequence[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return [*lines[:count], "", f"{len(lines) - count} more are in the JSON report."]
    return list(lines)


def _markdown_table(verdicts: Iterable[CellVerdict], room: int) -> list[str]:
    rows = []
    for verdict in verdicts:
        change, cell, phase, *figures = _row(verdict)
        phase = phase if phase in BY_NAME else code(phase)
        cells = [
            change,
            code(cell),
            phase,
            *figures,
            code(
                "; ".join(
                    filter(None, [verdict.reason, _parts_note(verdict), _result_note(verdict)])
                )
            ),
        ]
        rows.append(f"| {' | '.join(cells)} |")
    heading = f"| {' | '.join(HEADINGS)} | note |"
    return [heading, "|---|---|---|--:|--:|--:|--:|---|", *_fit(rows, room)]


def _markdown_why(verdict: CellVerdict, why: Why) -> str:
    lines = (line[: 2 * LONGEST_TEXT] for line in explanation(why, verdict.unit)[:12])
    wrapped = "\n".join(textwrap.fill(line, 100, subsequent_indent="    ") for line in lines)
    return f"{code(verdict.cell)} {code(verdict.phase)}\n\n{fenced(wrapped)}\n"


def markdown(comparison: Comparison) -> str:
    shown, folded = _split(comparison)
    small = MARKDOWN_LIMIT // 32
    blocks = [[f"**phasebench {comparison.summary}**"]]
    if comparison.error:
        blocks.append([fenced(comparison.error[: small // 3])])
    if shown:
        blocks.append(_markdown_table(shown, MARKDOWN_LIMIT // 4))
    if reasons := [_markdown_why(verdict, verdict.why) for verdict in shown if verdict.why]:
        blocks.append(_fit(reasons, MARKDOWN_LIMIT // 4))
    lists = {
        "Programs": [f"{code(cell)}: {code(words)}" for cell, words in _programs(comparison)],
        "Ran on neither side": [
            f"{code(c)}: {code(why)}" for c, why in comparison.not_compared.items()
        ],
        "Not measured": [f"{code(name)}: {code(why)}" for name, why in _left_out(comparison)],
        "Removed": [code(cell) for cell in comparison.removed],
        "Settings": [
            code(f"{side}: {s}") for side, own in comparison.settings.items() for s in own
        ],
        "Pins changed": [code(_pin(pin)) for pin in comparison.pins],
        "Notes": [code(note) for note in comparison.notes],
    }
    for title, items in lists.items():
        if items:
            blocks += [[f"{title}:"], _fit([f"- {item}" for item in items], small)]
    if folded:
        blocks.append([f"<details><summary>{_folded_line(folded)}</summary>"])
        blocks += [_markdown_table(folded, MARKDOWN_LIMIT // 5), ["</details>"]]
    blocks += [["Reproduce:"], [fenced(comparison.command[: small // 2])]]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
