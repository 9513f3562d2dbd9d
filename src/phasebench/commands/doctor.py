"""`phasebench doctor`: what works on this machine, and the remedy for what does not."""

import os
import shutil
import statistics
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from timeit import repeat

import psutil

from ..backends import BACKENDS
from ..errors import CellError, UserError
from ..measure import host
from ..measure.cell import Cell
from ..measure.isolation import DROPPED, FLAG_VARIABLES
from ..measure.process import Worker
from ..project.interpreter import SUPPORTED, Interpreter
from ..report.terminal import say
from .context import Context

# A level, and what was found.
Finding = tuple[str, str]
STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}
ONE_PER_FRAMEWORK = ("numpy", "scipy", "jax-jit", "nabla-compile")
NEEDED_MEMORY = NEEDED_DISK = 4 * 2**30
QUIET_SPREAD, IDLE_PERCENT = 0.05, 15


def _interpreters(context: Context) -> Iterator[Finding]:
    yield "ok", f"Python {context.interpreter.version}: {context.interpreter.path}"
    for version in SUPPORTED:
        if shutil.which(f"python{version}"):
            try:
                Interpreter.find(f"python{version}")
            except UserError as error:
                yield "note", str(error)


def _machine(context: Context) -> Iterator[Finding]:
    yield "ok", f"{context.series.cpu}, {context.settings.threads} thread(s)"
    yield "ok", f"Series {context.series.name}"
    if context.series.flags:
        yield "note", f"{context.series.flags} makes this a series of its own. Unset it to leave."
    if ignored := sorted(filter(DROPPED.match, os.environ.keys() - set(FLAG_VARIABLES))):
        yield "ok", f"Set here, and kept from the benchmarks: {', '.join(ignored)}"
    if (memory := host.available_memory()) < NEEDED_MEMORY:
        yield "note", f"Only {memory / 2**30:.1f} GiB of memory. Free 4 GiB, or cells may skip."
    if (disk := shutil.disk_usage(context.project.state.parent).free) < NEEDED_DISK:
        yield "note", f"Only {disk / 2**30:.1f} GiB of disk. Each environment needs 1.3 GiB."


def _noise() -> Iterator[Finding]:
    if (busy := psutil.cpu_percent(0.5)) > IDLE_PERCENT:
        yield "note", f"Other programs use {busy:.0f}% of the CPU. Stop them before measuring."
    deciles = statistics.quantiles(repeat("sum(range(10_000))", number=100, repeat=100), n=10)
    spread = (deciles[-1] - deciles[0]) / deciles[4]
    text = f"A fixed loop varies by {spread:.0%} between its 10th and 90th percentiles."
    if spread > QUIET_SPREAD:
        yield "note", f"{text} Do not read smaller changes from separate runs."
    else:
        yield "ok", text


def _frameworks(context: Context, folder: Path) -> Iterator[Finding]:
    python = context.install(context.environment(folder), context.project.git.commit("HEAD"))
    names = list(ONE_PER_FRAMEWORK)
    if host.may_have_gpu():
        names += ["jax-jit-gpu", "nabla-compile-gpu"]
    else:
        yield "ok", "No GPU driver, so the GPU backends will skip."
    cores = host.usable_cores()[: context.settings.threads]
    for name in names:
        cell = Cell("doctor", "", "", name, (), str(folder))
        try:
            with Worker(str(python), cell, context.settings, folder / name, cores) as worker:
                found = worker.receive()
        except CellError as error:
            if error.status.broken:
                remedy = f"Delete {python.parents[1]}, or correct the pins."
                yield "fault", f"{name} does not start: {error.reason}. {remedy}"
            else:
                yield "note", f"{name} will skip: {error.reason}"
            continue
        versions = ", ".join(
            f"{package} {version}" for package, version in found["versions"].items()
        )
        yield "ok", f"{BACKENDS[name].framework} on {found['device']}: {versions}"
        if found.get("supported_upstream") is False:
            yield (
                "note",
                "nabla supports only MAX nightlies. Reproduce on one before reporting to it.",
            )


def _findings(arguments: Namespace) -> Iterator[Finding]:
    try:
        context = Context.of(arguments)
        yield from _interpreters(context)
        yield from _machine(context)
        yield from _noise()
        with context.project.claim() as folder:
            yield from _frameworks(context, folder)
    except UserError as error:
        yield "fault", str(error)


def main(arguments: Namespace) -> int:
    faulty = False
    for level, text in _findings(arguments):
        say(f"{level:6}{text}", STYLES[level])
        faulty |= level == "fault"
    return 2 if faulty else 0
