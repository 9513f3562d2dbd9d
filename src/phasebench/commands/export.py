"""`phasebench export`: one row per stored result, on standard output."""

import sys
from argparse import Namespace
from pathlib import Path

from ..history.archive import Archive
from ..project.layout import Project
from ..report.export import WRITERS, rows
from ..report.terminal import warn
from ..results.store import Store


def main(arguments: Namespace) -> int:
    project = Project.find(Path.cwd())
    projects = [project, *project.framework_histories()]
    # It only reads, so it may run beside a command that is measuring.
    archives = (Archive(each, Store(each.results, warn, read_only=True)) for each in projects)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        WRITERS[arguments.format]((row for each in archives for row in rows(each)), stream)
    return 0
