"""What GitHub's runner gives a step, and what it takes back."""

import json
import os
from pathlib import Path
from typing import Any

from ..errors import UserError

# The workflows upload and download this folder as an artifact.
REPORTS = Path(".asv/reports")
PAIRED_JSON = REPORTS / "paired.json"


def variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise UserError(f"{name} is not set. This step runs in a GitHub Actions workflow.")
    return value


def event() -> Any:
    return json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes())


def add_to_summary(markdown: str) -> None:
    with Path(variable("GITHUB_STEP_SUMMARY")).open("a", encoding="utf-8") as summary:
        summary.write(markdown)


def set_output(name: str, value: object) -> None:
    with Path(variable("GITHUB_OUTPUT")).open("a", encoding="utf-8") as output:
        output.write(f"{name}={value}\n")
