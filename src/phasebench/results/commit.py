"""Everything stored for one commit in one series: asv's file, and the details beside it.

The files are a function of the set of results that were ever added. So saving and merging are the
same union, which loses nothing, in any order, however often it is repeated.
"""

import ast
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import Status
from ..model.cell import with_params
from . import journal
from .files import (
    DETAILS_FORMAT,
    LaterFormat,
    Params,
    ResultFile,
    Row,
    canonical,
    read_json,
    write_json,
)
from .result import SUBJECT, Catalogue, Result, Subject, no_number, status_of

# Not .json, which asv would try to read as results.
DETAILS_SUFFIX = ".details"
DAY = 86_400_000
NO_REASON = "asv recorded a failure, without a reason"


@cache
def _parse_name(name: str) -> tuple[str, Params]:
    method, _, listed = name.partition("(")
    return method, tuple(map(repr, ast.literal_eval(f"[{listed[:-1]}]")))


def _is_ours(entry: dict[str, Any] | None) -> bool:
    """Whether it is a workload's. A plain benchmark's entry is bare, or names its subject."""
    return bool(entry and SUBJECT not in entry and (entry.get("spent") or entry.get("environment")))


@dataclass
class Details:
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)  # by asv's name
    superseded: list[Result] = field(default_factory=list)
    # `series`, which results from plain asv lack, and whatever a later release added.
    about: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, catalogue: Catalogue) -> "Details":
        content = read_json(path)
        if content.pop("format") > DETAILS_FORMAT:
            raise LaterFormat
        entries, older = content.pop("entries"), []
        for columns in content.pop("superseded", ()):
            method, params, entry = (columns.pop(key) for key in ("method", "params", "entry"))
            subject = Subject.stored(method, params, catalogue, _is_ours(entry))
            older.append(Result.from_entry(subject, columns, entry))
        return cls(entries, older, content)

    @classmethod
    def from_journal(cls, lines: list[journal.Line], file: ResultFile) -> "Details":
        """For plain asv. A line that names no file is matched with this one by its time."""

        def distance(entry: dict[str, Any]) -> float:
            row = file.rows.get(entry["name"].partition("(")[0])
            return abs(entry["measured_at"] - row.shared.get("started_at", 0)) if row else math.inf

        unnamed = [line["entry"] for line in lines if "file" not in line]
        near = [entry for entry in unnamed if distance(entry) < DAY]
        details = cls({entry["name"]: entry for entry in sorted(near, key=distance, reverse=True)})
        for line in (line for line in lines if "file" in line):
            entry = line["entry"]
            method, params = _parse_name(entry["name"])
            is_kept = method in file.rows and params in file.rows[method].cells
            # After a skip or a disturbance, what asv holds is from an earlier measurement.
            if not is_kept or entry["status"] not in (Status.SKIPPED, Status.DISTURBED):
                details.entries[entry["name"]] = entry
            details.about["series"] = line["series"]
        return details


def _join(file: ResultFile, entries: dict[str, Any], catalogue: Catalogue) -> Iterator[Result]:
    """Where the two files disagree, as after a kill between their writes, asv's counts."""
    for name, entry in entries.items():
        if entry["status"] != Status.OK and not (status := status_of(entry)).broken:
            method, params = entry.get(SUBJECT) or _parse_name(name)
            subject = Subject.stored(method, params, catalogue, is_ours=SUBJECT not in entry)
            yield Result.from_entry(subject, no_number(status), entry)
    for method, row in file.rows.items():
        for params, columns in row.cells.items():
            entry, works = entries.get(with_params(method, params)), columns["result"] is not None
            subject = Subject.stored(method, params, catalogue, _is_ours(entry))
            # In format 2, plain asv was also given a disturbed figure.
            endings = (Status.OK, Status.DISTURBED)
            if not (entry and (entry["status"] in endings if works else status_of(entry).broken)):
                entry = {
                    "status": Status.OK if works else Status.FAILED,
                    "reason": "" if works else NO_REASON,
                    "version": row.shared.get("version", ""),
                    "measured_at": row.shared.get("started_at", 0),
                }
            yield Result.from_entry(subject, columns, entry)


def _greater(first: Any, second: Any) -> Any:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return max(first, second)
    present = [value for value in (first, second) if value is not None]
    return max(present, key=canonical, default=None)


