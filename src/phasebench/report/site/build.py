"""Builds the whole site elsewhere, and moves it into place only when it is complete."""

import shutil
from contextlib import suppress
from importlib import resources
from pathlib import Path

from ...analysis.steps import Standing
from ...project.blocks import Block, HistoryReader
from ...project.history import History
from ...project.layout import Project
from ...results.files import write_bytes
from ...session.reporter import Reporter
from .changes import StepCard
from .pages import Pages, SeriesPages


def _copy_static(target: Path) -> None:
    shutil.copytree(Path(__file__).with_name("static"), target)
    plotly = resources.files("plotly") / "package_data/plotly.min.js"
    (target / "plotly.js").write_bytes(plotly.read_bytes())


def _add_series(series: SeriesPages, reader: HistoryReader, pages: Pages) -> None:
    readable: set[int] = set()

    def visit(block: Block) -> None:
        pages.figures(series, block)
        readable.update(block.readable)

    tracks = reader.tracks(series.history, series.name, series.files, visit=visit)
    series.files = {position: own for position, own in series.files.items() if position in readable}
    changes = [StepCard.of(step, series.history, series.name.machine) for step in tracks.steps()]
    series.changes = sorted(changes, key=lambda c: (list(Standing).index(c.standing), -c.position))


def write_pages(project: Project, target: Path, reporter: Reporter) -> None:
    shutil.rmtree(target, ignore_errors=True)
    projects = [project, *project.framework_histories()]
    histories = [History(each, each.store(reporter.warn)) for each in projects]
    all_series = [series for history in histories for series in SeriesPages.all_in(history)]
    pages = Pages(target, str(project.config.get("project", "project")), all_series)
    reader = HistoryReader(project)
    for series in all_series:
        _add_series(series, reader, pages)
    all_series[:] = [series for series in all_series if series.files]
    reader.forget_the_rest()
    pictures = {picture for series in all_series for picture in pages.latest(series)}
    evidence = set()
    for history in histories if project.publishes_evidence else ():
        for path, archive in history.store.evidence():
            write_bytes(target / "evidence" / path.name, archive)
            evidence.add(path.name)
    strays = [text for history in histories for text in history.strays().sentences()]
    pages.overviews(strays, evidence)
    _copy_static(target / "static")
    for picture in pictures:
        picture.draw(target / "static" / picture.file)


def build_site(project: Project, reporter: Reporter) -> None:
    if project.shares_html_with_asv:
        reporter.warn(
            "`asv publish` would replace this site, as its folder is asv's too. "
            'Set "html_dir" in the asv config to ".asv/asv-html".'
        )
    with project.claim() as scratch, reporter.waiting("Building the site."):
        write_pages(project, scratch / "html", reporter)
        folder = project.html
        with suppress(FileNotFoundError):
            folder.rename(scratch / "previous-html")
        (scratch / "html").rename(folder)
