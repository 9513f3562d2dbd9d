"""Does `phasebench compare` raise false alarms on identical code, under a user's conditions?

    .venv/bin/python -m calibration.identical FOLDER [--comparisons 20]

The cells are those that such conditions make noisiest: threads, several cores, and the allocator.
FOLDER keeps a scratch project and every report, so a second run resumes.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median

from .projects import commit, compared, make_project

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--comparisons", type=int, default=20)
    arguments = parser.parse_args()
    project = arguments.folder / "project"
    if not project.exists():
        make_project(project, WORKLOADS, {"library.py": "# one\n"})
        commit(project, {"library.py": "# another\n"})
    reports = [
        compared(project, arguments.folder / f"{index}.json", "HEAD~1", "HEAD", "--all")
        for index in range(arguments.comparisons)
    ]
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
