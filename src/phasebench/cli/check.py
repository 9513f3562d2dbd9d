"""`phasebench check`: validate cells against their references, without timing or keeping."""

from argparse import Namespace
from collections import Counter

from ..errors import Status
from ..model import phases
from ..project.selection import cells_of
from ..report.tables import print_legend
from ..report.terminal import say
from ..results.result import Result
from ..targets.side import Side
from .context import Context
from .options import add_cell_options

add_arguments = add_cell_options


def main(arguments: Namespace) -> int:
    context = Context.of(arguments)
    plans = context.plans(arguments, [phases.ERROR])
    with context.project.claim() as folder:
        commit = context.project.git.commit("HEAD")
        context.warn_of_uncommitted_changes()
        results: list[Result] = []
        context.measure(context.target(Side(commit), cells_of(plans)), plans, folder, results)
    print_legend(results)
    counts = Counter(result.status for result in results)
    say(", ".join(f"{counts[status]} {status}" for status in Status if counts[status]))
    return 0 if counts[Status.OK] and not any(status.broken for status in counts) else 2
