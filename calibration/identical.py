"""Does `phasebench compare` raise false alarms on identical code, under a user's conditions?

    .venv/bin/python -m calibration.identical FOLDER [--comparisons 20]

The cells are those that such conditions make noisiest: threads, several cores, and the allocator.
FOLDER keeps a scratch project and every report, so a second run resumes.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import median
from time import monotonic

from phasebench.project.git import Git

WORKLOADS = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)

@benchmark(backends=["numpy"])
class Threaded(Workload):
    def inputs(self):
        return Inputs(args=(normal(400, 400),))

    def numpy(self, mode):
        return lambda x: x @ x

@benchmark(backends=["numpy"])
class Allocating(Workload):
    def inputs(self):
        return Inputs(args=(normal(120_000),))

    def numpy(self, mode):
        return lambda x: np.stack([x * k for k in range(6)]).sum(axis=0)

@benchmark(backends=["jax-jit"])
class Step(Workload):
    def inputs(self):
        return Inputs(args=(normal(256, 256),), state=[normal(256, 256) / 16] * 3)

    def jax(self, mode):
        import jax

        def loss(weights, x):
            for each in weights:
                x = jax.numpy.tanh(x @ each)
            return (x**2).mean()

        def step(weights, x):
            value, slopes = jax.value_and_grad(loss)(weights, x)
            return [w - 1e-4 * s for w, s in zip(weights, slopes)], value

        return mode.compile(step)
"""
PHASEBENCH = (sys.executable, "-m", "phasebench")


def make_project(folder: Path) -> None:
    folder.mkdir(parents=True)
    git = Git(folder)
    git("init", "--quiet")
    (folder / "requirements.txt").write_text("numpy\njax\n")
    subprocess.run([*PHASEBENCH, "init"], cwd=folder, check=True, capture_output=True)
    (folder / "benchmarks/example.py").write_text(WORKLOADS)
    for comment in ("one", "another"):
        (folder / "library.py").write_text(f"# {comment}\n")
        git("add", "--all")
        git.as_phasebench("commit", "--quiet", "--message", comment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--comparisons", type=int, default=20)
    arguments = parser.parse_args()
    project = arguments.folder / "project"
    if not project.exists():
        make_project(project)
    reports = []
    for index in range(arguments.comparisons):
        file = arguments.folder / f"{index}.json"
        if not file.exists():
            started = monotonic()
            command = [*PHASEBENCH, "compare", "HEAD~1", "HEAD", f"--json={file}"]
            subprocess.run(command, cwd=project, capture_output=True)
            report = json.loads(file.read_text()) | {"seconds": monotonic() - started}
            file.write_text(json.dumps(report))
        reports.append(json.loads(file.read_text()))
    alarms = sum(
        any(
            cell["change"] not in ("same", "unsure") or cell["result_change"] for cell in r["cells"]
        )
        for r in reports
    )
    print(f"flags anything: {alarms} of {len(reports)}")
    print(f"verdicts: {dict(Counter(report['verdict'] for report in reports))}")
    print(f"median time: {median(report['seconds'] for report in reports):.0f} s")


if __name__ == "__main__":
    main()
