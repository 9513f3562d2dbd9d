"""`phasebench run`: measure commits, print the tables, build the site."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Mapping, Sequence

from ..errors import Status, UserError
from ..project.history import History
from ..project.pending import commits_in
from ..report.export import row
from ..report.findings import print_findings, sections
from ..report.steps import print_steps
from ..report.tables import print_legend
from ..report.terminal import warn
from ..results.result import Result
from .context import Context
from .options import add_history_options, add_json
from .recording import Recording
from .reports import require_writable, write_json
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
    add_json(parser)


def _exit_code(statuses: Collection[Status]) -> int:
    if set(statuses) == {Status.SKIPPED}:
        raise UserError("Nothing was measured: every cell was skipped, for the reasons above.")
    return 2 if any(status.broken for status in statuses) else 0


def _write_report(file: str | None, measured: Mapping[str, Sequence[Result]]) -> None:
    """`measured` is by commit, or "" for the working tree. The findings are the last one's."""
    if file:
        rows = [
            row(each, commit=commit or None) for commit, own in measured.items() for each in own
        ]
        findings = {
            section.results.workload: [text for each in section.findings for text in each.sentences]
            for section in sections([[], *measured.values()][-1])
        }
        write_json(file, {"format": 1, "results": rows, "findings": findings})


def _run_here(context: Context, arguments: Namespace) -> int:
    if arguments.range or arguments.shard or arguments.pair_parents:
        raise UserError(
            "--here measures the working tree alone. Leave out the range and its options."
        )
    plans, results = context.plans(arguments), list[Result]()
    with context.project.claim() as folder:
        try:
            context.measure(context.working_tree(), plans, folder, results)
        except KeyboardInterrupt:
            print_findings(results)
            raise
    print_legend(results)
    print_findings(results)
    _write_report(arguments.json, {"": results})
    return _exit_code([result.status for result in results])


def main(arguments: Namespace) -> int:
    require_writable(arguments.json)
    context = Context.of(arguments)
    if arguments.here:
        return _run_here(context, arguments)
    project, store, machine = context.project, context.store, context.series.name
    with project.claim() as folder:
        recording = Recording(context, arguments, folder)
        commits = commits_in(arguments.range or "HEAD", project, store, machine)
        context.warn_of_uncommitted_changes()

        def conclude() -> None:
            measured = [commit for commit, results in recording.results.items() if results]
            if measured and not arguments.no_site:
                build_and_announce(project, folder)
            for commit in measured[-1:]:
                print_findings(store.stored(machine, commit).values())

        try:
            recording.measure(commits)
            report = recording.steps(history := History(project, store))
        except KeyboardInterrupt:
            warn("Stopping, with what is measured so far. Interrupt again to stop at once.")
            conclude()
            raise
        conclude()
        if report.steps or report.undecided:
            print_steps(report, history)
    _write_report(arguments.json, recording.results)
    return 2 if recording.uninstallable else _exit_code(recording.statuses)
