"""Targets for a user's project, whose commits hold its code and say what it requires."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ..asv.internals import DEFAULT_COMMANDS, Matrix, read_command
from ..model.target import Target, modules_in
from ..project import pins
from ..project.config import CONFIG, as_variables, values_of_asv
from ..project.git import Git
from ..project.packaging import Packaging
from ..project.pyproject import (
    ANY_LOCK,
    PDM_LOCK,
    POETRY_LOCK,
    PYPROJECT,
    UV_LOCK,
    is_package,
    lock_file,
    package_name,
    uv_settings,
)
from . import requirements
from .environments import UNINSTALL, Environments
from .installer import LONGEST_INSTALL, run_install_step
from .locks import resolve
from .recipe import Recipe, checkout_of, pinned_by, steps_to_add
from .side import Side

REQUIREMENTS = "requirements.txt"


def _add_requirements_file(recipe: Recipe, source: Path, identity: str) -> None:
    lines = pins.lines_of((source / REQUIREMENTS).read_bytes())
    listed = requirements.self_contained(lines, source)
    if listed is None:
        listed = ["--requirement", str(source / REQUIREMENTS)]
        recipe.identities.append(identity)
    recipe.steps.append(listed)
    recipe.installed_from.append(REQUIREMENTS)


def _add_own_requirements(recipe: Recipe, source: Path, packaging: Packaging) -> None:
    groups = requirements.of_groups(source, packaging.groups)
    if not recipe.code:
        recipe.steps.append(groups)
        return
    (built,) = metadata.distributions(path=[str(recipe.code[0])])
    # The installer resolves the extras and markers. The package itself is then removed, so that
    # all commits which require the same can share the environment.
    itself = f".[{','.join(packaging.extras)}]" if packaging.extras else "."
    recipe.steps += [[itself, *groups], [UNINSTALL, built.name]]
    recipe.identities += sorted(built.requires or ())


def package_recipe(
    environments: Environments, source: Path, identity: str, packaging: Packaging
) -> Recipe:
    """`identity` stands for all that `source` holds."""
    packaging = packaging.offered_by(source)
    lock = None if packaging.as_asv_does else lock_file(source)
    resolved = resolve(environments, source, identity, packaging, lock)
    recipe = Recipe(source=source)
    packages = [source] if is_package(source) else []
    if resolved:
        recipe.steps.append([*resolved.step])
        recipe.source = resolved.folder
        recipe.identities.append(resolved.identity)
        recipe.pinned = resolved.names if lock else pinned_by([], source)
        packages += resolved.members
    if packages:
        python = None
        if any(key.startswith("no-build-isolation") for key in uv_settings(source)):
            python = environments.with_packages(
                recipe.steps, recipe.source, recipe.identities, "build"
            )
        recipe.code.append(environments.built(packages, identity, python))
    if (source / REQUIREMENTS).exists() and not (lock or packaging.as_asv_does):
        _add_requirements_file(recipe, source, identity)
    if not resolved:
        _add_own_requirements(recipe, source, packaging)
    if lock:
        recipe.installed_from.append(lock.name)
    elif resolved or packages or packaging.groups:
        recipe.installed_from.append(PYPROJECT if (source / PYPROJECT).exists() else "setup.py")
    if source not in packages:
        recipe.code += [source / "src", source]
    return recipe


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


@dataclass(frozen=True)
class PackageBuilder:
    environments: Environments
    config: dict[str, Any]
    config_folder: Path
    matrix: Matrix
    tools: list[str]  # what its benchmarks need, whether or not the project names it

    @property
    def _subfolder(self) -> str:
        return str(self.config.get("repo_subdir", ""))

    def build(self, git: Git, side: Side, frameworks: Collection[str]) -> Target:
        packaging = Packaging.in_config(self.config)
        if packaging is None:
            return self._by_own_commands(git, side.commit, side.packages)
        source = checkout_of(self.environments, git, side.commit) / self._subfolder
        identity = f"{side.commit}:{self._subfolder}"
        recipe = package_recipe(self.environments, source, identity, packaging)
        first = [*self.matrix.install_steps(), *filter(None, [self.tools])]
        recipe.steps = [*first, *recipe.steps, *steps_to_add(side.packages)]
        target = recipe.target(self.environments)
        modules = target.modules | modules_in(source, source / "src")
        return replace(target, modules=modules, source=source)

    def _by_own_commands(self, git: Git, commit: str, packages: Sequence[str]) -> Target:
        """There is no telling what such commands do, so each commit gets an environment."""

        def build(folder: Path) -> None:
            tools = ["pip", "setuptools", "wheel", "build", *self.tools]
            self.environments.create(folder, [tools, *self.matrix.install_steps()])
            git.check_out(commit, folder / "project")
            (folder / "wheels").mkdir()
            self._run_commands(folder, commit)
            self.environments.fill(folder, steps_to_add(packages))

        commands = [self.config.get(key) for key in DEFAULT_COMMANDS]
        recipe = commit, self._subfolder, commands, self.matrix, (*packages, *self.tools)
        folder = self.environments.provide("env", recipe, build)
        source = folder / "project" / self._subfolder
        names = filter(None, [package_name(source), self.config.get("project")])
        return Target(
            folder / "bin/python",
            modules=modules_in(source, source / "src"),
            pinned=pinned_by([*self.matrix.install_steps(), packages], source),
            source=source,
            own_names=frozenset(map(canonicalize_name, names)),
            installed_from=(f"the commands in {CONFIG}", *_locks_named(str(commands), source)),
        )

    def _run_commands(self, folder: Path, commit: str) -> None:
        """Run the config's build and install commands, with what asv would give them."""
        values = values_of_asv(self.config, self.config_folder, folder, commit) | {
            "build_dir": str(folder / "project" / self._subfolder),
            "build_cache_dir": str(folder / "wheels"),
        }
        path = os.pathsep.join([f"{folder}/bin", *os.get_exec_path()])
        variables = {**as_variables(values), "PATH": path, **self.matrix.env}
        timeout = self.config.get("install_timeout", LONGEST_INSTALL)
        for key, default in DEFAULT_COMMANDS.items():
            commands = self.config.get(key, default)
            for command in [commands] if isinstance(commands, str) else commands:
                wheels = list((folder / "wheels").glob("*.whl"))
                wheel = {"wheel_file": str(wheels[0])} if len(wheels) == 1 else {}
                words, own, accepted, place = read_command(command, values | wheel)
                place = place or values["build_dir"]
                run_install_step(words, Path(place), variables | own, accepted, timeout)
