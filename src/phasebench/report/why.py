"""An explanation as lines of text, and its evidence as files that standard viewers open."""

import io
import re
import zipfile
from collections.abc import Mapping
from difflib import unified_diff

from ..analysis.verdict import Why
from ..model.evidence import Evidence, Listing
from ..model.units import quantity

SUFFIXES = {"traced": "mlir", "optimised": "hlo"}
COUNTS = {
    "traced_operations": "traced operations",
    "optimised_operations": "optimised operations",
    "fusions": "fusions",
    "copies_in_loops": "copies inside loops",
}
# In lines. Finding the difference between longer programs can take minutes.
LONGEST_DIFFED = 20_000
# In bytes, of one file in a history's archive.
LARGEST_STORED = 2**21


def details(why: Why, unit: str) -> list[str]:
    """What follows the summary."""

    def amount(value: float) -> str:
        return quantity(value, unit) if value else "0"

    lines = [
        f"{part.name}{f' ({part.line})' * bool(part.line)}: "
        f"{amount(part.before)} → {amount(part.after)}"
        for part in why.parts
    ]
    counts = [
        f"{words} {why.base[name]:,} → {why.head[name]:,}"
        for name, words in COUNTS.items()
        if name in why.base and name in why.head and why.base[name] != why.head[name]
    ]
    lines += [", ".join(counts)] * bool(counts)
    return lines + [f"edited: {', '.join(why.edited)}"] * bool(why.edited)


def explanation(why: Why, unit: str) -> list[str]:
    lines = [f"Why ({why.cause}): {why.summary}", *(f"  {line}" for line in details(why, unit))]
    return lines + [f"  programs and profiles: {why.files}"] * bool(why.files)


def folder_name(cell: str) -> str:
    return "-".join(re.findall(r"[\w.]+", cell, re.ASCII))[:100].strip(".")


def evidence_files(sides: Mapping[str, Evidence]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    prefixes = {side: f"{side}-" * (len(sides) > 1) for side in sides}
    for kind, suffix in SUFFIXES.items():
        listings: dict[str, Listing] = {
            f"{prefixes[side]}{kind}.{suffix}": listing
            for side in sorted(sides)
            if (listing := getattr(sides[side].programs, kind))
        }
        files |= {name: listing.text.encode() for name, listing in listings.items()}
        texts = [listing.text.splitlines(keepends=True) for listing in listings.values()]
        if len(texts) == 2 and max(map(len, texts)) <= LONGEST_DIFFED:
            old, new = listings
            files[f"{kind}.diff"] = "".join(unified_diff(texts[0], texts[1], old, new)).encode()
    for side, evidence in sides.items():
        files |= {prefixes[side] + name: file for name, file in evidence.profiles.items()}
    return files


def archive(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, file in files.items():
            if len(file) <= LARGEST_STORED:
                zipped.writestr(name, file)
    return content.getvalue()
