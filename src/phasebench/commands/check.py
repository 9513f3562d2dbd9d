"""`phasebench check`: validate cells against their references, without timing or keeping."""

from argparse import Namespace
from collections import Counter

from ..errors import Status
from ..history.commit import Measurer
from ..measure import phases
from ..report.tables import print_results
from ..report.terminal import say
from .context import Context


def main(arguments: Namespace) -> int:
    context = Context.of(arguments)
    plans = context.plans(arguments, [phases.ERROR])
    with context.project.claim() as folder:
        commit = context.project.git.commit("HEAD")
        context.warn_of_uncommitted_changes()
        measurer = Measurer(context.environment(folder), context.series, history=None)
        context.install(measurer.asv, commit)
        outcomes = context.measure(measurer, commit, plans)
    print_results(outcomes)
    counts = Counter(outcome.status for outcome in outcomes)
    say(", ".join(f"{counts[status]} {status}" for status in Status if counts[status]))
    return 0 if counts[Status.OK] and not any(status.broken for status in counts) else 2
