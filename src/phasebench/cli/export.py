"""`phasebench export`: one row per stored result, on standard output."""

import sys
from pathlib import Path
from typing import Literal

from ..project.layout import Project
from ..report.export import WRITERS
from ..report.reporter import TerminalReporter
from ..session.options import Config
from ..session.stored import project_rows


def main(*, format: Literal["csv", "json"] = "csv", config: Config = None) -> int:
    project = Project.find(Path.cwd(), config=config)
    rows = project_rows(project, TerminalReporter())
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        WRITERS[format](rows, stream)
    return 0
