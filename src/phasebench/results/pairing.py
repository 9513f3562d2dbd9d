"""A stored paired measurement of two commits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import OtherFormat, read_json

PAIRING_FORMAT = 1
PAIRING_SUFFIX = ".pairing"


@dataclass(frozen=True)
class Pairing:
    base: str
    head: str
    measured_at: int
    # By asv's name: `version`, `change`, `ratio`, `low`, `high`, `pairs` and `reason`.
    cells: dict[str, dict[str, Any]]
    # By package: its version on the base and on the head.
    pins: dict[str, list[str | None]]

    def to_json(self) -> dict[str, Any]:
        return {"format": PAIRING_FORMAT, **vars(self)}

    @classmethod
    def read(cls, path: Path) -> "Pairing":
        content = read_json(path)
        if content.pop("format") > PAIRING_FORMAT:
            raise OtherFormat("a later phasebench wrote it. Upgrade phasebench")
        return cls(**content)
