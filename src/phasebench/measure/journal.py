"""What asv cannot hold, written by its processes as they go: a line of JSON per cell and phase."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import Status

FORMAT = 1


def now() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Entry:
    name: str  # asv's name for the cell's phase, with its parameters
    status: Status
    reason: str = ""
    version: str = ""
    number: int = 1  # calls per sample
    extra: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    clocked: float = 0
    # These three are the whole cell's, up to this entry.
    spent: float = 0
    first_compiles: float = 0
    largest_process: int = 0
    measured_at: int = 0  # milliseconds since 1970, as asv counts

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Entry":
        return cls(**{**fields, "status": Status(fields["status"])})


def append(path: Path, entry: Entry) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.write(json.dumps({"format": FORMAT, "entry": asdict(entry)}) + "\n")


class Reader:
    """Follows a journal that is still growing."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_entries(self) -> list[Entry]:
        if not self._path.exists():
            return []
        with self._path.open("rb") as stream:
            stream.seek(self._offset, os.SEEK_SET)
            lines = [line for line in stream if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        return [Entry.from_json(json.loads(line)["entry"]) for line in lines]
