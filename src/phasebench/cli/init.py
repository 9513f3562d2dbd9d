"""`phasebench init`: add phasebench to the user's own repository."""

import os
from pathlib import Path

from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.init import init
from ..session.options import InitOptions


def _tell(action: str, path: Path) -> None:
    say(f"{action:7}{os.path.relpath(path)}")


def main(*, options: InitOptions = InitOptions()) -> int:
    if init(options, TerminalReporter(), _tell):
        say("Your benchmarks run as they are. Next: `phasebench compare HEAD~1 HEAD`.")
    else:
        say("Next: `phasebench run --here` tries the example, and `phasebench run` measures HEAD.")
    return 0
