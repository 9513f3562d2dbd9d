"""`phasebench bisect`: the first commit, or release, that is slower or needs more memory."""

from argparse import ArgumentParser, Namespace

from ..report.bisection import bisection_json, print_bisection
from ..report.reporter import TerminalReporter
from ..session.bisect import bisect
from ..session.options import BisectOptions
from .options import add_budget, add_cell_options, add_json, add_thresholds, read_options
from .reports import clear_reports, write_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("good", metavar="GOOD", help="a commit, or a release such as jax==0.11.0")
    parser.add_argument("bad", metavar="BAD", help="a later one")
    add_cell_options(parser)
    add_budget(parser)
    add_thresholds(parser)
    add_json(parser)


def main(arguments: Namespace) -> int:
    clear_reports(arguments.json)
    found, project = bisect(read_options(BisectOptions, arguments), TerminalReporter())
    print_bisection(found, project)
    write_json(arguments.json, bisection_json(found, project))
    return found.ending.exit_code
