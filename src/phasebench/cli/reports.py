"""The files that a command writes for people and for programs."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..model.cell import Cell
from ..project.layout import Project
from ..report.why import folder_name


def require_writable(*names: str | None) -> None:
    """Call it before measuring, so that a wrong path costs no minutes."""
    for name in filter(None, names):
        if Path(name).is_dir() or not Path(name).parent.is_dir():
            raise UserError(
                f"Cannot write a report to {name}. Name a file in a folder that exists."
            )


def write_json(name: str | None, content: Any) -> None:
    if name:
        Path(name).write_text(json.dumps(content, indent=1) + "\n")


class EvidenceFolder:
    """It holds the latest command's programs and profiles. The workflows upload it."""

    def __init__(self, project: Project) -> None:
        self._root = project.shared_state / "reports" / "why"
        shutil.rmtree(self._root, ignore_errors=True)

    def keep(self, cell: Cell, files: Mapping[str, bytes]) -> str:
        folder = self._root / folder_name(cell.label)
        if folder.exists():
            folder = folder.with_name(f"{folder.name}-{cell.key}")
        folder.mkdir(parents=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return os.path.relpath(folder)
