"""`phasebench bisect`: the first commit, or release, that is slower or needs more memory."""

from ..report.bisection import bisection_json, print_bisection
from ..report.reporter import TerminalReporter
from ..session.bisect import bisect
from ..session.options import BisectOptions
from .reports import Json, clear_reports, write_json


def main(options: BisectOptions, *, json: Json = None) -> int:
    clear_reports(json)
    found, project = bisect(options, TerminalReporter())
    print_bisection(found, project)
    write_json(json, bisection_json(found, project))
    return found.ending.exit_code
