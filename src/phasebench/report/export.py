"""Every stored result as a row of CSV or JSON."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO

from ..results.rows import COLUMNS, Record

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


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
