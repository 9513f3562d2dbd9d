"""`phasebench check`: validate cells against their references, without timing or keeping."""

from collections import Counter

from ..errors import Status
from ..report.reporter import TerminalReporter
from ..report.tables import print_legend
from ..report.terminal import say
from ..session.options import Options
from ..session.run import check


def main(*, options: Options = Options()) -> int:
    results = check(options, TerminalReporter())
    print_legend(results)
    counts = Counter(result.status for result in results)
    say(", ".join(f"{counts[status]} {status}" for status in Status if counts[status]))
    return 0 if counts[Status.OK] and not any(status.broken for status in counts) else 2
