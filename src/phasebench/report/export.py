"""Every stored result as a row of CSV or JSON."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TextIO

from ..project.history import History

Record = dict[str, Any]
COLUMNS = (
    *("commit", "date", "machine", "workload", "phase", "backend", "params"),
    *("value", "unit", "low", "high", "status", "reason"),
    *("history", "subject", "environment", "benchmark", "version", "samples", "superseded"),
    *("method_version", "notes"),
)
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def rows(history: History) -> Iterator[Record]:
    """Oldest first. Commits that are off the timeline come last."""
    subjects = {commit.hash: commit.subject for commit in history.commits}
    order = {commit.hash[:8]: position for position, commit in enumerate(history.commits)}
    files = sorted(history.store.files(), key=lambda path: order.get(path.name[:8], len(order)))
    for path in files:
        if (stored := history.store.read(path)) is None:
            continue
        date = datetime.fromtimestamp(stored.header["date"] / 1000, UTC).isoformat()
        for superseded, results in enumerate((stored.current.values(), stored.superseded)):
            for each in results:
                subject = each.subject
                values = (
                    *(stored.commit, date, path.parent.name, subject.workload, subject.phase),
                    *(subject.backend, dict(subject.axes), each.figure, subject.unit),
                    *(*each.interval, str(each.status), each.reason, history.project.name),
                    *(subjects.get(stored.commit, ""), stored.header["env_name"], subject.method),
                    *(each.version, each.sample_count or None, bool(superseded)),
                    *(each.method_version, "; ".join(each.notes)),
                )
                yield dict(zip(COLUMNS, values, strict=True))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | bool):
        return json.dumps(value, ensure_ascii=False)
    risky = isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value


def _write_csv(found: Iterable[Record], stream: TextIO) -> None:
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    writer.writerows(map(_csv_cell, row.values()) for row in found)


def _write_json(found: Iterable[Record], stream: TextIO) -> None:
    stream.write("[")
    for index, row in enumerate(found):
        stream.write(("," if index else "") + "\n" + json.dumps(row))
    stream.write("\n]\n")


WRITERS = {"csv": _write_csv, "json": _write_json}
