"""`phasebench run`: measure commits, print the tables, build the site."""

from dataclasses import asdict

from ..errors import Status, UserError
from ..report.findings import print_answers
from ..report.measurements import Measurements, print_if_idle
from ..report.reporter import TerminalReporter
from ..report.steps import print_steps
from ..report.tables import print_legend
from ..session.options import RunOptions
from ..session.recording import Recorded
from ..session.run import Interrupted, run
from .reports import Json, clear_reports, write_json
from .site import build_and_announce


def _exit_code(recorded: Recorded) -> int:
    if recorded.uninstallable or recorded.unlisted:
        return 2
    if recorded.statuses == {Status.SKIPPED}:
        raise UserError("Nothing was measured: every cell was skipped, for the reasons above.")
    return 2 if any(status.broken for status in recorded.statuses) else 0


def _conclude(recorded: Recorded, options: RunOptions, reporter: TerminalReporter) -> None:
    if options.here:
        print_legend(recorded.latest)
    elif any(recorded.results.values()) and not options.no_site:
        build_and_announce(recorded.project, reporter)
    print_answers(recorded.latest, recorded.catalogue)


def main(options: RunOptions = RunOptions(), *, json: Json = None) -> int:
    clear_reports(json)
    reporter = TerminalReporter()
    try:
        recorded = run(options, reporter)
    except Interrupted as interruption:
        reporter.warn("Stopping, with what is measured so far. Interrupt again to stop at once.")
        _conclude(interruption.recorded, options, reporter)
        raise
    print_if_idle(recorded)
    _conclude(recorded, options, reporter)
    if recorded.history and recorded.steps and (recorded.steps.steps or recorded.steps.undecided):
        print_steps(recorded.steps, recorded.history)
    if json:
        write_json(json, {"format": 1, **asdict(Measurements.of(recorded))})
    return _exit_code(recorded)
