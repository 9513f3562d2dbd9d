"""Every stored result as a row of CSV or JSON."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TextIO

from ..history.archive import Archive
from ..results.measurement import measurements

Row = dict[str, Any]
COLUMNS = (
    *("commit", "date", "machine", "workload", "phase", "backend", "params"),
    *("value", "unit", "low", "high", "status", "reason"),
    *("history", "subject", "environment", "benchmark", "version", "samples", "superseded"),
)
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def rows(archive: Archive) -> Iterator[Row]:
    """Oldest first. Commits that are off the timeline come last."""
    subjects = {commit.hash: commit.subject for commit in archive.commits}
    order = {commit.hash[:8]: position for position, commit in enumerate(archive.commits)}
    files = sorted(archive.store.files(), key=lambda path: order.get(path.name[:8], len(order)))
    for path in files:
        if (sheet := archive.store.sheet(path)) is None:
            continue
        date = datetime.fromtimestamp(sheet.header["date"] / 1000, UTC).isoformat()
        for superseded, records in enumerate((sheet.current.values(), sheet.superseded)):
            for each in measurements(records, archive.catalogue):
                subject, entry = each.subject, each.entry
                values = (
                    *(sheet.commit, date, path.parent.name, subject.workload, subject.phase),
                    *(subject.backend, dict(subject.axes), each.value, subject.unit, each.low),
                    *(each.high, str(entry.status), entry.reason, archive.project.name),
                    *(subjects.get(sheet.commit, ""), sheet.header["env_name"], subject.method),
                    *(entry.version, each.samples or None, bool(superseded)),
                )
                yield dict(zip(COLUMNS, values, strict=True))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | bool):
        return json.dumps(value, ensure_ascii=False)
    risky = isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value


def _write_csv(found: Iterable[Row], stream: TextIO) -> None:
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    writer.writerows(map(_csv_cell, row.values()) for row in found)


def _write_json(found: Iterable[Row], stream: TextIO) -> None:
    stream.write("[")
    for index, row in enumerate(found):
        stream.write(("," if index else "") + "\n" + json.dumps(row))
    stream.write("\n]\n")


WRITERS = {"csv": _write_csv, "json": _write_json}
