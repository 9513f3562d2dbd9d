"""`phasebench export`: one row per stored result, on standard output."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..project.history import History
from ..project.layout import Project
from ..report.export import WRITERS, rows
from ..report.terminal import warn
from ..results.store import Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(WRITERS), default="csv")


def main(arguments: Namespace) -> int:
    project = Project.find(Path.cwd())
    projects = [project, *project.framework_histories()]
    # It only reads, so it may run beside a command that is measuring.
    histories = (History(each, Store(each.results, warn, read_only=True)) for each in projects)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        WRITERS[arguments.format]((row for each in histories for row in rows(each)), stream)
    return 0
