"""One stored result: a phase of a cell, as one measurement left it."""

import math
from dataclasses import dataclass, replace
from typing import Any

from ..errors import Status
from ..measure.journal import Entry
from .files import Columns, Params, canonical

SKIPPED: Columns = {"result": math.nan}
BROKEN: Columns = {"result": None}


@dataclass(frozen=True, slots=True)
class Record:
    method: str
    params: Params
    entry: Entry
    columns: Columns

    @property
    def status(self) -> Status:
        return self.entry.status

    @property
    def task(self) -> tuple[str, int]:
        """An asv row holds one version, with one number of axes."""
        return self.entry.version, len(self.params)

    def voided_by(self, fault: Entry) -> "Record":
        """It keeps its time of measuring, and so takes the place of the record that it voids."""
        if self.status.broken:
            return self
        entry = replace(self.entry, status=fault.status, reason=fault.reason, spent=fault.spent)
        if self.status is Status.OK:
            entry.extra = entry.extra | {"voided": self.columns["result"]}
        return replace(self, entry=entry, columns=BROKEN)

    def precedence(self) -> tuple[bool, int, bool, str]:
        """Anything beats a skip, and then the latest wins."""
        ran = self.status is not Status.SKIPPED
        return ran, self.entry.measured_at, self.status.broken, canonical(self.to_json())

    def to_json(self) -> dict[str, Any]:
        entry = vars(self.entry)
        return {"method": self.method, "params": self.params, "entry": entry, **self.columns}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Record":
        columns = dict(fields)
        method, params, entry = (columns.pop(name) for name in ("method", "params", "entry"))
        return cls(method, tuple(params), Entry.from_json(entry), columns)
