"""An explanation as lines of text."""

from collections.abc import Mapping
from typing import Any

from ..analysis.verdict import Moved, ProgramChange, Why
from ..model.units import quantity

COUNTS = {
    "traced_operations": "traced operations",
    "optimised_operations": "optimised operations",
    "fusions": "fusions",
    "copies_in_loops": "copies inside loops",
    "gpus": "GPUs",
    "kernels": "kernels",
    "collectives_run": "collectives",
}
BUFFERS = {
    "arguments_bytes": "arguments",
    "outputs_bytes": "outputs",
    "temporary_bytes": "temporary buffers",
    "aliased_bytes": "donated",
}


def _moved_counts(base: Mapping[str, Any], head: Mapping[str, Any]) -> list[str]:
    moved = [name for name in base if name in head and base[name] != head[name]]
    counts = [f"{COUNTS[n]} {base[n]:,} → {head[n]:,}" for n in moved if n in COUNTS]
    sizes = [
        f"{BUFFERS[n]} {quantity(base[n], 'bytes')} → {quantity(head[n], 'bytes')}"
        for n in moved
        if n in BUFFERS
    ]
    return counts + sizes


def program_in_words(program: ProgramChange) -> str:
    if program.same:
        return "same program"
    if moved := _moved_counts(program.base, program.head):
        return ", ".join(moved)
    alike = "as many operations and equal buffers"
    return alike if program.same is None else f"another program or setting, with {alike}"


def details(why: Why, unit: str) -> list[str]:
    """What follows the summary."""

    def amount(value: float) -> str:
        return quantity(value, unit) if value else "0"

    def named(part: Moved) -> str:
        return f"{part.name} ({part.line})" if part.line else part.name

    lines = [f"{named(part)}: {amount(part.before)} → {amount(part.after)}" for part in why.parts]
    lines += [f"{line} is: {text}" for line, text in why.quoted.items()]
    counts = _moved_counts(why.base, why.head)
    lines += [", ".join(counts)] if counts else []
    return lines + ([f"edited: {', '.join(why.edited)}"] if why.edited else [])


def explanation(why: Why, unit: str) -> list[str]:
    lines = [f"Why ({why.cause}): {why.summary}", *(f"  {line}" for line in details(why, unit))]
    if why.files:
        lines.append(f"  programs and profiles: {why.files}")
    return lines
