"""The programs and profiles behind an explanation, as files."""

import io
import os
import re
import shutil
import zipfile
from collections.abc import Mapping
from difflib import unified_diff
from pathlib import Path

from ..model.cell import Cell
from ..model.evidence import Evidence, Listing
from ..model.redaction import Redactor
from .redacting import redacted_file

SUFFIXES = {"traced": "mlir", "optimised": "hlo"}
# In lines. Finding the difference between longer programs can take minutes.
LONGEST_DIFFED = 20_000
# In bytes, of one file in a history's archive.
LARGEST_STORED = 2**21


def folder_name(cell: str) -> str:
    return "-".join(re.findall(r"[\w.]+", cell, re.ASCII))[:100].strip(".")


def evidence_files(sides: Mapping[str, Evidence], redactor: Redactor) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    prefixes = {side: f"{side}-" if len(sides) > 1 else "" for side in sides}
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
    return {name: redacted_file(name, content, redactor) for name, content in files.items()}


def archive(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        for name, file in files.items():
            if len(file) <= LARGEST_STORED:
                # A fixed date, so that equal files give an equal archive.
                zipped.writestr(zipfile.ZipInfo(name), file, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def redacted_archive(content: bytes, redactor: Redactor) -> bytes:
    """Return an archive that any release stored, as it may be published."""
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        files = {name: zipped.read(name) for name in zipped.namelist()}
    return archive({name: redacted_file(name, file, redactor) for name, file in files.items()})


class EvidenceFolder:
    """It holds the latest command's programs and profiles. The workflows upload it."""

    def __init__(self, state: Path, shown_from: Path) -> None:
        self._root = state / "reports" / "why"
        self._shown_from = shown_from
        shutil.rmtree(self._root, ignore_errors=True)

    def keep(self, cell: Cell, files: Mapping[str, bytes]) -> str:
        folder = self._root / folder_name(cell.label)
        if folder.exists():
            folder = folder.with_name(f"{folder.name}-{cell.key}")
        folder.mkdir(parents=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return os.path.relpath(folder, self._shown_from)
