"""Everything stored for one commit in one environment: asv's file, and the details beside it.

The files are a function of the set of records that were ever added. So saving and merging are the
same union, which loses nothing, in any order, however often it is repeated.
"""

import ast
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import Status
from ..measure.cell import with_params
from ..measure.journal import Entry, Reader
from .files import OtherFormat, Params, ResultFile, Row, canonical, read_json, write_json
from .record import SKIPPED, Record

DETAILS_FORMAT = 1
# Not .json, which asv would try to read as results.
DETAILS_SUFFIX = ".details"
DAY = 86_400_000
NO_REASON = "asv recorded a failure, without a reason"


@dataclass
class Details:
    series: dict[str, Any] | None = None  # results from plain asv have none
    entries: dict[str, Entry] = field(default_factory=dict)
    superseded: list[Record] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Details":
        content = read_json(path)
        if content["format"] > DETAILS_FORMAT:
            raise OtherFormat("a later phasebench wrote it. Upgrade phasebench")
        entries = {name: Entry.from_json(entry) for name, entry in content["entries"].items()}
        older = [Record.from_json(record) for record in content.get("superseded", ())]
        return cls(content["series"], entries, older)

    @classmethod
    def from_journal(cls, path: Path, file: ResultFile) -> "Details":
        """For plain asv. Its journal names no machine, so each entry is matched by its time."""

        def distance(entry: Entry) -> float:
            row = file.rows.get(entry.name.partition("(")[0])
            return abs(entry.measured_at - row.shared.get("started_at", 0)) if row else math.inf

        entries = sorted(Reader(path).new_entries(), key=distance, reverse=True)
        return cls(entries={entry.name: entry for entry in entries if distance(entry) < DAY})


@cache
def _parse_name(name: str) -> tuple[str, Params]:
    method, _, listed = name.partition("(")
    return method, tuple(map(repr, ast.literal_eval(f"[{listed[:-1]}]")))


def _records(file: ResultFile, entries: dict[str, Entry]) -> Iterator[Record]:
    """Where the two files disagree, as after a kill between their writes, asv's counts."""
    for name, skip in entries.items():
        if skip.status is Status.SKIPPED:
            yield Record(*_parse_name(name), skip, SKIPPED)
    for method, row in file.rows.items():
        version = row.shared.get("version", "")
        for params, columns in row.cells.items():
            name, works = with_params(method, params), columns["result"] is not None
            entry = entries.get(name)
            if not (entry and (entry.status is Status.OK if works else entry.status.broken)):
                status, reason = (Status.OK, "") if works else (Status.FAILED, NO_REASON)
                started = row.shared.get("started_at", 0)
                entry = Entry(name, status, reason, version, measured_at=started)
            yield Record(method, params, entry, columns)


def _greater(first: Any, second: Any) -> Any:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return max(first, second)
    return max((value for value in (first, second) if value is not None), key=canonical)


@dataclass
class Sheet:
    header: dict[str, Any]
    series: dict[str, Any] | None = None
    shared: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each method's row
    current: dict[str, Record] = field(default_factory=dict)  # by asv's name
    superseded: list[Record] = field(default_factory=list)

    @classmethod
    def of(cls, file: ResultFile, details: Details) -> "Sheet":
        shared = {method: row.shared for method, row in file.rows.items()}
        current = {record.entry.name: record for record in _records(file, details.entries)}
        return cls(file.header, details.series, shared, current, details.superseded)

    @property
    def commit(self) -> str:
        return str(self.header["commit_hash"])

    def absorb(self, other: "Sheet") -> None:
        self.header = _greater(self.header, other.header)
        self.series = self.series or other.series
        for method, theirs in other.shared.items():
            ours = self.shared.get(method, {})
            self.shared[method] = {n: _greater(ours.get(n), theirs.get(n)) for n in ours | theirs}
        by_method = defaultdict(list)
        for sheet in (self, other):
            for record in (*sheet.current.values(), *sheet.superseded):
                by_method[record.method].append(record)
        self.current, self.superseded = {}, []
        for method in sorted(by_method):
            self._settle(by_method[method])

    def _settle(self, records: Iterable[Record]) -> None:
        ranked = sorted(records, key=Record.precedence, reverse=True)
        seen = set()
        for record in ranked:
            name = record.entry.name
            measurement = name, record.task, record.entry.measured_at
            if measurement in seen:
                continue
            seen.add(measurement)
            if record.task == ranked[0].task and name not in self.current:
                self.current[name] = record
            elif record.status is not Status.SKIPPED:
                self.superseded.append(record)

    def _rows(self) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for record in self.current.values():
            if record.method not in rows:
                version = {"version": record.entry.version or None}
                rows[record.method] = Row(self.shared.get(record.method, {}) | version)
            rows[record.method].cells[record.params] = record.columns
        for row in rows.values():
            # asv matches cells by value, so the order is free to be a canonical one.
            axes = zip(*row.cells, strict=True)
            row.shared["params"] = [sorted({*axis}, key=lambda v: (len(v), v)) for axis in axes]
        return rows

    def write(self, path: Path) -> None:
        """The details go first, so that a kill between the two leaves no number unexplained."""
        details = {
            "format": DETAILS_FORMAT,
            "commit": self.commit,
            "series": self.series,
            "entries": {name: vars(record.entry) for name, record in self.current.items()},
            "superseded": [record.to_json() for record in self.superseded],
        }
        write_json(path.with_suffix(DETAILS_SUFFIX), details)
        ResultFile(self.header, self._rows()).write(path)
