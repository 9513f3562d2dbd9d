"""`phasebench run`: measure commits, print the tables, build the site."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection

from ..errors import Status, UserError
from ..project.history import History
from ..project.pending import commits_in
from ..report.findings import print_findings
from ..report.steps import print_steps
from ..report.tables import print_results
from .context import Context
from .options import add_history_options
from .recording import Recording
from .site import build_and_announce


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "range", nargs="?", metavar="RANGE", help="a commit (default HEAD), A..B, NEW or ALL"
    )
    parser.add_argument(
        "--here",
        action="store_true",
        help="the working tree, in the current environment; nothing is built or kept",
    )
    add_history_options(parser)


def _exit_code(statuses: Collection[Status]) -> int:
    if set(statuses) == {Status.SKIPPED}:
        raise UserError("Nothing was measured: every cell was skipped, for the reasons above.")
    return 2 if any(status.broken for status in statuses) else 0


def _run_here(context: Context, arguments: Namespace) -> int:
    if arguments.range or arguments.shard or arguments.pair_parents:
        raise UserError(
            "--here measures the working tree alone. Leave out the range and its options."
        )
    plans = context.plans(arguments)
    with context.project.claim() as folder:
        results = context.measure_all(context.working_tree(), plans, folder)
    print_results(results)
    print_findings(results)
    return _exit_code([result.status for result in results])


def main(arguments: Namespace) -> int:
    context = Context.of(arguments)
    if arguments.here:
        return _run_here(context, arguments)
    project, store, machine = context.project, context.store, context.series.name
    with project.claim() as folder:
        recording = Recording(context, arguments, folder)
        commits = commits_in(arguments.range or "HEAD", project, store, machine)
        context.warn_of_uncommitted_changes()
        recording.measure(commits)
        history = History(project, store)
        report = recording.steps(history)
        if recording.results and not arguments.no_site:
            build_and_announce(project, folder)
        for commit in list(recording.results)[-1:]:
            print_findings(store.stored(machine, commit).values())
        if report.steps or report.undecided:
            print_steps(report, history)
    return 2 if recording.uninstallable else _exit_code(recording.statuses)
