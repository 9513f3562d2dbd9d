"""A made-up history of the standard suite, with known answers. Nothing in it was measured."""

import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from phasebench.asv.internals import Matrix, result_header
from phasebench.model.cell import Cell
from phasebench.model.phases import Phase
from phasebench.model.settings import PROFILES
from phasebench.project.git import Git
from phasebench.project.listing import load_declarations
from phasebench.project.selection import Selection
from phasebench.results.commit import CommitResults
from phasebench.results.files import file_name
from phasebench.results.result import Result
from phasebench.results.series import Series
from phasebench.results.store import Store

ROOT = Path(__file__).resolve().parents[1]
SERIES = Series("Generated CPU", "", 2, "3.11", "")
EIGH_CROSSOVER = 200
# What to multiply a value by, given its commit's number. None leaves the result out.
Tweak = Callable[[int, Cell, Phase], float | None]


def model(cell: Cell, phase: Phase) -> float:
    """JAX overtakes at EIGH_CROSSOVER, and compiling a stack or an unrolled loop is quadratic."""
    axes: dict[str, Any] = dict(cell.axes)
    size = next((value for value in axes.values() if isinstance(value, int)), 100)
    if phase.unit != "seconds":
        return 2e8 if phase.unit == "bytes" else 1e-7
    if phase.compiling:
        grows = axes.get("style") == "unrolled" or axes.get("strategy") == "device"
        cold = (1 if cell.backend.compiles_functions else 0.1) * ((size / 20) ** 2 if grows else 1)
        return cold / 10 if phase.name == "cached" else cold
    if cell.benchmark == "eigh.Eigh" and cell.backend.compiles:
        return 1e-5 * EIGH_CROSSOVER
    speed = 1 if not cell.backend.compiles else 2 if cell.backend.compiles_functions else 0.1
    return 1e-5 * size / speed / (2 if axes.get("style") == "unrolled" else 1)


def make_repository(folder: Path, subjects: Sequence[str]) -> list[str]:
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "asv.conf.json", folder)
    git, stream = Git(folder), ""
    for index, subject in enumerate(subjects):
        stream += f"commit refs/heads/main\ncommitter g <> {1_700_000_000 + 3600 * index} +0000\n"
        stream += f"data {len(subject.encode())}\n{subject}\n"
    git("init", "--quiet", "--initial-branch=main")
    git("fast-import", "--quiet", given=stream)
    return [commit.hash for commit in git.timeline("HEAD")]


@cache
def _result(cell: Cell, phase: Phase, value: float, profile: str) -> Result:
    versions = {"numpy": "2.0.0", cell.backend.framework: "1.0.0"}
    environment = {"python": "3.11.0", "versions": versions, "device": "cpu", "threads": 2}
    extra: dict[str, Any] = {}
    if phase.name == "whole_run":
        curve = [1 / step for step in range(1, 501)]
        extra = {"loss": curve, "elapsed": [value * n for n in range(1, 501)], "fit": curve}
        extra |= {"target": curve, "test_loss": 0.1, "correlation": 0.5}
    samples = [value * (1 + step / 150) for step in (0, -4, -3, -2, -1, 1, 2, 3, 4)]
    result = Result.measured(cell, phase, samples, environment=environment, extra=extra)
    return replace(result, measured_at=1_700_000_000_000, profile=profile)


def _noise(phase: Phase, of_times: float) -> float:
    """A program's buffers are exact, and a process's peak nearly so."""
    return of_times if phase.unit == "seconds" else of_times / 10 * (phase.name == "peak_memory")


def generate(
    folder: Path,
    commits: Sequence[str],
    tweak: Tweak = lambda *_: 1,
    machine: dict[str, str] | None = None,
    profile: str = "standard",
    noise: float = 0,
) -> Store:
    store, machine = Store(folder / ".asv/results", print), machine or SERIES.machine()
    declarations, name = load_declarations(ROOT / "benchmarks"), machine["machine"]
    plans, scatter = Selection(PROFILES[profile]).plans(declarations), random.Random(0)
    store.describe_machine(name, machine)
    for declaration in declarations:
        store.add_to_catalogue(declaration.catalogue())
    for number, commit in enumerate(commits):
        results = [skip for plan in plans for skip in plan.skips] + [
            _result(
                cell,
                phase,
                model(cell, phase) * factor * scatter.lognormvariate(0, _noise(phase, noise)),
                profile,
            )
            for plan in plans
            for cell, phases in plan.cells.items()
            for phase in phases
            if (factor := tweak(number, cell, phase))
        ]
        date = 1_700_000_000 + 3600 * number
        header = result_header(Matrix({}, {}, {}), machine, "3.11", commit, date)
        shared = {result.subject.method: {"started_at": header["date"]} for result in results}
        current = {result.subject.name: result for result in results}
        about = {"series": asdict(SERIES) | {"cpu": machine["cpu"]}}
        CommitResults(header, about, shared, current).write(store.root / name / file_name(header))
    return store
