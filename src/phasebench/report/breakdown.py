"""What `explain` prints."""

from collections.abc import Sequence

from rich.table import Table

from ..analysis.gpu_needs import needs_in_words
from ..analysis.why.breakdown import Breakdown, PhaseBreakdown, Portion
from ..model.phases import BY_NAME, COMPILE, GPU_MEMORY, PEAK_MEMORY, STEADY, Phase
from ..model.units import quantity
from .terminal import out, plain, say
from .why import COUNTS


def _print_portions(title: str, portions: Sequence[Portion], unit: str) -> None:
    if not portions:
        return
    columns = {
        title: [each.name for each in portions],
        "line": [f"{each.line}  {each.text}".strip() for each in portions],
    }
    columns = {heading: texts for heading, texts in columns.items() if any(texts)}
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim")
    for heading in ("", "", *columns):
        table.add_column(heading, justify="left" if heading else "right", overflow="fold")
    for each, *texts in zip(portions, *columns.values(), strict=True):
        table.add_row(quantity(each.amount, unit), f"{each.share:.0%}", *map(plain, texts))
    out.print(table)


def _print_phase(phase: Phase, own: PhaseBreakdown) -> None:
    assert phase.judged
    sentence = phase.judged.lead.format(quantity(own.amount, phase.unit))
    if own.python_share is not None:
        what = "tracing" if phase is COMPILE else "Python around the compiled program"
        sentence += f", of which {what} is {own.python_share:.0%}"
    say(f"\n{sentence}.", "bold")
    _print_portions("pass", own.passes, phase.unit)
    _print_portions("named scope", own.scopes, phase.unit)
    _print_portions("", own.operation_lines, phase.unit)
    _print_portions("buffer" if phase is GPU_MEMORY else "operation", own.operations, phase.unit)
    if not (phase is STEADY and own.operations and (own.python_share or 0) < 0.2):
        title = "raised by" if phase is PEAK_MEMORY else "function, with what it calls"
        _print_portions(title, own.lines, phase.unit)


def print_breakdown(breakdown: Breakdown) -> None:
    for name, own in breakdown.phases.items():
        _print_phase(BY_NAME[name], own)
    facts = breakdown.program
    if "gpu" in facts:
        say("\n" + "\n".join(needs_in_words(facts)), "bold")
    elif buffers := facts.get("buffers"):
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
