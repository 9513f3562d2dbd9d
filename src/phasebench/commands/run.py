"""`phasebench run`: measure commits, print the tables, build the site."""

import shlex
from argparse import Namespace
from time import monotonic

from ..errors import Status, UserError
from ..history.commit import Measurer
from ..report.tables import print_accounts, print_results
from ..report.terminal import err, say
from .context import Context


def main(arguments: Namespace) -> int:
    context = Context.of(arguments)
    project, plans = context.project, context.plans(arguments)
    statuses: set[Status] = set()
    with project.claim() as folder:
        commits = project.git.commits(arguments.range)
        context.warn_of_uncommitted_changes()
        asv = context.asv(folder)
        measurer = Measurer(asv, context.settings, context.series, folder, context.history)
        uninstallable = 0
        for commit in commits:
            started = monotonic()
            try:
                context.install(asv, commit)
            except UserError as error:
                say(f"phasebench: {error}", "red", err)
                uninstallable += 1
                continue
            installing = monotonic() - started
            outcomes = context.measure(measurer, commit, plans)
            statuses |= {outcome.status for outcome in outcomes}
            say(f"\n{project.git.describe(commit)}", "bold")
            say(f"Profile {context.settings.profile.name}, series {context.series.name}")
            print_results(outcomes)
            print_accounts(outcomes, monotonic() - started, installing)
        if statuses:
            asv.publish()
            site = shlex.quote(str(project.html))
            say(f"To see the site: python3 -m http.server --bind 127.0.0.1 --directory {site}")
    if statuses == {Status.SKIPPED}:
        raise UserError("Nothing was measured: every cell was skipped, for the reasons above.")
    return 2 if uninstallable or any(status.broken for status in statuses) else 0
