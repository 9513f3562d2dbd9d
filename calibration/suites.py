"""Is `compare` right on benchmarks that public libraries have already?

    .venv/bin/python -m calibration.suites FOLDER LIBRARY --repo PATH_OR_URL [--comparisons 3]

It compares two commits that differ by a comment, and then one with a planted slowdown. No benchmark
is edited. Plain `asv continuous` runs beside it on an asv suite, and asv's discovery is held
against ours. FOLDER keeps the clone and every result, so a second run resumes.
"""

import argparse
import json
import os
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Any

from phasebench.project.git import Git
from phasebench.session.options import Options
from phasebench.session.reporter import Reporter
from phasebench.session.session import Session

from . import plain_asv
from .projects import commit, compared


@dataclass(frozen=True)
class Library:
    commit: str
    selection: tuple[str, ...]
    file: str
    line: str  # the plant follows it
    plant: str
    config_folder: str = ""  # of an asv suite
    python: str = ""


LIBRARIES = {
    "xarray": Library(
        "b1c1dc549",
        (
            "-b",
            r"SwapDims.*\(1000\)",
            "-b",
            "DatasetBinaryOp",
            "-b",
            r"Accessor.time_\w*year.*stand",
        ),
        "xarray/core/dataset.py",
        "        result_dims = {dims_dict.get(dim, dim) for dim in self.dims}\n",
        "        sum(range(10_000))\n",
        "asv_bench",
        "3.11",
    ),
    "networkx": Library(
        "cfc6b79fc",
        ("-b", r"GraphBenchmark.time_(add_nodes_from|remove_nodes_from|copy)\('(Di)?Graph"),
        "networkx/classes/graph.py",
        "            self._node[n].update(newdict)\n",
        "            sum(range(10))\n",
        "benchmarks",
        "3.12",
    ),
    "optimistix": Library(
        "HEAD",
        (
            *("--pytest=benchmarks", "-k", "runtime and not scipy and (problem0] or problem1])"),
            # Its benchmarks import SciPy, which only earlier releases of JAX brought along.
            *("--base-with=scipy", "--head-with=scipy"),
        ),
        "optimistix/_solver/quasi_newton.py",
        "        inner = tree_dot(grad_diff, y_diff)\n",
        "        inner *= jax.lax.fori_loop(0, 3000, lambda _, x: jnp.cos(x), inner) < 2\n",
    ),
}


def prepare(project: Path, library: Library, repo: str) -> None:
    Git(project.parent)("clone", "--quiet", "--", repo, project.name)
    git = Git(project)
    git("checkout", "--quiet", "-B", "main", library.commit)
    git("tag", "untouched")
    text = (project / library.file).read_text()
    assert library.line in text
    for tag, changed in (
        ("planted", text.replace(library.line, library.line + library.plant)),
        ("identical", f"{text}# A comment\n"),
    ):
        commit(project, {library.file: changed})
        git("tag", tag)


def asv_continuous(project: Path, library: Library, head: str, file: Path) -> dict[str, Any]:
    """It gets a virtual environment too, in place of the conda that these configs ask for."""
    if not file.exists():
        asv = plain_asv.command(project / ".git/machines.json")
        subprocess.run([*asv, "machine", "--yes"], check=True, capture_output=True)
        options = [f"--environment=virtualenv:{library.python}", *library.selection]
        started = monotonic()
        done = subprocess.run(
            [*asv, "continuous", "untouched", head, *options],
            cwd=project / library.config_folder,
            env=os.environ | {"PATH": plain_asv.search_path()},
            capture_output=True,
            text=True,
        )
        assert "CHANGED" in done.stdout, done.stdout + done.stderr
        flagged = [row for row in done.stdout.splitlines() if row.startswith(("| + ", "| - "))]
        file.write_text(json.dumps({"flagged": flagged, "seconds": monotonic() - started}))
    return dict(json.loads(file.read_text()))


def print_discovery(project: Path, library: Library) -> None:
    (catalogue,) = (project / library.config_folder).glob("**/results/benchmarks.json")
    theirs = json.loads(catalogue.read_text())
    del theirs["version"]
    ours = Session.open(Options(project=project), Reporter()).catalogue()
    fields = "params", "param_names", "version"
    alike = [n for n in theirs if n in ours and all(ours[n][f] == theirs[n][f] for f in fields)]
    print(f"asv lists {len(theirs)} benchmarks and we {len(ours)}, of which {len(alike)} alike")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--repo", required=True)
    parser.add_argument("--comparisons", type=int, default=3)
    arguments = parser.parse_args()
    folder, name, library = arguments.folder, arguments.library, LIBRARIES[arguments.library]
    folder.mkdir(parents=True, exist_ok=True)
    if not (project := folder / name).exists():
        prepare(project, library, arguments.repo)
    for head, count in (("planted", 1), ("identical", arguments.comparisons)):
        stems = [f"{name}-{head}-{index}" for index in range(count)]
        options = "untouched", head, *library.selection
        reports = [compared(project, folder / f"{stem}.json", *options) for stem in stems]
        print(f"{head}: {dict(Counter(report['verdict'] for report in reports))}")
        print(f"  median time: {median(report['seconds'] for report in reports):.0f} s")
        for cell in (cell for report in reports for cell in report["cells"] if cell["why"]):
            print(
                f"  {cell['label']} {cell['phase']} {cell['ratio']:.2f}: {cell['why']['summary']}"
            )
        if library.config_folder:
            runs = [asv_continuous(project, library, head, folder / f"{s}.asv") for s in stems]
            print(
                f"  asv flags something in {sum(bool(run['flagged']) for run in runs)} of {count}"
            )
            print(f"  asv's median time: {median(run['seconds'] for run in runs):.0f} s")
    if library.config_folder:
        print_discovery(project, library)


if __name__ == "__main__":
    main()
