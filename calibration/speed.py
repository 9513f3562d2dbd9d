"""How soon does a verdict come, and is it right?

    .venv/bin/python -m calibration.speed FOLDER CASE [--comparisons 20] [--busy-loops 0]

The cases are docs, compile, many, here, and optimistix, which needs `--repo` with a clone of that
library. All run at default settings. FOLDER keeps the reports, so a second run resumes.
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path
from statistics import median

from phasebench.project.git import Git

from .load import busy_loops
from .projects import PHASEBENCH, commit, compared, make_project, seconds_of

WORKLOAD = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark(backends=["jax-jit"], index={numbers})
class Cells(Workload):
    def inputs(self):
        return Inputs(args=(np.linspace(0, 1, 64, dtype=np.float32),))

    def jax(self, mode):
        import library

        return mode.compile(library.function(self.index))
"""
# Each step is a loop of its own, so the compile grows with them. The call hardly does, and
# its result stays the same.
UNROLLED = """
import jax

def function(index):
    def run(x):
        for step in range({steps}):
            x = jax.lax.fori_loop(0, 2, lambda _, x: jax.numpy.cos(x[::-1] + step), x)
        return jax.lax.fori_loop(0, 100_000, lambda _, x: jax.numpy.cos(x), x)

    return run
"""
LOOPS = """
import jax

def function(index):
    steps = round((200 + index) * (1.1 if index == {slower} else 1))
    return lambda x: jax.lax.fori_loop(0, steps, lambda _, x: jax.numpy.cos(x), x)
"""
SOLVERS = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark(
    backends=["jax-jit"],
    solver=["BFGS", "NonlinearCG", "LevenbergMarquardt", "Dogleg", "Newton", "Chord"],
)
class Solve(Workload):
    def inputs(self):
        return Inputs(args=(np.linspace(0.5, 1, 100, dtype=np.float32),))

    def jax(self, mode):
        import optimistix as optx

        def residuals(y, _):
            return y**3 + 0.5 * y[::-1] + y - 2

        solver = getattr(optx, self.solver)(rtol=1e-5, atol=1e-5)
        solve = optx.root_find if self.solver in ("Newton", "Chord") else optx.least_squares
        return mode.compile(lambda y: solve(residuals, solver, y, throw=False).value)
"""
COMPILE_STEPS, SLOWER_CELL = 50, 17
# It changes one line of a solver.
OPTIMISTIX_HEAD = "6415ab1"


def prepare(project: Path, case: str, repo: str | None) -> None:
    if case == "optimistix":
        Git(project.parent)("clone", "--quiet", "--", str(repo), project.name)
        Git(project)("checkout", "--quiet", OPTIMISTIX_HEAD)
        subprocess.run([*PHASEBENCH, "init"], cwd=project, check=True, capture_output=True)
        (example,) = project.glob("*benchmarks/example.py")
        example.write_text(SOLVERS)
    elif case == "compile":
        library = {"library.py": UNROLLED.format(steps=COMPILE_STEPS)}
        make_project(project, WORKLOAD.format(numbers=[0]), library)
        commit(project, {"library.py": UNROLLED.format(steps=round(1.3 * COMPILE_STEPS))})
    else:
        numbers = list(range(1 if case == "here" else 50))
        make_project(
            project, WORKLOAD.format(numbers=numbers), {"library.py": LOOPS.format(slower=-1)}
        )
        slower = {"library.py": LOOPS.format(slower=SLOWER_CELL)}
        commit(project, slower if case == "many" else {"tests/test_it.py": "", "docs/it.md": ""})
    # This builds the environments, and writes their bytecode.
    seconds_of(project, "compare", "HEAD~1", "HEAD", "-b", r"peakmem.*(, 0|BFGS')\)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("case", choices=["docs", "compile", "many", "here", "optimistix"])
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--busy-loops", type=int, default=0)
    parser.add_argument("--repo")
    arguments = parser.parse_args()
    folder, case, count = arguments.folder, arguments.case, arguments.comparisons
    folder.mkdir(parents=True, exist_ok=True)
    if not (project := folder / case).exists():
        prepare(project, case, arguments.repo)
    if case == "here":
        print(f"{median(seconds_of(project, 'run', '--here') for _ in range(count)):.1f} s")
        return
    with busy_loops(arguments.busy_loops):
        files = (folder / f"{case}-{arguments.busy_loops}-{index}.json" for index in range(count))
        reports = [compared(project, file, "HEAD~1", "HEAD") for file in files]
    flagged = [
        cell for r in reports for cell in r["cells"] if cell["change"] in ("slower", "faster")
    ]
    print(f"verdicts: {dict(Counter(report['verdict'] for report in reports))}")
    for name, times in Counter(
        f"{c['change']} {c['phase']} {c['params']}" for c in flagged
    ).items():
        print(f"{name}: {times} of {count}")
    if flagged:
        before, ratio = (median(cell[key] for cell in flagged) for key in ("before", "ratio"))
        print(f"median of those: {before:.3g} s, and a ratio of {ratio:.2f}")
    print(f"median time: {median(report['seconds'] for report in reports):.1f} s")


if __name__ == "__main__":
    main()
