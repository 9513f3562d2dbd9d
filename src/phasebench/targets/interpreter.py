"""The Python that the benchmark environments are made from."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from ..errors import UserError
from ..model.settings import SUPPORTED_PYTHONS

PROBE = "import sys; print('%d.%d' % sys.version_info[:2]); print(sys.executable)"


def _output(*command: str, **variables: str) -> str:
    return subprocess.check_output(
        command,
        env=os.environ | variables,
        text=True,
        timeout=30,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str

    @classmethod
    def find(cls, name: str | None) -> "Interpreter":
        name = name or sys.executable
        remedy = f"Give --python the full path of a Python {SUPPORTED_PYTHONS[0]} or later."
        if not (executable := shutil.which(name)):
            raise UserError(f"There is no program {name!r}. {remedy}")
        try:
            version, path = _output(executable, "-c", PROBE).splitlines()
        except (OSError, ValueError, subprocess.SubprocessError):
            raise UserError(
                f"{executable} does not run as a Python; an inactive pyenv shim is one cause. "
                f"{remedy}"
            ) from None
        if Version(version) < Version(SUPPORTED_PYTHONS[0]):
            raise UserError(f"{executable} is Python {version}, which is too old. {remedy}")
        return cls(Path(path), version)

    @classmethod
    def search(cls, version: str) -> "Interpreter | None":
        """Return the running Python if it has this version, or else the one that uv finds."""
        from uv import find_uv_bin

        # uv sees only pyenv's active version unless the others are on the path.
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        inactive = map(str, sorted(pyenv.glob("versions/*/bin")))
        path = os.pathsep.join([*os.get_exec_path(), *inactive])
        running = cls.find(None)
        if running.version == version:
            return running
        try:
            command = find_uv_bin(), "python", "find", "--no-project", "--system", version
            return cls.find(_output(*command, PATH=path).strip())
        except subprocess.CalledProcessError:
            return None
