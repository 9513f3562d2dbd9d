"""The commands. Each has a module with `add_arguments(parser)` and `main(arguments)`.

This turns errors into messages and exit codes.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module, metadata

from ..errors import ON_WINDOWS, UserError
from ..report.terminal import err, say

COULD_NOT_ANSWER = 2
COMMANDS = {
    "run": "measure commits, print the tables and build the site",
    "check": "validate cells against their references, without timing",
    "compare": "say whether HEAD is slower than BASE",
    "bisect": "find the first commit or release that is slower",
    "explain": "say where one cell's time and memory go",
    "history": "measure the releases or the commits of a framework",
    "merge": "add other results folders to this project's",
    "site": "build the site in .asv/html",
    "export": "write one row per result to standard output",
    "init": "add phasebench to your own repository",
    "doctor": "examine interpreters, frameworks, devices and noise",
}


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="phasebench",
        description="Time setup, compilation and steady state separately: NumPy, JAX and nabla.",
        epilog="Exit codes: 0 fine, 1 a regression, 2 anything that kept it from answering.",
    )
    parser.add_argument("--version", action="version", version=metadata.version("phasebench"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, job in COMMANDS.items():
        # An abbreviation that works today could be ambiguous in a later release.
        own = commands.add_parser(name, help=job, description=job, allow_abbrev=False)
        # Only the command that runs is imported.
        if name in argv[:1]:
            module = import_module(f".{name}", __name__)
            module.add_arguments(own)
            # Intermixed, or a positional that may be absent is settled at the first option.
            return own.parse_intermixed_args(argv[1:], argparse.Namespace(main=module.main))
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    if sys.platform == "win32":
        print(ON_WINDOWS, file=sys.stderr)
        return COULD_NOT_ANSWER
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(arguments.main(arguments))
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
