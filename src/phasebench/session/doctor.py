"""Finds what works on this machine, and the remedy for what does not."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from timeit import repeat

import psutil

from ..backends.catalogue import BACKENDS
from ..backends.numpy import NUMPY
from ..engine.group import Group
from ..engine.isolation import overridden
from ..errors import CellError, UserError
from ..model import machine
from ..model.cell import Cell
from ..model.settings import SUPPORTED_PYTHONS
from ..targets.interpreter import Interpreter
from ..targets.side import Side
from .options import Options
from .reporter import Reporter
from .session import Session

# A level, and what was found.
Diagnosis = tuple[str, str]
NEEDED_MEMORY = NEEDED_DISK = 4 * 2**30
QUIET_SPREAD, IDLE_PERCENT = 0.05, 15


def _interpreters(session: Session) -> Iterator[Diagnosis]:
    yield "ok", f"Python {session.interpreter.version}: {session.interpreter.path}"
    for version in SUPPORTED_PYTHONS:
        if shutil.which(f"python{version}"):
            try:
                Interpreter.find(f"python{version}")
            except UserError as error:
                yield "note", str(error)


def _machine(session: Session) -> Iterator[Diagnosis]:
    yield "ok", f"{session.series.cpu}, {session.settings.threads} thread(s)"
    yield "ok", f"Series {session.series.name}"
    if session.series.flags:
        flags = session.redactor.listed_settings(session.series.flags)
        yield "note", f"{flags} makes this a series of its own. Unset it to leave."
    if ignored := overridden():
        yield "ok", f"Set here, and kept from the benchmarks: {', '.join(ignored)}"
    if (memory := machine.available_memory()) < NEEDED_MEMORY:
        yield "note", f"Only {memory / 2**30:.1f} GiB of memory. Free 4 GiB, or cells may skip."
    if (disk := shutil.disk_usage(session.project.state.parent).free) < NEEDED_DISK:
        yield "note", f"Only {disk / 2**30:.1f} GiB of disk. Free 4 GiB for the environments."


def _noise() -> Iterator[Diagnosis]:
    if (busy := psutil.cpu_percent(0.5)) > IDLE_PERCENT:
        yield "note", f"Other programs use {busy:.0f}% of the CPU. Stop them before measuring."
    deciles = statistics.quantiles(repeat("sum(range(10_000))", number=100, repeat=100), n=10)
    spread = (deciles[-1] - deciles[0]) / deciles[4]
    text = f"A fixed loop varies by {spread:.0%} between its 10th and 90th percentiles."
    if spread > QUIET_SPREAD:
        yield "note", f"{text} Do not read smaller changes from separate runs."
    else:
        yield "ok", text


def _frameworks(session: Session, folder: Path) -> Iterator[Diagnosis]:
    devices = ["cpu", "gpu"] if machine.may_have_gpu() else ["cpu"]
    if "gpu" not in devices:
        yield "ok", "No GPU driver, so the GPU backends will skip."
    declarations = (each.asking_for(session.chosen_backends) for each in session.declarations)
    used = {name for declaration in declarations for name in declaration.backends}
    # A benchmark that runs as it is written names none, and every worker loads NumPy.
    used = used or {NUMPY.name}
    wanted = (backend for backend in BACKENDS.values() if backend.name in used)
    one_each = {(b.framework, b.device): b for b in wanted if b.device in devices}
    cells = [Cell("doctor", "", "", b.name, (), str(folder)) for b in one_each.values()]
    target = session.target(Side(session.project.git.commit("HEAD")), cells)
    for cell in cells:
        name = cell.backend_name
        try:
            with Group(session.engine) as group:
                life = group.add(target, cell, folder / name)
                life.start()
        except CellError as error:
            if error.status.broken:
                yield "fault", f"{name} does not start: {error.reason}. Correct its version."
            else:
                yield "note", f"{name} will skip: {error.reason}"
            continue
        found = life.environment
        versions = ", ".join(f"{package} {v}" for package, v in found["versions"].items())
        yield "ok", f"{cell.backend.framework} on {found['device']}: {versions}"
        if life.caveat:
            yield "note", life.caveat


def diagnose(options: Options, reporter: Reporter) -> Iterator[Diagnosis]:
    try:
        session = Session.open(options, reporter)
        yield from _interpreters(session)
        yield from _machine(session)
        yield from _noise()
        with session.project.claim() as folder:
            yield from _frameworks(session, folder)
    except UserError as error:
        yield "fault", str(error)
