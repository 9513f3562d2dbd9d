"""`phasebench compare`: the paired verdict on two commits."""

from ..report.reporter import TerminalReporter
from ..session.compare import Unanswered, compare
from ..session.options import CompareOptions
from .reports import Json, Markdown, clear_reports, give_verdict


def main(
    options: CompareOptions = CompareOptions(), *, markdown: Markdown = None, json: Json = None
) -> int:
    clear_reports(markdown, json)
    reporter = TerminalReporter()
    try:
        comparison = compare(options, reporter)
    except Unanswered as failure:
        comparison = failure.comparison
        reporter.error(comparison.error)
    return give_verdict(comparison, markdown, json)
