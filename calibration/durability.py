"""Does `kill -9` at a random moment lose a saved result, or does a planted step get found?

    .venv/bin/python -m calibration.durability kills FOLDER
    .venv/bin/python -m calibration.durability step FOLDER

Each makes 20 commits in a scratch clone, and measures NumPy and JAX cells over them.
"""

import argparse
import json
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from phasebench.project.git import Git

from .verdicts import commit_units, make_clone, pattern, units_per_call

COMMITS, PLANTED_AT, KILLS = 20, 12, 20
PLANTED, UNTOUCHED = "recurrence, NumPy", "eigh, NumPy"
PHASEBENCH = (sys.executable, "-m", "phasebench")


def saved(root: Path) -> dict[tuple[Any, ...], float]:
    export = [*PHASEBENCH, "export", "--format=json"]
    done = subprocess.run(export, cwd=root, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    return {
        (row["commit"], row["benchmark"], row["backend"], str(row["params"])): row["value"]
        for row in json.loads(done.stdout)
        if row["status"] == "ok" and not row["superseded"]
    }


def kill_repeatedly(root: Path, options: list[str], delays: list[float]) -> list[int]:
    """How many results were saved after each kill. It fails if one is lost or changed."""
    known, counts = saved(root), []
    for delay in delays:
        quiet = subprocess.DEVNULL
        run = subprocess.Popen([*PHASEBENCH, "run", *options], cwd=root, stdout=quiet, stderr=quiet)
        with suppress(subprocess.TimeoutExpired):
            run.wait(delay)
        run.kill()
        run.wait()
        now = saved(root)
        assert known.items() <= now.items(), f"lost: {known.items() - now.items()}"
        known = now
        counts.append(len(now))
    return counts


def _history(folder: Path, units: int) -> tuple[Git, list[str]]:
    git = make_clone(folder)
    git("checkout", "--quiet", "--detach", "untouched")
    commits = [
        # An entry that no cell reads makes each commit differ.
        commit_units(git, {"commit": number, PLANTED: units * (number >= PLANTED_AT)})
        for number in range(COMMITS)
    ]
    return git, commits


def kills(folder: Path) -> None:
    git, commits = _history(folder, 0)
    chosen = ["-b", "Recurrence", "--no-confirm", "--no-site"]
    subprocess.run([*PHASEBENCH, "check", "-b", "Recurrence.*numpy"], cwd=git.root, check=True)
    # Up to the time of a whole commit on this machine, so that the kills fall in all its stages.
    started = monotonic()
    subprocess.run([*PHASEBENCH, "run", commits[0], *chosen], cwd=git.root, check=True)
    seconds = monotonic() - started
    delays = [random.uniform(0, seconds) for _ in range(KILLS)]
    counts = kill_repeatedly(git.root, ["untouched..HEAD", *chosen], delays)
    assert counts[0] < counts[-1], "nothing was saved between the kills, so they prove nothing"
    print(f"Saved after each kill: {counts}. None was lost.")
    known = saved(git.root)
    measured = [commit for commit in commits if any(key[0] == commit for key in known)]
    asv = [sys.executable, "-m", "asv"]
    subprocess.run([*asv, "publish"], cwd=git.root, check=True)
    graphs = (git.root / ".asv/asv-html/graphs").glob("arch-*/**/*.time_*.json")
    points = [point for graph in graphs for _, point in json.loads(graph.read_bytes())]
    plotted = sum(value is not None for point in points for value in point or ())
    print(f"asv publish plotted {plotted} of {len(known)} results.")
    assert plotted == len(known)
    (machine,) = (path.name for path in (git.root / ".asv/results").glob("*/"))
    ends = [measured[0], measured[-1]]
    subprocess.run([*asv, "compare", f"--machine={machine}", *ends], cwd=git.root, check=True)


def step(folder: Path) -> None:
    git, commits = _history(folder, round(units_per_call(folder)[PLANTED] * 0.2))
    benches = [f"--bench={pattern(name, 'time_steady')}" for name in (PLANTED, UNTOUCHED)]
    subprocess.run([*PHASEBENCH, "run", "untouched..HEAD", *benches], cwd=git.root, check=True)
    print(f"20% was planted in {PLANTED} at {commits[PLANTED_AT][:8]}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=("kills", "step"))
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    {"kills": kills, "step": step}[arguments.experiment](arguments.folder)


if __name__ == "__main__":
    main()
