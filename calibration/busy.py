"""Are the figures and findings of `run` true beside other work, and do its ranges hold when idle?

    .venv/bin/python -m calibration.busy FOLDER

It times the steady NumPy, SciPy and JAX cells of `quick`: five times idle, and once under each
load. FOLDER keeps a scratch clone and every run's results, so a second call resumes.
"""

import math
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from statistics import median

from phasebench.errors import Status
from phasebench.project.git import Git
from phasebench.report.findings.estimate import Estimate
from phasebench.results.result import Result
from phasebench.results.store import Store

from .load import busy_loops
from .verdicts import ROOT

IDLE_RUNS = 5
# The number of busy loops, and the seconds for which they work and then rest.
LOADS = {"one busy loop": (1, 1, 0), "two busy loops": (2, 1, 0), "bursts": (2, 1, 1)}
Run = dict[str, Result]


def measure(folder: Path, name: str, load: tuple[int, float, float]) -> Run:
    clone, kept = folder / "clone", folder / name
    if not kept.exists():
        command = [sys.executable, "-m", "phasebench", "run", "--no-site", "--bench=time_steady"]
        command += [f"--backend={each}" for each in ("numpy", "scipy", "jax-eager", "jax-jit")]
        with busy_loops(*load):
            subprocess.run(command, cwd=clone, check=True, capture_output=True)
        (clone / ".asv/results").rename(kept)
    store = Store(kept, print)
    stored = (each for path in store.files() if (each := store.read(path)))
    found = (result for each in stored for result in each.current.values())
    return {r.subject.cell: r for r in found if r.status is not Status.SKIPPED}


def ratios(run: Run) -> dict[tuple[str, str], Estimate]:
    """Between each two backends that ran one variant at one size."""
    return {
        (a, b): Estimate.of(run[a]).over(Estimate.of(run[b]))
        for a, b in combinations(sorted(cell for cell in run if run[cell].ok), 2)
        if (run[a].subject.workload, run[a].subject.axes)
        == (run[b].subject.workload, run[b].subject.axes)
    }


def share(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "clone").exists():
        Git(folder)("clone", "--quiet", str(ROOT), "clone")
    idle = [measure(folder, f"idle {number}", (0, 0, 0)) for number in range(IDLE_RUNS)]
    figures = {cell: median(run[cell].figure or math.nan for run in idle) for cell in idle[0]}
    each = [ratios(run) for run in idle]
    typical = {
        pair: median(r[pair].value for r in each if pair in r) for found in each for pair in found
    }

    print("| load | `disturbed` | `ok` within 1.5 times idle | furthest | rankings against idle |")
    print("|---|--:|--:|--:|--:|")
    loaded = {name: [measure(folder, name, load)] for name, load in LOADS.items()}
    for name, runs in {"idle, five runs": idle, **loaded}.items():
        results = [result for run in runs for result in run.values()]
        factors = [r.value / figures[r.subject.cell] for r in results if r.ok and r.value]
        furthest = max((max(factor, 1 / factor) for factor in factors), default=math.nan)
        against = [
            side * math.log(typical[pair]) < 0
            for run in runs
            for pair, ratio in ratios(run).items()
            if (side := ratio.side_of(1))
        ]
        disturbed, near = [not r.ok for r in results], [1 / 1.5 <= f <= 1.5 for f in factors]
        print(
            f"| {name} | {share(disturbed)} | {share(near)} | {furthest:.2f} | {share(against)} |"
        )

    ranges = [(pair, ratio) for found in each for pair, ratio in found.items()]
    reaches = [math.sqrt(ratio.high / ratio.low) for _, ratio in ranges]
    holding = [ratio.low <= typical[pair] <= ratio.high for pair, ratio in ranges]
    print("\n| idle | |\n|---|--:|")
    print(f"| ranges of a ratio within ±5% | {share([reach <= 1.05 for reach in reaches])} |")
    print(f"| their median | ±{median(reaches) - 1:.1%} |")
    print(f"| ranges that hold the median of the five runs | {share(holding)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
