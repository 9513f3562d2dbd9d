"""`phasebench init`: add phasebench to the user's own repository."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.init import init
from ..session.options import InitOptions
from .options import add_repeatable, read_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--benchmarks", metavar="FOLDER", help="where the workloads are to go")
    parser.add_argument("--package", metavar="FOLDER", help="where your package is")
    add_repeatable(parser, "--extra", metavar="NAME", help="also install this extra")
    add_repeatable(parser, "--group", metavar="NAME", help="also install this dependency group")
    parser.add_argument(
        "--source", metavar="URL", help="where the workflows install phasebench from"
    )
    parser.add_argument("--history", action="store_true", help="also a workflow for the history")
    parser.add_argument("--shards", type=int, default=1, metavar="N", help="machines for the check")
    parser.add_argument("--no-ci", action="store_true", help="write no workflow")


def _tell(action: str, path: Path) -> None:
    say(f"{action:7}{os.path.relpath(path)}")


def main(arguments: Namespace) -> int:
    if init(read_options(InitOptions, arguments), TerminalReporter(), _tell):
        say("Your benchmarks run as they are. Next: `phasebench compare HEAD~1 HEAD`.")
    else:
        say("Next: `phasebench run --here` tries the example, and `phasebench run` measures HEAD.")
    return 0
