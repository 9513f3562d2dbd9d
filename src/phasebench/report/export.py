"""Every stored result as a row of CSV or JSON."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TextIO

from ..project.history import History
from ..results.result import Result

Record = dict[str, Any]
COLUMNS = (
    *("commit", "date", "machine", "workload", "phase", "backend", "params"),
    *("value", "unit", "low", "high", "status", "reason"),
    *("history", "subject", "environment", "benchmark", "version", "samples", "superseded"),
    *("method_version", "notes"),
)
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def row(result: Result, **about: Any) -> Record:
    """`about` holds the columns that a result does not know by itself."""
    subject, (low, high) = result.subject, result.interval
    own = {
        "workload": subject.workload,
        "phase": subject.phase,
        "backend": subject.backend,
        "params": dict(subject.axes),
        "value": result.figure,
        "unit": subject.unit,
        "low": low,
        "high": high,
        "status": str(result.status),
        "reason": result.reason,
        "benchmark": subject.method,
        "version": result.version,
        "samples": result.sample_count or None,
        "method_version": result.method_version,
        "notes": "; ".join(result.notes),
    } | about
    return {name: own[name] for name in COLUMNS if name in own}


def rows(history: History) -> Iterator[Record]:
    """Oldest first. Commits that are off the timeline come last."""
    subjects = {commit.hash: commit.subject for commit in history.commits}
    order = {commit.hash[:8]: position for position, commit in enumerate(history.commits)}
    files = sorted(history.store.files(), key=lambda path: order.get(path.name[:8], len(order)))
    for path in files:
        if (stored := history.store.read(path)) is None:
            continue
        about = {
            "commit": stored.commit,
            "date": datetime.fromtimestamp(stored.header["date"] / 1000, UTC).isoformat(),
            "machine": path.parent.name,
            "history": history.project.name,
            "subject": subjects.get(stored.commit, ""),
            "environment": stored.header["env_name"],
        }
        yield from (row(each, **about, superseded=False) for each in stored.current.values())
        yield from (row(each, **about, superseded=True) for each in stored.superseded)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | bool):
        return json.dumps(value, ensure_ascii=False)
    risky = isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value


def _write_csv(found: Iterable[Record], stream: TextIO) -> None:
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    writer.writerows(map(_csv_cell, each.values()) for each in found)


def _write_json(found: Iterable[Record], stream: TextIO) -> None:
    stream.write("[")
    for index, each in enumerate(found):
        stream.write(("," if index else "") + "\n" + json.dumps(each))
    stream.write("\n]\n")


WRITERS = {"csv": _write_csv, "json": _write_json}
