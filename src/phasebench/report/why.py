"""An explanation as lines of text."""

from ..analysis.verdict import Moved, Why
from ..model.units import quantity

COUNTS = {
    "traced_operations": "traced operations",
    "optimised_operations": "optimised operations",
    "fusions": "fusions",
    "copies_in_loops": "copies inside loops",
}


def details(why: Why, unit: str) -> list[str]:
    """What follows the summary."""

    def amount(value: float) -> str:
        return quantity(value, unit) if value else "0"

    def named(part: Moved) -> str:
        return f"{part.name} ({part.line})" if part.line else part.name

    lines = [f"{named(part)}: {amount(part.before)} → {amount(part.after)}" for part in why.parts]
    counts = [
        f"{words} {why.base[name]:,} → {why.head[name]:,}"
        for name, words in COUNTS.items()
        if name in why.base and name in why.head and why.base[name] != why.head[name]
    ]
    lines += [", ".join(counts)] if counts else []
    return lines + ([f"edited: {', '.join(why.edited)}"] if why.edited else [])


def explanation(why: Why, unit: str) -> list[str]:
    lines = [f"Why ({why.cause}): {why.summary}", *(f"  {line}" for line in details(why, unit))]
    if why.files:
        lines.append(f"  programs and profiles: {why.files}")
    return lines
