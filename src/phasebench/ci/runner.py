"""What GitHub's runner gives a step, and what it takes back."""

import json
import os
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..report.markdown import Hosted

# The workflows upload and download this folder as an artifact.
REPORTS = Path(".asv/reports")
REPORT = REPORTS / "report.json"


def variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise UserError(f"{name} is not set. This step runs in a GitHub Actions workflow.")
    return value


def event() -> Any:
    return json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes())


def hosted(run: object) -> Hosted:
    repository = f"{variable('GITHUB_SERVER_URL')}/{variable('GITHUB_REPOSITORY')}"
    return Hosted(repository, f"{repository}/actions/runs/{run}")


def add_to_summary(markdown: str) -> None:
    with Path(variable("GITHUB_STEP_SUMMARY")).open("a", encoding="utf-8") as summary:
        summary.write(markdown)


def set_output(name: str, value: object) -> None:
    with Path(variable("GITHUB_OUTPUT")).open("a", encoding="utf-8") as output:
        output.write(f"{name}={value}\n")
