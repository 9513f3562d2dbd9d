"""Small scratch projects, and timed commands in them."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any

from phasebench.project.git import Git

PHASEBENCH = (sys.executable, "-m", "phasebench")


def commit(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = Git(folder)
    git("add", "--all")
    git.as_phasebench("commit", "--quiet", "--message", f"Write {', '.join(files)}")


def make_project(folder: Path, workloads: str, files: Mapping[str, str]) -> None:
    folder.mkdir(parents=True)
    Git(folder)("init", "--quiet")
    (folder / "requirements.txt").write_text("numpy\njax\n")
    subprocess.run([*PHASEBENCH, "init"], cwd=folder, check=True, capture_output=True)
    commit(folder, {"benchmarks/example.py": workloads, **files})


def seconds_of(folder: Path, *arguments: str) -> float:
    started = monotonic()
    subprocess.run([*PHASEBENCH, *arguments], cwd=folder, capture_output=True)
    return monotonic() - started


def compared(folder: Path, report: Path, *arguments: str) -> dict[str, Any]:
    """Return the report with its `seconds`. One that exists is not made again."""
    if not report.exists():
        seconds = seconds_of(folder, "compare", *arguments, f"--json={report}")
        report.write_text(json.dumps(json.loads(report.read_text()) | {"seconds": seconds}))
    return dict(json.loads(report.read_text()))
