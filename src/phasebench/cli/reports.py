"""The files that a command writes for people and for programs."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ..analysis.verdict import Comparison
from ..errors import UserError
from ..report.comparison import print_comparison
from ..report.markdown import markdown

Json = Annotated[str | None, Parameter(help="Also write the report for programs to this file.")]
Markdown = Annotated[str | None, Parameter(help="Also write the report for GitHub to this file.")]


def clear_reports(*names: str | None) -> None:
    """Call it first. A wrong path then costs no minutes, and no earlier verdict outlives a kill."""
    for name in filter(None, names):
        path = Path(name)
        if path.is_dir() or not path.parent.is_dir():
            raise UserError(
                f"Cannot write a report to {name}. Name a file in a folder that exists."
            )
        if path.is_file():
            if path.is_symlink():
                path.write_text("")
            else:
                path.unlink()


def write_json(name: str | None, content: Any) -> None:
    if name:
        Path(name).write_text(json.dumps(content, indent=1) + "\n")


def give_verdict(comparison: Comparison, markdown_name: str | None, json_name: str | None) -> int:
    """Print it, write the reports that were asked for, and return its exit code."""
    print_comparison(comparison)
    if markdown_name:
        Path(markdown_name).write_text(markdown(comparison), encoding="utf-8")
    write_json(json_name, comparison.to_json())
    return comparison.exit_code
