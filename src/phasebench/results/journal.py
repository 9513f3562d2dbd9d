"""What asv cannot hold, as plain asv's processes leave it: a line of JSON per cell and phase."""

import json
from pathlib import Path
from typing import Any

from .files import DETAILS_FORMAT
from .result import Result


def path_of(results: Path, commit: str) -> Path:
    return results / "journal" / f"{commit}.jsonl"


def append(path: Path, result: Result) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.write(json.dumps({"format": DETAILS_FORMAT, "entry": result.entry}) + "\n")


def read(path: Path) -> list[dict[str, Any]]:
    with path.open("rb") as stream:
        # A kill can leave the last line unfinished.
        return [json.loads(line)["entry"] for line in stream if line.endswith(b"\n")]
