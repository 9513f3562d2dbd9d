"""The Python that the benchmark environments are made from."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError

SUPPORTED = ("3.11", "3.12", "3.13")
PROBE = "import sys; print('%d.%d' % sys.version_info[:2]); print(sys.executable)"


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str

    @classmethod
    def find(cls, name: str | None) -> "Interpreter":
        name = name or sys.executable
        remedy = f"Give --python the full path of a Python {SUPPORTED[0]} to {SUPPORTED[-1]}."
        if not (executable := shutil.which(name)):
            raise UserError(f"There is no program {name!r}. {remedy}")
        try:
            answer = subprocess.check_output(
                [executable, "-c", PROBE],
                text=True,
                timeout=30,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            version, path = answer.splitlines()
        except (OSError, ValueError, subprocess.SubprocessError):
            raise UserError(
                f"{executable} does not run as a Python; an inactive pyenv shim is one cause. "
                f"{remedy}"
            ) from None
        if version not in SUPPORTED:
            raise UserError(f"{executable} is Python {version}, which has no pins. {remedy}")
        return cls(Path(path).resolve(), version)
