"""How soon does a verdict come, and is it right?

    .venv/bin/python -m calibration.speed FOLDER CASE [--comparisons 10]

The case `docs` changes no code, `compile` makes one compile 30% slower, and `thousand` makes one of
1,000 plain asv benchmarks three times slower. FOLDER keeps the reports, so a second run resumes.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median

from phasebench.project.git import Git

from .projects import commit, compared, make_project, seconds_of

WORKLOAD = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark(backends=["jax-jit"])
class Loops(Workload):
    def inputs(self):
        return Inputs(args=(np.linspace(0, 1, 64, dtype=np.float32),))

    def jax(self, mode):
        import library

        return mode.compile(library.run)
"""
# Each step is a loop of its own, so the compile grows with them. The call hardly does, and
# its result stays the same.
UNROLLED = """
import jax

def run(x):
    for step in range({steps}):
        x = jax.lax.fori_loop(0, 2, lambda _, x: jax.numpy.cos(x[::-1] + step), x)
    return jax.lax.fori_loop(0, 100_000, lambda _, x: jax.numpy.cos(x), x)
"""
# So many take about 2.6 s to compile.
COMPILE_STEPS = 85
CONFIG = '{"version": 1, "project": "many", "repo": ".", "environment_type": "virtualenv"}'
PLAIN = "def time_{n}():\n    library.work_{n}()\n"
WORK = "def work_{n}():\n    return sum(range({steps}))\n"
SLOWER = 617


def _library_of_a_thousand(factor: int) -> dict[str, str]:
    steps = {n: 1000 * (factor if n == SLOWER else 1) for n in range(1000)}
    return {"library.py": "\n".join(WORK.format(n=n, steps=own) for n, own in steps.items())}


def prepare(project: Path, case: str) -> None:
    if case == "thousand":
        project.mkdir()
        Git(project)("init", "--quiet")
        plain = "\n".join(["import library", *(PLAIN.format(n=n) for n in range(1000))])
        files = {"asv.conf.json": CONFIG, "benchmarks/__init__.py": "", "benchmarks/many.py": plain}
        commit(project, files | _library_of_a_thousand(1))
        commit(project, _library_of_a_thousand(3))
        return
    make_project(project, WORKLOAD, {"library.py": UNROLLED.format(steps=COMPILE_STEPS)})
    slower = {"library.py": UNROLLED.format(steps=round(1.3 * COMPILE_STEPS))}
    commit(project, slower if case == "compile" else {"tests/test_it.py": "", "docs/it.md": ""})
    if case == "compile":
        # This builds the environment, and writes its bytecode.
        seconds_of(project, "check")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("case", choices=["docs", "compile", "thousand"])
    parser.add_argument("--comparisons", type=int, default=10)
    arguments = parser.parse_args()
    folder, case, count = arguments.folder, arguments.case, arguments.comparisons
    folder.mkdir(parents=True, exist_ok=True)
    if not (project := folder / case).exists():
        prepare(project, case)
    files = (folder / f"{case}-{index}.json" for index in range(count))
    reports = [compared(project, file, "HEAD~1", "HEAD") for file in files]
    flagged = [
        cell for r in reports for cell in r["cells"] if cell["change"] in ("slower", "faster")
    ]
    print(f"verdicts: {dict(Counter(report['verdict'] for report in reports))}")
    for name, times in Counter(
        f"{c['change']} {c['benchmark']} {c['phase']}" for c in flagged
    ).items():
        print(f"{name}: {times} of {count}")
    if flagged:
        before, ratio = (median(cell[key] for cell in flagged) for key in ("before", "ratio"))
        print(f"median of those: {before:.3g} s, and a ratio of {ratio:.2f}")
    print(f"median time: {median(report['seconds'] for report in reports):.1f} s")


if __name__ == "__main__":
    main()
