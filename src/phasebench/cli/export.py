"""`phasebench export`: one row per stored result, on standard output."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..project.layout import Project
from ..report.export import WRITERS
from ..report.reporter import TerminalReporter
from ..session.stored import project_rows


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(WRITERS), default="csv")


def main(arguments: Namespace) -> int:
    rows = project_rows(Project.find(Path.cwd()), TerminalReporter())
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        WRITERS[arguments.format](rows, stream)
    return 0
