"""`phasebench run`: measure commits, print the tables, build the site."""

from argparse import Namespace
from collections.abc import Collection

from ..errors import Status, UserError
from ..history.archive import Archive
from ..history.commit import Measurer
from ..history.pending import commits_in
from ..report.findings import print_findings
from ..report.steps import print_steps
from ..report.tables import print_results
from ..results.measurement import measurements
from .context import Context
from .recording import Recording
from .site import build_and_announce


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
        measurer = Measurer(context.environment(folder), context.series, history=None)
        outcomes = context.measure(measurer, context.project.git.commit("HEAD"), plans)
        catalogue = measurer.catalogue()
    print_results(outcomes)
    print_findings(measurements((outcome.record for outcome in outcomes), catalogue))
    return _exit_code([outcome.status for outcome in outcomes])


def main(arguments: Namespace) -> int:
    context = Context.of(arguments)
    if arguments.here:
        return _run_here(context.in_working_tree(), arguments)
    project, store, machine = context.project, context.store, context.series.name
    with project.claim() as folder:
        recording = Recording(context, arguments, folder)
        commits = commits_in(arguments.range or "HEAD", project, store, machine)
        context.warn_of_uncommitted_changes()
        recording.measure(commits)
        archive = Archive(project, store)
        if steps := recording.steps(archive):
            print_steps(steps, archive)
        if recording.outcomes and not arguments.no_site:
            build_and_announce(project, folder)
        for commit in list(recording.outcomes)[-1:]:
            print_findings(measurements(store.stored(machine, commit).values(), archive.catalogue))
    return 2 if recording.uninstallable else _exit_code(recording.statuses)
