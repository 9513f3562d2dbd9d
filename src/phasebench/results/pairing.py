"""A stored paired measurement of two commits."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .files import LaterFormat, read_json
from .migration import migrated_judgement

PAIRING_FORMAT = 1
PAIRING_SUFFIX = ".pairing"
FIELDS = ("base", "head", "measured_at", "cells", "pins")


@dataclass(frozen=True)
class Pairing:
    base: str
    head: str
    measured_at: int
    # By asv's name: the `version` of its workload, and what `CellVerdict.judgement` gives.
    cells: dict[str, dict[str, Any]]
    # By package: its version on the base and on the head.
    pins: dict[str, list[str | None]]
    unknown: dict[str, Any] = field(default_factory=dict)  # fields from a later release

    def to_json(self) -> dict[str, Any]:
        known = {name: getattr(self, name) for name in FIELDS}
        return {"format": PAIRING_FORMAT, **self.unknown, **known}

    @classmethod
    def read(cls, path: Path) -> "Pairing":
        content = read_json(path)
        if content.pop("format") > PAIRING_FORMAT:
            raise LaterFormat
        known = {name: content.pop(name) for name in FIELDS}
        judgements = known["cells"].items()
        known["cells"] = {name: migrated_judgement(name, each) for name, each in judgements}
        return cls(**known, unknown=content)
