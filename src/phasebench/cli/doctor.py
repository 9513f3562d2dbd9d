"""`phasebench doctor`: what works on this machine, and the remedy for what does not."""

from argparse import Namespace

from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.doctor import diagnose
from ..session.options import Options
from .options import add_machine_options, read_options

add_arguments = add_machine_options
STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


def main(arguments: Namespace) -> int:
    faulty = False
    for level, text in diagnose(read_options(Options, arguments), TerminalReporter()):
        say(f"{level:6}{text}", STYLES[level])
        faulty |= level == "fault"
    return 2 if faulty else 0
