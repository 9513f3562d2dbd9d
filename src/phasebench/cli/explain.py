"""`phasebench explain`: where one cell's time and memory go."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ..report.breakdown import print_breakdown
from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.explain import explain
from ..session.options import ExplainOptions
from .options import add_cell_options, add_json, read_options
from .reports import clear_reports, write_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("revision", nargs="?", metavar="REV", help="a commit (default HEAD)")
    parser.add_argument(
        "--here", action="store_true", help="the working tree, in the current environment"
    )
    add_cell_options(parser)
    add_json(parser)


def main(arguments: Namespace) -> int:
    clear_reports(arguments.json)
    found = explain(read_options(ExplainOptions, arguments), TerminalReporter())
    say(f"{found.cell.label}, on {found.threads} thread(s)", "italic")
    print_breakdown(found.breakdown)
    say(f"\nThe program and its profiles are in {found.files}")
    about = {
        "format": 1,
        "benchmark": found.cell.benchmark,
        "params": found.cell.params,
        "commit": found.commit,
        "files": found.files,
    }
    write_json(arguments.json, about | asdict(found.breakdown))
    return 0
