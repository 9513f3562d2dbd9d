"""Builds the whole site elsewhere, and moves it into place only when it is complete."""

import shutil
from contextlib import suppress
from importlib import util
from pathlib import Path

from ...analysis.steps import Standing
from ...project.blocks import Block, HistoryReader
from ...project.history import History
from ...project.layout import Project
from ...results.store import Store
from ...session.reporter import Reporter
from .changes import StepCard
from .pages import Pages, SeriesPages, viewer_folder
from .scripts import ASV_PACKAGES, CHART_PACKAGE, Unavailable, copy_scripts
from .viewer import Viewer


def _copy_static(project: Project, target: Path) -> None:
    shutil.copytree(Path(__file__).with_name("static"), target)
    try:
        copy_scripts(CHART_PACKAGE, project.shared_state / "npm", target)
    except Unavailable:
        # The whole of Plotly draws the same charts, at five times the size.
        plotly = util.find_spec("plotly")
        assert plotly is not None and plotly.origin is not None
        whole = Path(plotly.origin).parent / "package_data/plotly.min.js"
        shutil.copyfile(whole, target / "plotly-basic.js")


def _add_series(series: SeriesPages, reader: HistoryReader, pages: Pages, viewer: Viewer) -> None:
    history, machine = series.history, ""

    def visit(block: Block) -> None:
        nonlocal machine
        pages.figures(series, block)
        for position, header in block.headers.items():
            machine = str(header["params"].get("machine"))
            viewer.add(series.files[position], header)

    tracks = reader.tracks(history, series.name, series.files, visit=visit)
    changes = [StepCard.of(step, history, machine) for step in tracks.steps()]
    series.changes = sorted(changes, key=lambda c: (list(Standing).index(c.standing), -c.position))


def write_pages(
    project: Project, target: Path, scratch: Path, reporter: Reporter
) -> dict[Path, Viewer]:
    """Write our part of the site, and return asv's, still to be published, by its folder."""
    shutil.rmtree(target, ignore_errors=True)
    projects = [project, *project.framework_histories()]
    histories = [History(each, Store(each.results, reporter.warn)) for each in projects]
    all_series = [series for history in histories for series in SeriesPages.all_in(history)]
    pages = Pages(target, str(project.config.get("project", "project")), all_series)
    viewers = {history: Viewer(history, scratch) for history in histories}
    reader = HistoryReader(project)
    for series in all_series:
        _add_series(series, reader, pages, viewers[series.history])
    if not all(path.exists() for series in all_series for path in series.files.values()):
        # Some were damaged and are set aside now, and the pickers still list them.
        return write_pages(project, target, scratch, reporter)
    reader.forget_the_rest()
    pictures = {picture for series in all_series for picture in pages.latest(series)}
    pages.overviews([text for history in histories for text in history.strays().sentences()])
    _copy_static(project, target / "static")
    (target / "evidence").mkdir()
    for archive in (path for history in histories for path in history.store.evidence()):
        shutil.copy(archive, target / "evidence")
    for picture in pictures:
        picture.draw(target / "static" / picture.file)
    for history in dict.fromkeys(series.history for series in all_series):
        if not history.catalogue:
            reporter.warn(
                f"{history.store.root} lacks benchmarks.json, so asv's graphs are left out. "
                "Measuring any commit writes it again."
            )
    return {target / viewer_folder(a): viewer for a, viewer in viewers.items() if not viewer.empty}


def build_site(project: Project, reporter: Reporter) -> None:
    with project.claim() as scratch, reporter.waiting("Building the site."):
        _build(project, scratch, reporter)


def _build(project: Project, scratch: Path, reporter: Reporter) -> None:
    target, local_scripts = scratch / "html", True
    if viewers := write_pages(project, target, scratch, reporter):
        try:
            copy_scripts(ASV_PACKAGES, project.state / "npm", target / "static/asv")
        except Unavailable as error:
            local_scripts = False
            reporter.warn(
                f"asv's pages keep their CDN links, as {error}. Our own pages need no network."
            )
    for folder, viewer in viewers.items():
        viewer.publish(folder, local_scripts)
    with suppress(FileNotFoundError):
        project.html.rename(scratch / "previous-html")
    target.rename(project.html)
