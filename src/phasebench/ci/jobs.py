"""The two jobs that measure a pull request. They run its code, so they hold no write token."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from .. import cli
from ..errors import UserError
from ..model import phases
from ..model.redaction import Redactor
from ..model.settings import Settings
from ..project.config import find_config
from ..project.diff import Diff
from ..project.layout import Project
from ..project.listing import load_declarations
from ..project.selection import Selection, cells_of
from ..report.comparison import MARKDOWN_LIMIT, fenced
from ..report.terminal import warn
from ..targets.interpreter import Interpreter
from .runner import PAIRED_JSON, REPORTS, add_to_summary, event

# GitHub checks out the pull request merged into its base, which is the first parent.
BASE, HEAD = "HEAD^1", "HEAD"
# Below this, asv flags identical code on shared runners.
ASV_FACTOR = "1.5"
ACCEPT_LINE = re.compile(r"^phasebench-accept:[ \t]*(\S.*?)\s*$", re.MULTILINE)


def _diff(project: Project) -> tuple[Diff, Interpreter]:
    """Return the change, and the Python to which its pins apply."""
    diff = Diff(project, project.git.commit(BASE), project.git.commit(HEAD))
    own = Interpreter.find(None)
    needed = diff.best_python(own.version)
    return diff, own if needed == own.version else Interpreter.find(f"python{needed}")


def paired() -> int:
    REPORTS.mkdir(parents=True, exist_ok=True)
    report = REPORTS / "paired.md"
    options = [f"--markdown={report}", f"--json={PAIRED_JSON}"]
    description = event()["pull_request"]["body"] or ""
    options += [f"--accept={pattern}" for pattern in ACCEPT_LINE.findall(description)]
    # `compare` meets the same fault, and puts it in the report.
    with suppress(UserError):
        options.append(f"--python={_diff(Project.find(Path.cwd()))[1].path}")
    code = cli.main(["compare", BASE, HEAD, *options])
    if report.exists():
        add_to_summary(report.read_text(encoding="utf-8"))
    return code


def _asv_table(project: Project) -> str:
    diff, python = _diff(project)
    selection = Selection(Settings.read().profile, phases=phases.BY_TURNS)
    plans = selection.plans(load_declarations(project.benchmarks, project.sources, warn))
    cells = cells_of(diff.affected(plans, python.version))
    patterns = [f"^{re.escape(cell.asv_name(phase))}$" for cell in cells for phase in cells[cell]]
    if not patterns:
        return "The change affects no selected cell."
    asv = [sys.executable, "-m", "asv"]
    path = os.pathsep.join([str(python.path.parent), os.environ["PATH"]])
    subprocess.run([*asv, "machine", "--yes"], check=True, stdout=subprocess.DEVNULL)
    options = ["--factor", ASV_FACTOR, "--no-only-changed", f"--python={python.version}"]
    options.append(f"--config={find_config(Path.cwd())}")
    commits = [project.git.commit(name) for name in (BASE, HEAD)]
    done = subprocess.run(
        [*asv, "continuous", *commits, *options, *(f"--bench={pattern}" for pattern in patterns)],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    output = Redactor(project.root).text(done.stdout)
    (REPORTS / "continuous.log").write_text(output, encoding="utf-8")
    lines = output.splitlines()
    start = next((n for n, line in enumerate(lines) if line.startswith("| Change")), None)
    if start is None:
        # It prints none if any benchmark failed on either side.
        return "\n".join([f"asv gave no table and exited {done.returncode}.", *lines[-40:]])
    return "\n".join(lines[start:])


def continuous() -> int:
    """Plain asv's opinion, for the summary. The paired verdict decides the check."""
    REPORTS.mkdir(parents=True, exist_ok=True)
    try:
        table = _asv_table(Project.find(Path.cwd()))
    except UserError as error:
        table = str(error)
    print(table)
    add_to_summary(
        f"**asv continuous, factor {ASV_FACTOR}** (for information)\n\n"
        f"{fenced(table[:MARKDOWN_LIMIT])}\n"
    )
    return 0
