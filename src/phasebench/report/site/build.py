"""Builds the whole site elsewhere, and moves it into place only when it is complete."""

import shutil
from contextlib import suppress
from importlib import util
from pathlib import Path

from ...history.archive import Archive
from ...history.steps import Standing, Tracks
from ...project.layout import Project
from ...results.store import Store
from ..terminal import warn
from .changes import Change
from .pages import Edition, Pages, viewer_folder
from .picture import draw_mandelbrot
from .scripts import Unavailable, copy_scripts
from .viewer import Viewer


def _copy_static(target: Path) -> None:
    shutil.copytree(Path(__file__).with_name("static"), target)
    plotly = util.find_spec("plotly")
    assert plotly is not None and plotly.origin is not None
    shutil.copyfile(Path(plotly.origin).parent / "package_data/plotly.min.js", target / "plotly.js")


def _write_edition(edition: Edition, pages: Pages, viewer: Viewer) -> None:
    """A commit at a time, so that memory holds only the tracks of the whole history."""
    archive, tracks = edition.archive, Tracks(edition.archive)
    for index, (position, path) in enumerate(edition.files.items()):
        if snapshot := archive.snapshot(position, path):
            edition.machine = str(snapshot.sheet.header["params"].get("machine"))
            viewer.add(path, snapshot.sheet.header)
            tracks.add(snapshot)
            pages.findings(edition, snapshot, index)
    tracks.propose()
    tracks.judge(archive.store.pairings(edition.line.machine))
    changes = [Change.of(step, archive, edition.machine) for step in tracks.steps()]
    edition.changes = sorted(changes, key=lambda c: (list(Standing).index(c.standing), -c.position))


def write_pages(project: Project, target: Path, scratch: Path) -> dict[Path, Viewer]:
    """Our part of the site. Returns asv's part, still to be published, by its folder."""
    shutil.rmtree(target, ignore_errors=True)
    projects = [project, *project.framework_histories()]
    archives = [Archive(each, Store(each.results, warn)) for each in projects]
    editions = [edition for archive in archives for edition in Edition.all_in(archive)]
    pages = Pages(target, str(project.config.get("project", "project")), editions)
    viewers = {archive: Viewer(archive, scratch) for archive in archives}
    for edition in editions:
        _write_edition(edition, pages, viewers[edition.archive])
    if not all(path.exists() for edition in editions for path in edition.files.values()):
        # Some were damaged and are set aside now, and the pickers still list them.
        return write_pages(project, target, scratch)
    pages.overviews([text for archive in archives for text in archive.strays().sentences()])
    _copy_static(target / "static")
    if pages.needs_picture:
        draw_mandelbrot(target / "static/mandelbrot.png")
    for archive in dict.fromkeys(edition.archive for edition in editions):
        if not archive.catalogue:
            warn(
                f"{archive.store.root} lacks benchmarks.json, so asv's graphs are left out. "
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
