"""`phasebench doctor`: what works on this machine, and the remedy for what does not."""

from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.doctor import diagnose
from ..session.options import Options

STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


def main(*, options: Options = Options()) -> int:
    faulty = False
    for level, text in diagnose(options, TerminalReporter()):
        say(f"{level:6}{text}", STYLES[level])
        faulty |= level == "fault"
    return 2 if faulty else 0
