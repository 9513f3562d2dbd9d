"""Brings what format 1 stored up to date as it is read. Nothing else knows about that format."""

from collections.abc import Mapping
from typing import Any

from ..errors import Blame, Status
from ..model.phases import COMPILE


def migrated_entry(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """An entry is known by its method, since a file of format 2 can hold ones from format 1."""
    if entry.get("method_version", 1) != 1:
        return entry
    migrated = {**entry, "method_version": 1}
    # Format 1 recorded no blame. It kept a number that it no longer believed as `voided`.
    if entry["status"] == Status.WRONG or "voided" in entry.get("extra", {}):
        migrated["blame"] = Blame.PROGRAM
    return migrated


def migrated_judgement(name: str, judgement: dict[str, Any]) -> dict[str, Any]:
    """Format 1 called a compile the same from one sample, which cannot show that."""
    is_compile = name.partition("(")[0].endswith(f".{COMPILE.method}")
    if is_compile and judgement["change"] == "same" and judgement.get("pairs") == 1:
        return judgement | {"change": "unsure"}
    return judgement
