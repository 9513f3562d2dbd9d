"""`phasebench compare`: the paired verdict on two commits."""

from argparse import ArgumentParser, Namespace

from ..report.reporter import TerminalReporter
from ..session.compare import Unanswered, compare
from ..session.options import CompareOptions
from .options import (
    add_budget,
    add_cell_options,
    add_repeatable,
    add_reports,
    add_shard,
    add_thresholds,
    add_upstream_options,
    read_options,
)
from .reports import clear_reports, give_verdict


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", nargs="?", metavar="BASE")
    parser.add_argument("head", nargs="?", metavar="HEAD")
    parser.add_argument("--here", action="store_true", help="the working tree in place of HEAD")
    for side in ("base", "head"):
        add_repeatable(parser, f"--{side}-env", metavar="K=V", help=f"a variable for the {side}")
        package = f"a package for the {side}, such as jax==0.11.1"
        add_repeatable(parser, f"--{side}-with", metavar="REQ", help=package)
    add_upstream_options(parser)
    add_cell_options(parser)
    parser.add_argument(
        "--all", action="store_true", help="also time what is known not to have changed"
    )
    parser.add_argument(
        "--tips", action="store_true", help="BASE itself, and not where HEAD forked from it"
    )
    add_budget(parser)
    add_thresholds(parser)
    accepted = "list a matching slowdown, changed result or lost cell without failing"
    add_repeatable(parser, "--accept", metavar="REGEX", help=accepted)
    add_shard(parser)
    add_reports(parser)


def main(arguments: Namespace) -> int:
    clear_reports(arguments.markdown, arguments.json)
    reporter = TerminalReporter()
    try:
        comparison = compare(read_options(CompareOptions, arguments), reporter)
    except Unanswered as failure:
        comparison = failure.comparison
        reporter.error(comparison.error)
    return give_verdict(comparison, arguments.markdown, arguments.json)
