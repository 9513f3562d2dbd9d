"""Builds the whole site elsewhere, and moves it into place only when it is complete."""

import shutil
from contextlib import suppress
from functools import partial
from importlib import util
from pathlib import Path

from ...analysis.pool import map_in_order
from ...analysis.steps import Standing, Tracks
from ...project.history import History
from ...project.layout import Project
from ...results.commit import CommitResults
from ...results.store import Store
from ..terminal import warn
from .changes import StepCard
from .pages import Pages, SeriesPages, viewer_folder
from .picture import draw_mandelbrot
from .scripts import Unavailable, copy_scripts
from .viewer import Viewer

COMMITS_WORTH_A_POOL = 40


def _copy_static(target: Path) -> None:
    shutil.copytree(Path(__file__).with_name("static"), target)
    plotly = util.find_spec("plotly")
    assert plotly is not None and plotly.origin is not None
    shutil.copyfile(Path(plotly.origin).parent / "package_data/plotly.min.js", target / "plotly.js")


def _write_commit(
    series: SeriesPages, pages: Pages, position: int
) -> tuple[CommitResults | None, bool]:
    """Returns no more than the tracks and the viewer need, and whether the page has the picture."""
    if (stored := series.history.store.read(series.files[position])) is None:
        return None, False
    pictured = pages.findings(series, position, stored)
    measured = {name: result for name, result in stored.current.items() if result.ok}
    return CommitResults(stored.header, current=measured), pictured


def _write_series(series: SeriesPages, pages: Pages, viewer: Viewer) -> bool:
    """A commit at a time, so that memory holds only the tracks. True if it needs the picture."""
    history, machine, needs_picture = series.history, "", False
    tracks = Tracks(history.positions, history.project.of_releases)
    write, long = partial(_write_commit, series, pages), len(series.files) >= COMMITS_WORTH_A_POOL
    written = map_in_order(write, series.files, long)
    for (position, path), (stored, pictured) in zip(series.files.items(), written, strict=True):
        if stored:
            machine = stored.machine
            viewer.add(path, stored.header)
            tracks.add(position, stored.current.values())
            needs_picture |= pictured
    tracks.propose()
    tracks.judge(history.store.pairings(series.name.machine))
    changes = [StepCard.of(step, history, machine) for step in tracks.steps()]
    series.changes = sorted(changes, key=lambda c: (list(Standing).index(c.standing), -c.position))
    return needs_picture


def write_pages(project: Project, target: Path, scratch: Path) -> dict[Path, Viewer]:
    """Our part of the site. Returns asv's part, still to be published, by its folder."""
    shutil.rmtree(target, ignore_errors=True)
    projects = [project, *project.framework_histories()]
    histories = [History(each, Store(each.results, warn)) for each in projects]
    all_series = [series for history in histories for series in SeriesPages.all_in(history)]
    pages = Pages(target, str(project.config.get("project", "project")), all_series)
    viewers = {history: Viewer(history, scratch) for history in histories}
    pictured = [_write_series(series, pages, viewers[series.history]) for series in all_series]
    if not all(path.exists() for series in all_series for path in series.files.values()):
        # Some were damaged and are set aside now, and the pickers still list them.
        return write_pages(project, target, scratch)
    pages.overviews([text for history in histories for text in history.strays().sentences()])
    _copy_static(target / "static")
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
            copy_scripts(project.state / "npm", target / "static/asv")
        except Unavailable as error:
            local_scripts = False
            warn(f"asv's pages keep their CDN links, as {error}. Our own pages need no network.")
    for folder, viewer in viewers.items():
        viewer.publish(folder, local_scripts)
    with suppress(FileNotFoundError):
        project.html.rename(scratch / "previous-html")
    target.rename(project.html)
