"""Argument parsing, and the turning of errors into messages and exit codes."""

import argparse
import signal
from collections.abc import Sequence
from importlib import import_module, metadata

from ..backends import BACKENDS
from ..errors import UserError
from ..measure.settings import PROFILES
from ..report.terminal import err, say

COULD_NOT_ANSWER = 2


def _add_machine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", metavar="N", help="cores to use (default all; in compare, 1)")
    parser.add_argument("--python", metavar="EXE", help="the interpreter to measure under")


def _add_cell_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-b",
        "--bench",
        action="append",
        default=[],
        metavar="REGEX",
        help="only names that match, as in asv; may be repeated",
    )
    parser.add_argument(
        "--backend",
        action="append",
        default=[],
        metavar="NAME",
        help=f"only this backend; may be repeated ({', '.join(BACKENDS)})",
    )
    parser.add_argument("--profile", metavar="NAME", help=f"{', '.join(PROFILES)} (default quick)")
    parser.add_argument("--deadline", metavar="SECONDS", help="wall time allowed to each cell")
    _add_machine_options(parser)


def _add_compare_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE")
    parser.add_argument("head", metavar="HEAD")
    _add_cell_options(parser)
    parser.add_argument(
        "--all", action="store_true", help="also cells that the change cannot affect"
    )
    parser.add_argument(
        "--budget", metavar="SECONDS", help="time for sampling after each cell's first pair"
    )
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="PHASE=PERCENT",
        help="the smallest change worth reporting (default steady=2, setup=10, compile=20)",
    )
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="REGEX",
        help="list a matching slowdown or lost cell without failing; may be repeated",
    )
    parser.add_argument("--markdown", metavar="FILE", help="also write the report for GitHub")
    parser.add_argument("--json", metavar="FILE", help="also write the report for programs")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="phasebench",
        description="Time setup, compilation and steady state separately: NumPy, JAX and nabla.",
        epilog="Exit codes: 0 fine, 1 a regression, 2 anything that kept it from answering.",
    )
    parser.add_argument("--version", action="version", version=metadata.version("phasebench"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, job: str) -> argparse.ArgumentParser:
        # An abbreviation that works today could be ambiguous in a later release.
        return commands.add_parser(name, help=job, description=job, allow_abbrev=False)

    run = command("run", "measure commits, print the tables and build the site")
    run.add_argument(
        "range", nargs="?", default="HEAD", metavar="RANGE", help="a commit or A..B (default HEAD)"
    )
    _add_cell_options(run)
    _add_cell_options(command("check", "validate cells against their references, without timing"))
    _add_compare_options(command("compare", "say whether HEAD is slower than BASE"))
    _add_machine_options(command("doctor", "examine interpreters, frameworks, devices and noise"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(import_module(f"..commands.{arguments.command}", __name__).main(arguments))
    except UserError as error:
        say(f"phasebench: {error}", "red", err)
    except OSError as error:
        say(f"phasebench: {error}. Check the folder's permissions and free space.", "red", err)
    except KeyboardInterrupt:
        say("phasebench: interrupted.", "red", err)
    return COULD_NOT_ANSWER
