"""Argument parsing, and the turning of errors into messages and exit codes."""

import argparse
import os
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


def _add_framework_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repo", metavar="PATH_OR_URL", help="commits of nabla or JAX, with today's workloads"
    )
    parser.add_argument(
        "--with",
        dest="extras",
        action="append",
        default=[],
        metavar="SPEC",
        help="also install this, such as jaxlib==0.11.2 or max==26.1.0; may be repeated",
    )


def _add_history_options(parser: argparse.ArgumentParser) -> None:
    _add_cell_options(parser)
    parser.add_argument("--again", action="store_true", help="also cells that are measured already")
    parser.add_argument("--shard", metavar="I/N", help="only this share of the work, such as 2/4")
    parser.add_argument(
        "--pair-parents", action="store_true", help="also pair each commit with its parent"
    )
    parser.add_argument("--no-confirm", action="store_true", help="leave proposed steps unpaired")
    parser.add_argument("--no-site", action="store_true", help="do not build the site")


def _add_compare_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE")
    parser.add_argument("head", nargs="?", metavar="HEAD")
    parser.add_argument("--here", action="store_true", help="the working tree in place of HEAD")
    _add_framework_options(parser)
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
        "range", nargs="?", metavar="RANGE", help="a commit (default HEAD), A..B, NEW or ALL"
    )
    run.add_argument(
        "--here",
        action="store_true",
        help="the working tree, in the current environment; nothing is built or kept",
    )
    _add_history_options(run)
    _add_cell_options(command("check", "validate cells against their references, without timing"))
    _add_compare_options(command("compare", "say whether HEAD is slower than BASE"))
    history = command("history", "measure the releases or the commits of a framework")
    history.add_argument("package", metavar="PACKAGE", help="jax, numpy, nabla-ml or max")
    history.add_argument(
        "versions", nargs="+", metavar="VERSION", help="releases or A..B; with --repo, a RANGE"
    )
    _add_framework_options(history)
    _add_history_options(history)
    merge = command("merge", "add other results folders to this project's")
    merge.add_argument("folders", nargs="+", metavar="FOLDER")
    merge.add_argument("--into", metavar="FOLDER", help="add them to this folder instead")
    site = command("site", "build the site in .asv/html")
    site.add_argument("--serve", action="store_true", help="then serve it, on loopback only")
    site.add_argument("--port", type=int, metavar="N", help="for --serve (default 8000, if free)")
    export = command("export", "write one row per result to standard output")
    export.add_argument("--format", choices=("csv", "json"), default="csv")
    command("init", "add phasebench to your own repository")
    _add_machine_options(command("doctor", "examine interpreters, frameworks, devices and noise"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    # argparse settles a positional that may be absent as soon as it meets an option.
    if arguments.command == "compare" and not arguments.head and rest and rest[0][:1] != "-":
        arguments.head = rest.pop(0)
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(import_module(f"..commands.{arguments.command}", __name__).main(arguments))
    except UserError as error:
        say(f"phasebench: {error}", "red", err)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except OSError as error:
        say(f"phasebench: {error}. Check the folder's permissions and free space.", "red", err)
    except KeyboardInterrupt:
        say("phasebench: interrupted. Whatever was saved is kept.", "red", err)
    return COULD_NOT_ANSWER
