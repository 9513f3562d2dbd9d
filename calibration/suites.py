"""Is `compare` right, and quick, on the real commits and benchmarks of public libraries?

    .venv/bin/python -m calibration.suites FOLDER LIBRARY --repo PATH_OR_URL [--beside-asv 3]

It compares each of the library's last ten commits with its parent. It then makes
one function 5% slower, and compares that ten times. No benchmark is edited. FOLDER keeps the clone
and every result, so a second run resumes.
"""

import argparse
import ast
import json
import os
import shutil
import subprocess
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Any

from phasebench.project.config import CONFIG, read_config
from phasebench.project.git import Git
from phasebench.targets.interpreter import Interpreter

from . import plain_asv
from .projects import commit, compared, seconds_of

COMMITS, PLANTED_SHARE = 10, 0.05
# Both sides have this around the function's body, so that the share is all that differs.
LINGERING = """\
_clock = __import__("time").perf_counter
_began = _clock()
try:
{body}finally:
    _until = _clock()
    _until += {share} * (_until - _began)
    while _clock() < _until:
        pass
"""


@dataclass(frozen=True)
class Library:
    commit: str
    selection: tuple[str, ...]  # of at least 20 cells
    file: str
    function: str  # the one that is made slower
    config_folder: str
    python: str
    needs_network: str = ""  # a file of benchmarks, which neither tool is given


LIBRARIES = {
    "networkx": Library(
        "cfc6b79fc",
        (
            *("-b", r"classes.GraphBenchmark.time_(add_nodes_from|copy|subgraph)\("),
            *("-b", "AllShortestPathsGrid", "-b", "CommonNeighbors.time_star_center_rim"),
            *("-b", "NonNeighbors.time_path_center"),
        ),
        "networkx/classes/graph.py",
        "add_nodes_from",
        "benchmarks",
        "3.12",
        "benchmark_algorithms.py",
    ),
    "packaging": Library(
        "053c8846", (), "src/packaging/_parser.py", "parse_requirement", "", "3.11"
    ),
}


def with_lingering(source: str, name: str, share: float) -> str:
    """Return the source, with a function that spins for this share of the time that it took."""
    functions = (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.FunctionDef))
    function = next(each for each in functions if each.name == name)
    first = function.body[1 if ast.get_docstring(function) else 0]
    lines, start, end = source.splitlines(keepends=True), first.lineno - 1, function.end_lineno
    body = textwrap.indent(textwrap.dedent("".join(lines[start:end])), "    ")
    wrapped = textwrap.indent(LINGERING.format(body=body, share=share), " " * first.col_offset)
    return "".join([*lines[:start], wrapped, *lines[end:]])


def _leave_out(config_folder: Path, file: str) -> None:
    """Point the config at a copy of the benchmarks that lacks this file, and that git ignores."""
    kept, config = config_folder / "kept", config_folder / CONFIG
    shutil.copytree(config_folder / "benchmarks", kept, ignore=shutil.ignore_patterns(file))
    (config_folder / ".gitignore").write_text("kept\n")
    config.write_text(json.dumps(read_config(config) | {"benchmark_dir": kept.name}))


def prepare(project: Path, library: Library, repo: str) -> None:
    Git(project.parent)("clone", "--quiet", "--", repo, project.name)
    git = Git(project)
    git("checkout", "--quiet", "-B", "main", library.commit)
    source = (project / library.file).read_text()
    for tag, share in (("untouched", 0), ("planted", PLANTED_SHARE)):
        commit(project, {library.file: with_lingering(source, library.function, share)})
        git("tag", tag)
    if library.needs_network:
        _leave_out(project / library.config_folder, library.needs_network)
    # This builds the environment, which every comparison below then finds.
    seconds_of(project, "list")


def asv_continuous(project: Path, library: Library, head: str, file: Path) -> dict[str, Any]:
    """It gets a virtual environment too, in place of the conda that a config may ask for."""
    if not file.exists():
        asv = plain_asv.command(project / ".git/machines.json")
        environment = f"--environment=virtualenv:{library.python}"
        folder = project / library.config_folder
        python = Interpreter.search(library.python)
        assert python, f"Python {library.python} is not installed"
        path = os.pathsep.join([str(python.path.parent), plain_asv.search_path()])
        variables = os.environ | {"PATH": path}

        def run(*arguments: str) -> subprocess.CompletedProcess[str]:
            command = [*asv, *arguments]
            return subprocess.run(
                command, cwd=folder, env=variables, capture_output=True, text=True
            )

        run("machine", "--yes")
        run("setup", environment)
        started = monotonic()
        done = run("continuous", f"{head}^", head, environment, *library.selection)
        assert "CHANGED" in done.stdout, done.stdout + done.stderr
        flagged = [row for row in done.stdout.splitlines() if row.startswith(("| + ", "| - "))]
        file.write_text(json.dumps({"flagged": flagged, "seconds": monotonic() - started}))
    return dict(json.loads(file.read_text()))


def _changes(report: dict[str, Any], change: str) -> list[dict[str, Any]]:
    return [cell for cell in report["cells"] if cell["change"] == change]


def print_reports(title: str, reports: list[dict[str, Any]]) -> None:
    print(f"{title}: {dict(Counter(report['verdict'] for report in reports))}")
    for report in reports:
        cells = len({cell["label"] for cell in report["cells"]})
        print(
            f"  {report['head'][:8]} {report['verdict']}, {cells} cells, {report['seconds']:.0f} s"
        )
        for cell in _changes(report, "slower") + _changes(report, "faster"):
            print(f"    {cell['label']} {cell['phase']}: {cell['ratio']:.3f}")
    print(f"  median time: {median(report['seconds'] for report in reports):.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--repo", required=True)
    parser.add_argument("--planted", type=int, default=10, help="how often the plant is compared")
    parser.add_argument("--beside-asv", type=int, default=3, help="how many commits asv also gets")
    arguments = parser.parse_args()
    folder, name, library = arguments.folder, arguments.library, LIBRARIES[arguments.library]
    folder.mkdir(parents=True, exist_ok=True)
    if not (project := folder / name).exists():
        prepare(project, library, arguments.repo)

    def compare(head: str, stem: object) -> dict[str, Any]:
        report = folder / f"{name}-{stem}.json"
        return compared(project, report, f"{head}^", head, *library.selection)

    commits = Git(project)("rev-list", "--first-parent", f"-{COMMITS}", library.commit).split()
    print_reports("real commits", [compare(each, each[:8]) for each in commits])
    if arguments.planted:
        print_reports("planted", [compare("planted", n) for n in range(arguments.planted)])
    for each in commits[: arguments.beside_asv]:
        run = asv_continuous(project, library, each, folder / f"{name}-{each[:8]}.asv")
        print(f"asv, {each[:8]}: flags {len(run['flagged'])}, in {run['seconds']:.0f} s")


if __name__ == "__main__":
    main()
