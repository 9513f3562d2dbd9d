"""Reads and atomically writes JSON, and the rows of asv's result files (its format 2)."""

import json
import math
import os
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from ..errors import UserError

Params = tuple[str, ...]
# One cell's share of a row: "result", "samples" and the "stats_" columns.
Columns = dict[str, Any]


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Move it away and run again.") from None


def write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # asv reads every *.json, so the unfinished file has another ending.
    unfinished = path.with_name(f"{path.name}.unfinished")
    try:
        with unfinished.open("w") as stream:
            json.dump(content, stream, separators=(",", ":"))
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def is_number(value: float | None) -> bool:
    """asv stores a failure as null and a skip as NaN."""
    return value is not None and not math.isnan(value)


def _is_per_cell(column: str) -> bool:
    return column in ("result", "samples") or column.startswith("stats_")


@dataclass
class Row:
    """One benchmark method at one commit."""

    shared: dict[str, Any]  # params, version, started_at, duration, profile
    cells: dict[Params, Columns] = field(default_factory=dict)

    @classmethod
    def parse(cls, columns: list[str], values: list[Any]) -> "Row":
        named = dict(zip(columns, values, strict=False))
        row = cls({name: value for name, value in named.items() if not _is_per_cell(name)})
        for index, params in enumerate(product(*named["params"])):
            row.cells[params] = {
                name: value[index] if value else None
                for name, value in named.items()
                if _is_per_cell(name)
            }
        return row

    def widen(self, other: "Row") -> None:
        """Take over another row's description, keeping parameter values that it has dropped."""
        axes = zip(other.shared["params"], self.shared["params"], strict=True)
        self.shared |= other.shared | {"params": [list(dict.fromkeys(a + b)) for a, b in axes]}

    def values(self, columns: list[str]) -> list[Any]:
        skipped = {"result": math.nan}
        cells = [self.cells.get(params, skipped) for params in product(*self.shared["params"])]
        values = []
        for name in columns:
            if _is_per_cell(name):
                column = [cell.get(name) for cell in cells]
                values.append(column if any(value is not None for value in column) else None)
            else:
                values.append(self.shared.get(name))
        while values[-1] is None:
            values.pop()
        return values


@dataclass
class ResultFile:
    header: dict[str, Any]
    rows: dict[str, Row]

    @classmethod
    def read(cls, path: Path) -> "ResultFile":
        header = read_json(path)
        columns, stored = header["result_columns"], header.pop("results")
        return cls(header, {name: Row.parse(columns, values) for name, values in stored.items()})

    def write(self, path: Path) -> None:
        columns = self.header["result_columns"]
        rows = {name: row.values(columns) for name, row in self.rows.items()}
        write_json(path, self.header | {"results": rows})
