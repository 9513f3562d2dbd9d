"""`phasebench history`: measure the releases or the commits of a framework."""

from ..errors import Status
from ..project.layout import Project
from ..report.measurements import print_if_idle
from ..report.reporter import TerminalReporter
from ..report.steps import print_gaps, print_steps
from ..report.terminal import say
from ..session.history import history
from ..session.options import HistoryOptions
from .site import build_and_announce


def main(options: HistoryOptions) -> int:
    reporter = TerminalReporter()
    recorded = history(options, reporter)
    assert recorded.history and recorded.steps
    print_if_idle(recorded)
    if recorded.results and not options.no_site:
        build_and_announce(Project.find(options.project, config=options.config), reporter)
    say(f"This history is an asv project, in {recorded.project.state}")
    print_gaps(recorded.results, recorded.history)
    print_steps(recorded.steps, recorded.history)
    # A gap is an answer about the framework, so long as something worked.
    worked = recorded.statuses & {Status.OK, Status.DISTURBED} or not recorded.statuses
    return 0 if worked and not recorded.uninstallable else 2
