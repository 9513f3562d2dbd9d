"""Builds the whole site elsewhere, and moves it into place only when it is complete."""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import util
from pathlib import Path

from ...errors import Status
from ...history.archive import Archive, Snapshot
from ...history.pool import map_in_order
from ...history.steps import Standing, Tracks
from ...project.layout import Project
from ...results.sheet import Sheet
from ...results.store import Store
from ..terminal import warn
from .changes import Change
from .pages import Edition, Pages, viewer_folder
from .picture import draw_mandelbrot
from .scripts import Unavailable, copy_scripts
from .viewer import Viewer

COMMITS_WORTH_A_POOL = 40


def _copy_static(target: Path) -> None:
    shutil.copytree(Path(__file__).with_name("static"), target)
    plotly = util.find_spec("plotly")
    assert plotly is not None and plotly.origin is not None
    shutil.copyfile(Path(plotly.origin).parent / "package_data/plotly.min.js", target / "plotly.js")


def _write_commit(edition: Edition, pages: Pages, position: int) -> tuple[Snapshot | None, bool]:
    """Returns no more than the tracks and the viewer need, and whether the page has the picture."""
    if (snapshot := edition.archive.snapshot(position, edition.files[position])) is None:
        return None, False
    pictured = pages.findings(edition, snapshot)
    measured = [each for each in snapshot.measurements if each.entry.status is not Status.SKIPPED]
    return replace(snapshot, sheet=Sheet(snapshot.sheet.header), measurements=measured), pictured


def _write_edition(edition: Edition, pages: Pages, viewer: Viewer) -> bool:
    """A commit at a time, so that memory holds only the tracks. True if it needs the picture."""
    archive, tracks = edition.archive, Tracks(edition.archive)
    machine, needs_picture = "", False
    write, long = partial(_write_commit, edition, pages), len(edition.files) >= COMMITS_WORTH_A_POOL
    for snapshot, pictured in map_in_order(write, edition.files, long):
        if snapshot:
            machine = snapshot.machine
            viewer.add(edition.files[snapshot.position], snapshot.sheet.header)
            tracks.add(snapshot)
            needs_picture |= pictured
    tracks.propose()
    tracks.judge(archive.store.pairings(edition.line.machine))
    changes = [Change.of(step, archive, machine) for step in tracks.steps()]
    edition.changes = sorted(changes, key=lambda c: (list(Standing).index(c.standing), -c.position))
    return needs_picture


def write_pages(project: Project, target: Path, scratch: Path) -> dict[Path, Viewer]:
    """Our part of the site. Returns asv's part, still to be published, by its folder."""
    shutil.rmtree(target, ignore_errors=True)
    projects = [project, *project.framework_histories()]
    archives = [Archive(each, Store(each.results, warn)) for each in projects]
    editions = [edition for archive in archives for edition in Edition.all_in(archive)]
    pages = Pages(target, str(project.config.get("project", "project")), editions)
    viewers = {archive: Viewer(archive, scratch) for archive in archives}
    pictured = [_write_edition(edition, pages, viewers[edition.archive]) for edition in editions]
    if not all(path.exists() for edition in editions for path in edition.files.values()):
        # Some were damaged and are set aside now, and the pickers still list them.
        return write_pages(project, target, scratch)
    pages.overviews([text for archive in archives for text in archive.strays().sentences()])
    _copy_static(target / "static")
    if any(pictured):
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
