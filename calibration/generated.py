"""A made-up history of the standard suite, with known answers. Nothing in it was measured."""

import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from phasebench.errors import Status
from phasebench.measure.cell import Cell
from phasebench.measure.journal import Entry
from phasebench.measure.phases import Phase
from phasebench.measure.settings import PROFILES
from phasebench.project.git import Git
from phasebench.project.selection import Selection, load_classes
from phasebench.results.outcome import Outcome
from phasebench.results.record import Record
from phasebench.results.series import Series
from phasebench.results.sheet import Sheet
from phasebench.results.store import Store

ROOT = Path(__file__).resolve().parents[1]
SERIES = Series("Generated CPU", "", 2, "3.11", "")
STATS = ("stats_ci_99_a", "stats_ci_99_b", "stats_q_25", "stats_q_75")
COLUMNS = ["result", "params", "version", "started_at", *STATS, "stats_repeat", "samples"]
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
        cold = (1 if cell.backend.mode == "compiled" else 0.1) * ((size / 20) ** 2 if grows else 1)
        return cold / 10 if phase.name == "cached" else cold
    if cell.benchmark == "eigh.Eigh" and cell.backend.compiles:
        return 1e-5 * EIGH_CROSSOVER
    speed = 1 if not cell.backend.compiles else 2 if cell.backend.mode == "compiled" else 0.1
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


def _record(cell: Cell, phase: Phase, value: float) -> Record:
    versions = {"numpy": "2.0.0", cell.backend.framework: "1.0.0"}
    environment = {"python": "3.11.0", "versions": versions, "device": "cpu", "threads": 2}
    entry = Entry(cell.asv_name(phase), Status.OK, "", cell.version, environment=environment)
    entry.measured_at = 1_700_000_000_000
    if phase.name == "whole_run":
        curve = [1 / step for step in range(1, 501)]
        entry.extra = {"loss": curve, "elapsed": [value * n for n in range(1, 501)], "fit": curve}
        entry.extra |= {"target": curve, "test_loss": 0.1, "correlation": 0.5}
    stats = dict(zip(STATS, (value * k for k in (0.97, 1.03, 0.99, 1.01)), strict=True))
    samples = [value * (0.97 + step / 150) for step in range(10)]
    columns = {"result": value, **stats, "stats_repeat": 10, "samples": samples}
    return Record(cell.method(phase), cell.asv_params, entry, columns)


def generate(
    folder: Path,
    commits: Sequence[str],
    tweak: Tweak = lambda *_: 1,
    machine: dict[str, str] | None = None,
    profile: str = "standard",
    noise: float = 0,
) -> Store:
    store, machine = Store(folder / ".asv/results", print), machine or SERIES.machine()
    classes, name = load_classes(ROOT / "benchmarks"), machine["machine"]
    plans, scatter = Selection(PROFILES[profile]).plans(classes), random.Random(0)
    store.describe_machine(name, machine)
    store.add_to_catalogue(
        {
            (method := next(owner.cells()).method(phase)): {
                "name": method,
                "code": "generated",
                "params": [list(map(repr, values)) for values in owner.params],
                "param_names": owner.param_names,
                "type": "time" if phase.unit == "seconds" else "track",
                "unit": phase.unit,
                "version": owner.version,
            }
            for owner in classes
            for phase in owner.phases
        }
    )
    skips = [Outcome.skipped(*skip).record for plan in plans for skip in plan.skips]
    for number, commit in enumerate(commits):
        records = skips + [
            _record(cell, phase, model(cell, phase) * factor * scatter.lognormvariate(0, noise))
            for plan in plans
            for cell, phases in plan.cells.items()
            for phase in phases
            if (factor := tweak(number, cell, phase))
        ]
        header = {
            "version": 2,
            "python": "3.11",
            "requirements": {},
            "env_vars": {},
            "commit_hash": commit,
            "date": 1000 * (1_700_000_000 + 3600 * number),
            "env_name": "virtualenv-py3.11",
            "params": machine | {"python": "3.11"},
            "result_columns": COLUMNS,
        }
        shared = {record.method: {"started_at": header["date"]} for record in records}
        current = {record.entry.name: record for record in records}
        series = asdict(SERIES) | {"cpu": machine["cpu"]}
        path = store.root / name / f"{commit[:8]}-{header['env_name']}.json"
        Sheet(header, series, shared, current).write(path)
    return store
