"""Builds the whole site elsewhere, and moves it into place only when it is complete."""

import shutil
from contextlib import suppress
from importlib import util
from pathlib import Path

from ...analysis.steps import Standing, Tracks
from ...project.history import History
from ...project.layout import Project
from ...results.store import Store
from ..terminal import warn
from .changes import StepCard
from .figures import Blocks
from .pages import Pages, SeriesPages, viewer_folder
from .picture import draw_mandelbrot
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


def _read_series(series: SeriesPages, blocks: Blocks, pages: Pages, viewer: Viewer) -> None:
    history, machine = series.history, ""
    tracks = Tracks(history.positions, history.project.of_releases)
    for block in blocks.of(history.store, series.files):
        pages.figures(series, block)
        tracks.extend(block.tracks)
        for position, header in block.headers.items():
            machine = str(header["params"].get("machine"))
            viewer.add(series.files[position], header)
    blocks.propose(tracks, series.folder)
    tracks.judge(history.store.pairings(series.name.machine))
    changes = [StepCard.of(step, history, machine) for step in tracks.steps()]
    series.changes = sorted(changes, key=lambda c: (list(Standing).index(c.standing), -c.position))


def write_pages(project: Project, target: Path, scratch: Path) -> dict[Path, Viewer]:
    """Our part of the site. Returns asv's part, still to be published, by its folder."""
    shutil.rmtree(target, ignore_errors=True)
    projects = [project, *project.framework_histories()]
    histories = [History(each, Store(each.results, warn)) for each in projects]
    all_series = [series for history in histories for series in SeriesPages.all_in(history)]
    pages = Pages(target, str(project.config.get("project", "project")), all_series)
    viewers = {history: Viewer(history, scratch) for history in histories}
    blocks = Blocks(project.state / "site-blocks")
    for series in all_series:
        _read_series(series, blocks, pages, viewers[series.history])
    if not all(path.exists() for series in all_series for path in series.files.values()):
        # Some were damaged and are set aside now, and the pickers still list them.
        return write_pages(project, target, scratch)
    blocks.forget_the_rest()
    pictured = [pages.latest(series) for series in all_series]
    pages.overviews([text for history in histories for text in history.strays().sentences()])
    _copy_static(project, target / "static")
    (target / "evidence").mkdir()
    for archive in (path for history in histories for path in history.store.evidence()):
        shutil.copy(archive, target / "evidence")
    if any(pictured):
        draw_mandelbrot(target / "static/mandelbrot.png")
    for history in dict.fromkeys(series.history for series in all_series):
        if not history.catalogue:
            warn(
                f"{history.store.root} lacks benchmarks.json, so asv's graphs are left out. "
                "Measuring any commit writes it again."
            )
    return {target / viewer_folder(a): viewer for a, viewer in viewers.items() if not viewer.empty}


def build_site(project: Project, scratch: Path) -> None:
    target, local_scripts = scratch / "html", True
    if viewers := write_pages(project, target, scratch):
        try:
            copy_scripts(ASV_PACKAGES, project.state / "npm", target / "static/asv")
        except Unavailable as error:
            local_scripts = False
            warn(f"asv's pages keep their CDN links, as {error}. Our own pages need no network.")
    for folder, viewer in viewers.items():
        viewer.publish(folder, local_scripts)
    with suppress(FileNotFoundError):
        project.html.rename(scratch / "previous-html")
    target.rename(project.html)
