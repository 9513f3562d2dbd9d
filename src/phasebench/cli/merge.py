"""`phasebench merge`: add results folders to one, or make one verdict of shards' reports."""

from pathlib import Path

from ..errors import UserError
from ..project.layout import Project
from ..report.reporter import TerminalReporter
from ..report.terminal import say
from ..session.options import Config
from ..session.stored import merge_folders, merge_reports
from .reports import Json, Markdown, clear_reports, give_verdict


def _merge_reports(sources: list[Path], into: str | None, markdown: Markdown, json: Json) -> int:
    outputs = [Path(name).resolve() for name in (markdown, json) if name]
    if into or any(source.resolve() in outputs for source in sources):
        raise UserError("Reports are merged into a new file, which --json or --markdown names.")
    clear_reports(markdown, json)
    reporter = TerminalReporter()
    comparison = merge_reports(sources, reporter)
    if comparison.error:
        reporter.error(comparison.error)
    return give_verdict(comparison, markdown, json)


def main(
    sources: list[Path],
    /,
    *,
    into: str | None = None,
    config: Config = None,
    markdown: Markdown = None,
    json: Json = None,
) -> int:
    """Merge results or reports.

    Args:
        sources: Folders of results, or each shard's JSON report.
        into: Add the results to this folder instead.
    """
    are_reports = any(path.is_file() or path.suffix == ".json" for path in sources)
    if are_reports or json or markdown:
        return _merge_reports(sources, into, markdown, json)
    target = Path(into or Project.find(Path.cwd(), config=config).results)
    count = merge_folders(sources, target, TerminalReporter())
    say(f"Merged {count} result file(s) into {target}.")
    return 0
