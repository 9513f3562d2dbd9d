"""What asv cannot hold, as plain asv's processes leave it: a line of JSON per cell and phase."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .files import DETAILS_FORMAT
from .result import Result
from .series import Series

Line = dict[str, Any]


def path_of(results: Path, commit: str) -> Path:
    return results / "journal" / f"{commit}.jsonl"


def line_for(result: Result, file: Path, series: Series) -> bytes:
    """`file` is the one in which asv stores the figure, from the results folder."""
    line = {"format": DETAILS_FORMAT, "entry": result.entry, "file": file.as_posix()}
    line |= {"series": asdict(series), "series_name": series.name}
    return json.dumps(line).encode()


def append(path: Path, line: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as stream:
        stream.write(line + b"\n")


def read(path: Path, file: Path) -> list[Line]:
    """Return the lines about this result file, and those that name none, oldest first."""
    own = f"{file.parent.name}/{file.name}"
    with path.open("rb") as stream:
        # A kill can leave the last line unfinished.
        lines = [json.loads(line) for line in stream if line.endswith(b"\n")]
    about = [line for line in lines if line.get("file", own) == own]
    return sorted(about, key=lambda line: line["entry"]["measured_at"])
