"""What `explain` prints."""

from collections.abc import Sequence

from rich.table import Table

from ..analysis.why.breakdown import Breakdown, Portion
from ..model.phases import BY_NAME, COMPILE, PEAK_MEMORY, STEADY
from ..model.units import quantity
from .terminal import out, plain, say
from .why import COUNTS


def _print_portions(title: str, portions: Sequence[Portion], unit: str) -> None:
    if not portions:
        return
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim")
    for heading in ("", "", title, "line"):
        table.add_column(heading, justify="left" if heading else "right", overflow="fold")
    for each in portions:
        figures = quantity(each.amount, unit), f"{each.share:.0%}"
        table.add_row(*figures, plain(each.name), plain(each.line))
    out.print(table)


def print_breakdown(breakdown: Breakdown) -> None:
    for name, own in breakdown.phases.items():
        phase = BY_NAME[name]
        assert phase.judged
        sentence = phase.judged.lead.format(quantity(own.amount, phase.unit))
        if own.python_share is not None:
            what = "tracing" if phase is COMPILE else "Python around the compiled program"
            sentence += f", of which {what} is {own.python_share:.0%}"
        say(f"\n{sentence}.", "bold")
        _print_portions("operation", own.operations, phase.unit)
        if not (phase is STEADY and own.operations and (own.python_share or 0) < 0.2):
            title = "raised by" if phase is PEAK_MEMORY else "function, with what it calls"
            _print_portions(title, own.lines, phase.unit)
    facts = breakdown.program
    if buffers := facts.get("buffers"):
        sizes = {name: quantity(size, "bytes") for name, size in buffers.items()}
        sentence = (
            f"The compiled program takes {sizes['arguments']} of arguments, needs "
            f"{sizes['temporary']} of temporary memory, and returns {sizes['outputs']}"
        )
        if buffers["aliased"]:
            sentence += f", of which {sizes['aliased']} reuses donated arguments"
        say(f"\n{sentence}.", "bold")
    if counts := [f"{words}: {facts[name]:,}" for name, words in COUNTS.items() if name in facts]:
        say(f"  {'; '.join(counts)}")
