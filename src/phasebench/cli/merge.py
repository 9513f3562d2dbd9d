"""`phasebench merge`: add results folders to one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..project.layout import Project
from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.stored import merge_folders


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--into", metavar="FOLDER", help="add them to this folder instead")


def main(arguments: Namespace) -> int:
    into = Path(arguments.into) if arguments.into else Project.find(Path.cwd()).results
    count = merge_folders(list(map(Path, arguments.folders)), into, TerminalReporter())
    say(f"Merged {count} result file(s) into {into}.")
    return 0
