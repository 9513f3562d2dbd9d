"""Targets for a project whose asv config has build or install commands of its own.

There is no telling what such commands do, so each commit gets an environment.
"""

import os
import re
from pathlib import Path

from packaging.utils import canonicalize_name

from ..asv.internals import DEFAULT_COMMANDS, read_command
from ..model.target import Target, modules_in
from ..project.config import CONFIG, as_variables, values_of_asv
from ..project.layout import Project
from ..project.pyproject import ANY_LOCK, PDM_LOCK, POETRY_LOCK, UV_LOCK, package_name
from .environments import Environments, Steps
from .installer import LONGEST_INSTALL, run_install_step
from .recipe import pinned_by, steps_to_add
from .side import Side

BUILD_TOOLS = ["pip", "setuptools", "wheel", "build"]


def _locks_named(commands: str, source: Path) -> list[str]:
    """Return the lock files that a config's own commands read, or whose tools they run."""
    readers = {
        UV_LOCK: r"\buv (sync|export|run)\b",
        POETRY_LOCK: r"\bpoetry .*\b(install|sync|export)\b",
        PDM_LOCK: r"\bpdm .*\b(install|sync|export)\b",
        "pixi.lock": r"\bpixi\b",
        "Pipfile.lock": r"\bpipenv\b",
    }
    names = {path.name for path in source.iterdir() if ANY_LOCK.fullmatch(path.name)}
    is_run = {name for name, pattern in readers.items() if re.search(pattern, commands)}
    return sorted(is_run | {name for name in names if name in commands})


def _run_commands(project: Project, folder: Path, commit: str, own: dict[str, str]) -> None:
    """Run them with what asv would give them. `own` are the matrix's variables."""
    config = project.config
    values = values_of_asv(config, project.state.parent, folder, commit) | {
        "build_dir": str(folder / "project" / project.subfolder),
        "build_cache_dir": str(folder / "wheels"),
    }
    path = os.pathsep.join([f"{folder}/bin", *os.get_exec_path()])
    variables = {**as_variables(values), "PATH": path, **own}
    timeout = config.get("install_timeout", LONGEST_INSTALL)
    for key, default in DEFAULT_COMMANDS.items():
        commands = config.get(key, default)
        for command in [commands] if isinstance(commands, str) else commands:
            wheels = list((folder / "wheels").glob("*.whl"))
            wheel = {"wheel_file": str(wheels[0])} if len(wheels) == 1 else {}
            words, given, accepted, place = read_command(command, values | wheel)
            place = place or values["build_dir"]
            run_install_step(words, Path(place), variables | given, accepted, timeout)


def target_by_own_commands(
    environments: Environments, project: Project, side: Side, steps: Steps
) -> Target:
    """`steps` come before the commands."""
    variables = project.matrix(environments.version).env

    def build(folder: Path) -> None:
        environments.create(folder, [BUILD_TOOLS, *steps])
        project.git.check_out(side.commit, folder / "project")
        (folder / "wheels").mkdir()
        _run_commands(project, folder, side.commit, variables)
        environments.fill(folder, steps_to_add(side.packages))

    commands = [project.config.get(key) for key in DEFAULT_COMMANDS]
    recipe = side.commit, project.subfolder, commands, steps, variables, side.packages
    folder = environments.provide("env", recipe, build)
    source = folder / "project" / project.subfolder
    names = filter(None, [package_name(source), project.config.get("project")])
    return Target(
        folder / "bin/python",
        modules=modules_in(source, source / "src"),
        pinned=pinned_by([*steps, side.packages], source),
        source=source,
        own_names=frozenset(map(canonicalize_name, names)),
        installed_from=(f"the commands in {CONFIG}", *_locks_named(str(commands), source)),
    )
