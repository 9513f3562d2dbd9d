"""The Python that the benchmark environments are made from."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from ..errors import UserError

# Those that are searched for. A later one may be named, and runs whatever installs on it.
SUPPORTED = ("3.11", "3.12", "3.13", "3.14")
PROBE = "import sys; print('%d.%d' % sys.version_info[:2]); print(sys.executable)"


def _output(*command: str) -> str:
    return subprocess.check_output(
        command, text=True, timeout=30, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def _candidates(version: str) -> Iterator[str]:
    name = f"python{version}"
    yield from (sys.executable, name)
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/{name}"), reverse=True))
    with suppress(OSError, subprocess.SubprocessError):
        yield _output("uv", "python", "find", "--no-project", "--system", version).strip()


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str

    @classmethod
    def find(cls, name: str | None) -> "Interpreter":
        name = name or sys.executable
        remedy = f"Give --python the full path of a Python {SUPPORTED[0]} or later."
        if not (executable := shutil.which(name)):
            raise UserError(f"There is no program {name!r}. {remedy}")
        try:
            version, path = _output(executable, "-c", PROBE).splitlines()
        except (OSError, ValueError, subprocess.SubprocessError):
            raise UserError(
                f"{executable} does not run as a Python; an inactive pyenv shim is one cause. "
                f"{remedy}"
            ) from None
        if Version(version) < Version(SUPPORTED[0]):
            raise UserError(f"{executable} is Python {version}, which is too old. {remedy}")
        return cls(Path(path), version)

    @classmethod
    def search(cls, version: str) -> "Interpreter | None":
        """The running one, or one on PATH, in pyenv or known to uv."""
        for name in _candidates(version):
            with suppress(UserError):
                if (found := cls.find(name)).version == version:
                    return found
        return None
