"""The commands. Each has a module, whose `main` takes its options and returns its exit code."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata

from cyclopts import App, CycloptsError, Parameter

from ..errors import UserError
from .process import exit_code_of

COMMANDS = {
    "run": "measure commits, print the tables and build the site",
    "list": "name the cells that a selection holds, without measuring",
    "check": "validate cells against their references, without timing",
    "compare": "say whether HEAD is slower than BASE",
    "bisect": "find the first commit or release that is slower",
    "explain": "say where the time of a script or of one cell goes",
    "history": "measure the releases or the commits of a framework",
    "merge": "add other results to this project's, or make one verdict of shards",
    "site": "build the site in .asv/html",
    "export": "write one row per result to standard output",
    "init": "add phasebench to your own repository",
    "doctor": "examine interpreters, frameworks, devices and noise",
}


def parse(words: Sequence[str]) -> Callable[[], int | None]:
    """Return the command, with its options."""
    app = App(
        name="phasebench",
        help="Time setup, compilation and steady state separately: NumPy, JAX and nabla.",
        help_epilogue="Exit codes: 0 fine, 1 a regression, 2 anything that kept it from answering.",
        help_format="plaintext",
        version=partial(metadata.version, "phasebench"),
        # A pattern may start with a bracket, and is no JSON.
        default_parameter=Parameter(
            negative=(), json_list=False, allow_repeating=True, show_default=False
        ),
    )
    for name, job in COMMANDS.items():
        # Only the command that runs is imported.
        app.command(f"{__name__}.{name}:main", name=name, help=job)
    if not words:
        raise UserError(f"Name a command: {', '.join(COMMANDS)}.")
    try:
        command, given, _ = app.parse_args(words, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UserError(f"{error} `--help` lists the choices.") from None
    return partial(command, *given.args, **given.kwargs)


def main(argv: Sequence[str] | None = None) -> int:
    return exit_code_of(lambda: parse(sys.argv[1:] if argv is None else argv)() or 0)
