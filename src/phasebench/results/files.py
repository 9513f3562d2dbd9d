"""Reads and atomically writes JSON, and the rows of asv's result files (its format 2)."""

import json
import math
import os
from dataclasses import dataclass, field
from hashlib import md5
from itertools import product
from pathlib import Path
from typing import Any

DETAILS_FORMAT = 2
HEADER = {"commit_hash": str, "date": int, "env_name": str, "params": dict, "python": str}
LATEST_DATE = 2**45  # in milliseconds
Params = tuple[str, ...]
# One cell's share of a row: "result", and whichever of "samples" and the "stats_" columns it has.
Columns = dict[str, Any]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_bytes(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # asv reads every *.json, so the unfinished file has another ending.
    unfinished = path.with_name(f"{path.name}.unfinished")
    try:
        with unfinished.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def canonical(content: Any) -> str:
    """Equal content gives equal text, so that merging in any order gives the same files."""
    return json.dumps(content, sort_keys=True, separators=(",", ":"))


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, canonical(content).encode())


def file_name(header: dict[str, Any]) -> str:
    """As asv names a result file."""
    name = header["env_name"]
    name = name if len(name) < 128 else f"env-{md5(name.encode()).hexdigest()}"
    return f"{header['commit_hash'][:8]}-{name}.json"


def is_number(value: float | None) -> bool:
    """asv stores a failure as null and a skip as NaN."""
    return value is not None and not math.isnan(value)


def _is_per_cell(column: str) -> bool:
    return column in ("result", "samples") or column.startswith("stats_")


@dataclass
class Row:
    """One benchmark method at one commit."""

    shared: dict[str, Any]  # params, version, started_at, duration, profile
    cells: dict[Params, Columns] = field(default_factory=dict)  # without the skipped ones

    @classmethod
    def parse(cls, columns: list[str], values: list[Any]) -> "Row":
        named = {n: value for n, value in zip(columns, values, strict=False) if value is not None}
        row = cls({name: value for name, value in named.items() if not _is_per_cell(name)})
        per_cell = [(name, column) for name, column in named.items() if _is_per_cell(name)]
        results = named.get("result")
        for index, params in enumerate(product(*named["params"])):
            if results is None or results[index] is None:
                row.cells[params] = {"result": None}
            elif is_number(results[index]):
                row.cells[params] = {n: c[index] for n, c in per_cell if c[index] is not None}
        figures = [v for cell in row.cells.values() for n, v in cell.items() if n != "samples"]
        if not all(isinstance(figure, int | float | None) for figure in figures):
            raise ValueError("a result is not a number")
        if not all(isinstance(value, str) for axis in named["params"] for value in axis):
            raise ValueError("a parameter is not text")
        return row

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


class OtherFormat(Exception):
    """A sound file, from a release of asv or phasebench that this one cannot read."""


class LaterFormat(OtherFormat):
    def __init__(self) -> None:
        super().__init__("a later phasebench wrote it. Upgrade phasebench")


@dataclass
class ResultFile:
    header: dict[str, Any]
    rows: dict[str, Row]

    @classmethod
    def read(cls, path: Path) -> "ResultFile":
        header = read_json(path)
        if header["version"] != 2 and "commit_hash" in header:
            raise OtherFormat("it is not in asv's format 2. Run `asv update`")
        for name, kind in HEADER.items():
            if not isinstance(header.get(name), kind):
                raise ValueError(f"its header has no usable {name}")
        if not 0 <= header["date"] < LATEST_DATE:
            raise ValueError("its date is out of range")
        columns, stored = header["result_columns"], header.pop("results")
        return cls(header, {name: Row.parse(columns, values) for name, values in stored.items()})

    def write(self, path: Path) -> None:
        columns = self.header["result_columns"]
        rows = {name: row.values(columns) for name, row in self.rows.items()}
        write_json(path, self.header | {"results": rows})
