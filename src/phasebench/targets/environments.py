"""The folders that targets are made of: environments, checkouts and built packages.

Each is named by its recipe, so that commits, sides and commands with the same recipe share it.
It is never changed once built. One that has moved, or has lost or changed a file, is built again.
"""

import json
import os
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ..backends.catalogue import PACKAGES
from ..project.pyproject import PYPROJECT, uv_settings
from .installer import (
    PROJECT_LINK,
    InstallFailed,
    install,
    install_by_uv,
    install_locked,
    run_install_step,
    run_poetry,
    uninstall,
)

MANIFEST = "phasebench-manifest.json"
# It says which command built the folder, and so as of when its packages are the newest.
BUILT_BY = "phasebench-built-by"
# Of each kind, only the most recently used stay. A comparison needs two.
KEPT = 4
UNINSTALL, LOCKED, BY_POETRY, MATCH_PLUG_IN = (
    "uninstall",
    "locked",
    "by Poetry",
    "match the plug-in of",
)
# Each is the arguments of one `pip install`, or UNINSTALL and some packages, or LOCKED and a choice
# of the extras and groups in a pylock.toml, or BY_POETRY and its command, or MATCH_PLUG_IN and a
# framework's package.
Steps = Sequence[Sequence[str]]


def _state(path: str) -> list[int]:
    found = os.lstat(path)
    return [found.st_size, found.st_mtime_ns]


def _is_intact(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        files = json.loads((folder / MANIFEST).read_bytes())
        here = all(name.startswith(f"{folder}/") for name in files)
        return here and all(_state(name) == state for name, state in files.items())
    return False


def _write_manifest(folder: Path) -> None:
    files: dict[str, list[int]] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
        files |= {(path := f"{parent}/{name}"): _state(path) for name in names}
    (folder / MANIFEST).write_text(json.dumps(files))


def packages_in(python: Path) -> dict[str, str]:
    folders = list(map(str, python.parents[1].glob("lib/*/site-packages")))
    found = metadata.distributions(path=folders)
    return {canonicalize_name(each.name): each.version for each in found}


def _match_plug_in(python: Path, name: str, is_asked: bool) -> None:
    """Replace any GPU plug-in that is there with the one for the release that is installed now."""
    package, installed = PACKAGES[name][1], packages_in(python)
    present = [each for each in package.gpu_plug_ins if each in installed]
    if not (package.gpu_extra and (present or is_asked)):
        return
    extra = package.gpu_extra(installed[name])
    # A project on CUDA 12 may have no driver for anything later.
    if any("cuda12" in each for each in present):
        extra = "cuda12"
    if present:
        uninstall(python, present)
    install(python, [f"{name}[{extra}]=={installed[name]}"], python.parent)


def _unbuilt(source: Path) -> str:
    file = source / PYPROJECT
    if file.exists() and file.read_bytes().startswith(BOM_UTF8):
        return f"Its {PYPROJECT} starts with a byte-order mark. Save it as UTF-8 without one."
    return f"The package does not build from its {PYPROJECT if file.exists() else 'setup.py'}."


def _use_python_on_path(script: Path) -> None:
    """The package is built once, and then runs in whichever environment its side has."""
    first, _, rest = script.read_bytes().partition(b"\n")
    is_wrapped = rest.startswith(b"'''exec'")  # as installers do where a path is long
    if first.startswith(b"#!") and (b"python" in first or is_wrapped):
        script.write_bytes(b"#!/usr/bin/env python\n" + rest)


def command_that_built(python: Path) -> str:
    file = python.parents[1] / BUILT_BY
    return file.read_text() if file.exists() else str(python)


def discard(python: Path) -> None:
    """Have this interpreter's environment built again when it is next asked for."""
    (python.parents[1] / MANIFEST).unlink(missing_ok=True)


@dataclass(frozen=True)
class Environments:
    root: Path
    interpreter: Path
    version: str  # of the interpreter, such as "3.12"
    command_id: str = ""

    def provide(self, kind: str, recipe: Any, build: Callable[[Path], object]) -> Path:
        digest = sha256(repr((str(self.interpreter.resolve()), recipe)).encode()).hexdigest()
        folder = self.root / f"{kind}-{digest[:16]}"
        if not _is_intact(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                build(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            if (folder / "pyvenv.cfg").exists():
                (folder / BUILT_BY).write_text(self.command_id)
            _write_manifest(folder)
        folder.touch()
        for old in sorted(self.root.glob(f"{kind}-*"), key=os.path.getmtime)[:-KEPT]:
            shutil.rmtree(old)
        return folder

    def create(self, folder: Path, steps: Steps, source: Path | None = None) -> Path:
        """Make a virtual environment, and return its interpreter. The steps run in `source`."""
        run_install_step([self.interpreter, "-I", "-m", "venv", "--without-pip", folder], folder)
        return self.fill(folder, steps, source)

    def fill(self, folder: Path, steps: Steps, source: Path | None = None) -> Path:
        python = folder / "bin" / "python"
        for step in filter(None, steps):
            if step[0] == UNINSTALL:
                uninstall(python, step[1:])
            elif step[0] == LOCKED:
                install_locked(python, step[1:], source or folder)
            elif step[0] == BY_POETRY:
                run_poetry(step[1:], folder, ((source or folder) / PROJECT_LINK).resolve())
            elif step[0] == MATCH_PLUG_IN:
                _match_plug_in(python, step[1], is_asked="asked" in step)
            else:
                install(python, step, source or folder)
        return python

    def with_packages(
        self, steps: Steps, source: Path | None, identities: Sequence[str], owner: str
    ) -> Path:
        """Return the interpreter of an environment that these steps have filled.

        The steps run in `source`, and `identities` stand for what they read there. `owner` is the
        framework that has the environment to itself, so that it does not crowd out the others.
        """
        recipe = [list(step) for step in steps], list(identities)
        folder = self.provide(f"{owner}env", recipe, lambda new: self.create(new, steps, source))
        return folder / "bin/python"

    def built(self, sources: Sequence[Path], identity: str, python: Path | None = None) -> Path:
        """Return a folder that holds the packages in `sources`, without their dependencies.

        `python` is for a build that is not isolated, and has what that needs.
        """

        def build(folder: Path) -> None:
            arguments = ["--no-deps", f"--target={folder}", *map(str, sources)]
            try:
                if uv_settings(sources[0]):
                    install_by_uv(python or self.interpreter, arguments, sources[0])
                else:
                    install(self.interpreter, arguments, folder)
            except InstallFailed as error:
                raise InstallFailed(f"{_unbuilt(sources[0])}\n  {error}") from None
            for script in filter(Path.is_file, folder.glob("bin/*")):
                _use_python_on_path(script)

        return self.provide("package", (identity, [each.name for each in sources]), build)
