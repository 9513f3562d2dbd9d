"""Installs packages as pip would, from the user's own index, and by uv wherever that can."""

import ast
import os
import re
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..errors import UserError
from ..model.children import run_child
from ..model.redaction import Redactor
from ..project.pyproject import PYLOCK, uv_settings

# pip's settings that uv takes as options of the same name, and those that it takes as variables.
# An address can hold a password, which any user could read on a command line.
OPTIONS = ("trusted-host",)
VARIABLES = {
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "find-links": "UV_FIND_LINKS",
    "constraint": "UV_CONSTRAINT",
}
# These have no bearing on what gets installed. Any other setting leaves the work to pip.
HARMLESS = {
    *("timeout", "default-timeout", "retries", "cache-dir", "no-cache-dir", "compile", "quiet"),
    *("disable-pip-version-check", "progress-bar", "no-color", "no-input", "user"),
    *("config-file", "root-user-action", "break-system-packages", "require-virtualenv"),
}
PIP = (sys.executable, "-m", "pip", "--no-input", "--disable-pip-version-check")
LONGEST_INSTALL = 1800
# Beside an exported lock, it links to the folder whose settings the project's own tool reads.
PROJECT_LINK = "project"


class InstallFailed(UserError):
    pass


def _printable(output: str) -> str:
    return Redactor(texts=list(pip_settings().values())).without_secrets(output)


def run_install_step(
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str] | None = None,
    accepted: Collection[int] | None = (0,),
    timeout: float = LONGEST_INSTALL,
) -> str:
    """Return its output. `accepted` holds the exit codes that mean success, or None if all do."""
    variables = {**os.environ, "PIP_USER": "false", **(variables or {})}
    try:
        done = run_child(command, folder, variables, timeout)
    except (FileNotFoundError, subprocess.TimeoutExpired) as error:
        raise InstallFailed(_printable(str(error))) from None
    output, errors = (each.decode(errors="replace") for each in (done.stdout, done.stderr))
    if accepted is not None and done.returncode not in accepted:
        lines = _printable(f"{output}\n{errors}").splitlines()
        kept = [line.strip()[:300] for line in lines if line.strip()]
        # A build's own error comes before pip's general words about it.
        causes = [line for line in kept[:-6] if re.match(r"[\w.]*Error\b", line)]
        last = [*causes[-1:], *kept[-6:]]
        raise InstallFailed("\n  ".join(last) or f"{command[0]} exited with {done.returncode}")
    return output


@cache
def pip_settings() -> dict[str, str]:
    """Return what `pip install` would be configured with, from its files and its variables."""
    listed = run_child([*PIP, "config", "list"]).stdout.decode()
    found = dict(line.split("=", 1) for line in listed.splitlines())
    return {
        name.partition(".")[2]: ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for name, value in found.items()
        if name.startswith(section)
    }


def run_uv(
    arguments: Sequence[str], python: Path, folder: Path, ignored: Collection[str] = ()
) -> str:
    """Run uv with those of pip's settings that it can take, and return its output."""
    from uv import find_uv_bin

    settings = pip_settings()
    options = [f"--{name}={word}" for name in OPTIONS for word in settings.get(name, "").split()]
    options += [f"--python={python}", "--no-python-downloads"]
    own = {} if "--no-config" in arguments else uv_settings(folder)
    if "index-url" in own or any(index.get("default") for index in own.get("index", ())):
        ignored = [*ignored, "index-url"]
    variables = {}
    if own.keys().isdisjoint({"index", "extra-index-url", "index-strategy"}):
        # The indexes are then all pip's, and pip looks at each alike.
        variables["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")
    for name in VARIABLES.keys() & settings.keys() - set(ignored):
        separator = "," if name == "find-links" else " "
        variables[VARIABLES[name]] = separator.join(settings[name].split())
    return run_install_step([find_uv_bin(), *arguments, *options], folder, variables)


def install(python: Path, arguments: Sequence[str], folder: Path) -> None:
    """The arguments are those of `pip install`, which runs in the folder."""
    if pip_settings().keys() <= {*OPTIONS, *VARIABLES, *HARMLESS}:
        # The uv settings that it would find are the working tree's.
        as_pip = ["--no-config", "--no-sources"]
        # uv is stricter than pip and lacks its credentials, so pip has the last word.
        with suppress(InstallFailed):
            run_uv(["pip", "install", *as_pip, *arguments], python, folder)
            return
    run_install_step([*PIP, "--quiet", "--python", python, "install", *arguments], folder)


def install_by_uv(
    python: Path, arguments: Sequence[str], source: Path, ignored: Collection[str] = ()
) -> None:
    """Install with the project's own uv settings. Without any, uv would find the working tree's."""
    options = [] if uv_settings(source) else ["--no-config"]
    run_uv(["pip", "install", *options, *arguments], python, source, ignored)


def install_locked(python: Path, selection: Sequence[str], folder: Path) -> None:
    """Install the pylock.toml in the folder."""
    arguments = [f"--requirement={folder / PYLOCK}", *selection]
    # A lock leaves nothing for a constraint to choose.
    install_by_uv(python, arguments, (folder / PROJECT_LINK).resolve(), ignored=["constraint"])


def run_poetry(command: Sequence[str], environment: Path, source: Path) -> str:
    """Only Poetry knows its own settings, and the passwords of its sources."""
    # It would otherwise make an environment of its own for the checkout.
    variables = {"VIRTUAL_ENV": str(environment), "POETRY_VIRTUALENVS_CREATE": "false"}
    return run_install_step([*command, "--no-interaction", "--no-ansi"], source, variables)


def uninstall(python: Path, packages: Sequence[str]) -> None:
    run_uv(["pip", "uninstall", "--no-config", *packages], python, python.parent)
