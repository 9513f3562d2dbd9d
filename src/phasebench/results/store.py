"""Merges what asv measured in a scratch folder into the history."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import Status, UserError
from .files import ResultFile, Row, is_number, read_json, write_json
from .outcome import Outcome
from .series import Series

DETAILS_FORMAT = 1
# Not .json, which asv would try to read as results.
DETAILS_SUFFIX = ".details"


def _read_details(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    details = read_json(path)
    if details["format"] > DETAILS_FORMAT:
        raise UserError(f"{path} was written by a later phasebench. Upgrade to add to it.")
    return dict(details["entries"])


class Store:
    def __init__(self, root: Path, series: Series) -> None:
        self._root, self._series = root, series
        self._folder = root / series.name

    def result_file(self, commit: str) -> Path | None:
        return next(self._folder.glob(f"{commit[:8]}-*.json"), None)

    def latest_costs(self) -> dict[str, float]:
        """The seconds that each cell took when it was last measured, by asv's name for a phase."""
        files = list(self._folder.glob(f"*{DETAILS_SUFFIX}"))
        latest = _read_details(max(files, key=lambda path: path.stat().st_mtime)) if files else {}
        return {name: entry["spent"] for name, entry in latest.items()}

    def merge(self, source: "Store", commit: str, outcomes: Iterable[Outcome]) -> None:
        """Replace these cells and no others. A skip never replaces a number."""
        origin = source.result_file(commit)
        assert origin is not None
        fresh, path = ResultFile.read(origin), self._folder / origin.name
        kept = ResultFile.read(path) if path.exists() else ResultFile(fresh.header, {})
        details = _read_details(path.with_suffix(DETAILS_SUFFIX))
        for outcome in outcomes:
            method, params = outcome.cell.method(outcome.phase), outcome.cell.asv_params
            row, fresh_row = kept.rows.get(method), fresh.rows.get(method)
            same_task = row is not None and row.shared["version"] == outcome.cell.version
            has_number = row is not None and is_number(row.cells.get(params, {}).get("result"))
            if outcome.status is Status.SKIPPED and row and (has_number or not same_task):
                continue
            details[outcome.entry.name] = asdict(outcome.entry)
            if fresh_row:
                if row is None or not same_task:
                    row = kept.rows[method] = Row(dict(fresh_row.shared))
                row.widen(fresh_row)
                row.cells[params] = outcome.columns
        for name in (Path("benchmarks.json"), Path(self._series.name, "machine.json")):
            write_json(self._root / name, read_json(source._root / name))
        write_json(
            path.with_suffix(DETAILS_SUFFIX),
            {
                "format": DETAILS_FORMAT,
                "commit": commit,
                "series": asdict(self._series),
                "entries": details,
            },
        )
        kept.write(path)