def _union(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    return {name: _greater(ours.get(name), theirs.get(name)) for name in ours | theirs}


def _content(result: Result) -> tuple[str, str, str]:
    return result.subject.name, result.version, canonical(result.columns)


@dataclass
class CommitResults:
    header: dict[str, Any]
    about: dict[str, Any] = field(default_factory=dict)  # as in `Details`
    shared: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each method's row
    current: dict[str, Result] = field(default_factory=dict)  # by asv's name
    superseded: list[Result] = field(default_factory=list)

    @classmethod
    def of(
        cls, file: ResultFile, details: Details, catalogue: Catalogue, skips: bool = True
    ) -> "CommitResults":
        entries = details.entries
        if not skips:
            entries = {name: e for name, e in entries.items() if e["status"] != Status.SKIPPED}
        shared = {method: row.shared for method, row in file.rows.items()}
        current = {r.subject.name: r for r in _join(file, entries, catalogue)}
        return cls(file.header, details.about, shared, current, details.superseded)

    @property
    def commit(self) -> str:
        return str(self.header["commit_hash"])

    @property
    def machine(self) -> str:
        """As asv's viewer names it."""
        return str(self.header["params"].get("machine"))

    def absorb(self, other: "CommitResults") -> None:
        columns = [set(each.header["result_columns"]) for each in (self, other)]
        self.header = _union(self.header, other.header)
        if columns[0] != columns[1]:
            self.header["result_columns"] = sorted(columns[0] | columns[1])
        self.about = _union(self.about, other.about)
        for method, theirs in other.shared.items():
            self.shared[method] = _union(self.shared.get(method, {}), theirs)
        by_method = defaultdict(list)
        for each in (self, other):
            for result in (*each.current.values(), *each.superseded):
                by_method[result.subject.method].append(result)
        self.current, self.superseded = {}, []
        for method in sorted(by_method):
            self._settle(by_method[method])

    def _settle(self, results: list[Result]) -> None:
        if bare := [r for r in results if not r.has_details and r.status is not Status.SKIPPED]:
            # A copy of asv's file without its details tells of the same measurements.
            known = {_content(result) for result in results if result.has_details}
            echoes = {id(result) for result in bare if _content(result) in known}
            results = [result for result in results if id(result) not in echoes]
        copies = Counter((result.subject.name, result.measured_at) for result in results)

        def order(result: Result) -> tuple[Any, ...]:
            # Only two records of one measurement need their content to settle it, which is slow.
            tied = copies[result.subject.name, result.measured_at] > 1
            content = canonical([result.entry, result.columns]) if tied else ""
            return result.precedence, result.subject.name, content

        ranked = sorted(results, key=order, reverse=True)
        task = max(ranked, key=lambda r: (r.status is not Status.SKIPPED, r.measured_at)).task
        seen = set()
        for result in ranked:
            name = result.subject.name
            measurement = name, result.task, result.measured_at
            if measurement in seen:
                continue
            seen.add(measurement)
            if result.task == task and name not in self.current:
                self.current[name] = result
            elif result.status is not Status.SKIPPED:
                self.superseded.append(result)

    def _rows(self) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for result in self.current.values():
            if (method := result.subject.method) not in rows:
                rows[method] = Row(
                    self.shared.get(method, {}) | {"version": result.version or None}
                )
            rows[method].cells[result.subject.asv_params] = result.columns
        for row in rows.values():
            # asv matches cells by value, so the order is free to be a canonical one.
            axes = zip(*row.cells, strict=True)
            row.shared["params"] = [sorted({*axis}, key=lambda v: (len(v), v)) for axis in axes]
        return rows

    def write(self, path: Path) -> None:
        """The details go first, so that a kill between the two leaves no number unexplained."""
        details = {
            "series": None,
            **self.about,
            "format": DETAILS_FORMAT,
            "commit": self.commit,
            "entries": {name: result.entry for name, result in self.current.items()},
            "superseded": [
                {"method": r.subject.method, "params": r.subject.asv_params, "entry": r.entry}
                | r.columns
                for r in self.superseded
            ],
        }
        write_json(path.with_suffix(DETAILS_SUFFIX), details)
        ResultFile(self.header, self._rows()).write(path)
