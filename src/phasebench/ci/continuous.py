"""Plain asv's opinion on a pull request, which phasebench's own repository asks for."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ..errors import UserError
from ..model import phases
from ..model.redaction import Redactor
from ..model.settings import Settings
from ..project.config import find_config
from ..project.layout import Project
from ..project.listing import load_declarations
from ..project.selection import Selection, cells_of
from ..report.markdown import MARKDOWN_LIMIT, fenced
from .check import change_of
from .runner import REPORTS, add_to_summary

# asv has a row for every combination of parameters, selected or not.
NOT_MEASURED = re.compile(r"\|\s+(\| n/a\s+){3}\|")
# Below this, asv flags identical code on shared runners.
ASV_FACTOR = "1.5"


def _asv_table(project: Project) -> str:
    diff, python = change_of(project)
    selection = Selection(Settings.read().profile, phases=phases.BY_TURNS)
    plans = selection.plans(load_declarations(project.benchmarks))
    cells = cells_of(diff.affected(plans, python.version))
    patterns = [f"^{re.escape(cell.asv_name(phase))}$" for cell in cells for phase in cells[cell]]
    if not patterns:
        return "The change affects no selected cell."
    asv = [sys.executable, "-m", "asv"]
    path = os.pathsep.join([str(python.path.parent), os.environ["PATH"]])
    subprocess.run([*asv, "machine", "--yes"], check=True, stdout=subprocess.DEVNULL)
    options = ["--factor", ASV_FACTOR, "--no-only-changed", f"--python={python.version}"]
    options.append(f"--config={find_config(Path.cwd())}")
    commits = diff.base, diff.head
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
    return "\n".join(line for line in lines[start:] if not NOT_MEASURED.match(line))


def continuous() -> int:
    """It goes into the summary, and fails nothing."""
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
