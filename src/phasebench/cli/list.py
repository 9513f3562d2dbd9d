"""`phasebench list`: the cells that a selection names, without measuring."""

from ..report.reporter import TerminalReporter
from ..session.options import Options
from ..session.run import list_cells


def main(*, options: Options = Options()) -> int:
    labels, is_whole = list_cells(options, TerminalReporter())
    print(*labels, sep="\n")
    return 0 if is_whole else 2
