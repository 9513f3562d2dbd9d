"""Targets for a user's project, whose commits hold its code and say what it requires."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from ..asv.internals import DEFAULT_COMMANDS, Matrix, read_command
from ..model.target import Target, modules_in
from ..project import pins
from ..project.git import Git
from ..project.packaging import Packaging, lock_folder, read_pyproject
from . import requirements
from .environments import UNINSTALL, Environments
from .installer import LONGEST_INSTALL, run_install_step
from .recipe import Recipe, checkout_of, pinned_by, steps_to_add
from .side import Side


def _add_listed(
    recipe: Recipe, lines: list[str], folder: Path, otherwise: list[str], *options: str
) -> bool:
    """Add a step for these requirements, and return whether it reads files in the folder."""
    listed = requirements.self_contained(lines, folder)
    if listed is None:
        recipe.source = folder
        recipe.steps.append([*options, *otherwise])
    elif listed:
        recipe.steps.append([*options, *listed])
    return listed is None


def package_recipe(
    environments: Environments, source: Path, identity: str, packaging: Packaging
) -> Recipe:
    """`identity` stands for all that `source` holds."""
    recipe = Recipe(source=source)
    reads_files = False
    if packaging.requirements and (source / "requirements.txt").exists():
        lines = pins.lines_of((source / "requirements.txt").read_bytes())
        reads_files |= _add_listed(recipe, lines, source, ["--requirement", "requirements.txt"])
    if packaging.package:
        recipe.code.append(environments.built(source, identity))
    # An older commit may not have the lock yet.
    if packaging.locked and (folder := lock_folder(source)):
        locked = requirements.of_lock(source, packaging)
        reads_files |= _add_listed(recipe, locked, folder, locked, "--no-deps")
    elif packaging.package:
        (built,) = metadata.distributions(path=[str(recipe.code[0])])
        # The installer resolves the extras and markers. The package itself is then removed, so
        # that all commits which require the same can share the environment.
        itself = f".[{','.join(packaging.extras)}]" if packaging.extras else "."
        recipe.steps.append([itself, *requirements.of_groups(source, packaging.groups)])
        recipe.steps.append([UNINSTALL, built.name])
        recipe.identities += sorted(built.requires or ())
    else:
        wanted = requirements.of_groups(source, packaging.groups)
        if packaging.locked:
            wanted += read_pyproject(source).get("project", {}).get("dependencies", [])
        recipe.steps.append(wanted)
    if reads_files:
        recipe.identities.append(f"{source}:{identity}")
    if packaging.on_path:
        recipe.code += [source / "src", source]
    return recipe


@dataclass(frozen=True)
class PackageBuilder:
    environments: Environments
    config: dict[str, Any]
    config_folder: Path
    matrix: Matrix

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
        recipe.steps = [*self.matrix.install_steps(), *recipe.steps, *steps_to_add(side.packages)]
        target = recipe.target(self.environments)
        return replace(target, modules=target.modules | modules_in(source, source / "src"))

    def _by_own_commands(self, git: Git, commit: str, packages: Sequence[str]) -> Target:
        """There is no telling what such commands do, so each commit gets an environment."""

        def build(folder: Path) -> None:
            tools = ["pip", "setuptools", "wheel", "build"]
            self.environments.create(folder, [tools, *self.matrix.install_steps()])
            git.check_out(commit, folder / "project")
            (folder / "wheels").mkdir()
            self._run_commands(folder, commit)
            self.environments.fill(folder, steps_to_add(packages))

        commands = [self.config.get(key) for key in DEFAULT_COMMANDS]
        recipe = commit, self._subfolder, commands, self.matrix, tuple(packages)
        folder = self.environments.provide("env", recipe, build)
        source = folder / "project" / self._subfolder
        pinned = pinned_by([*self.matrix.install_steps(), packages], source)
        return Target(folder / "bin/python", (), modules_in(source, source / "src"), pinned=pinned)

    def _run_commands(self, folder: Path, commit: str) -> None:
        """Run the config's build and install commands, with what asv would give them."""
        values = {
            "project": str(self.config.get("project", "project")),
            "conf_dir": str(self.config_folder),
            "env_name": folder.name,
            "env_dir": str(folder),
            "env_type": "virtualenv",
            "commit": commit,
            "build_dir": str(folder / "project" / self._subfolder),
            "build_cache_dir": str(folder / "wheels"),
        }
        variables = {f"ASV_{name.upper()}": value for name, value in values.items()}
        variables["PATH"] = os.pathsep.join([f"{folder}/bin", *os.get_exec_path()])
        variables |= {"ASV": "true", **self.matrix.env}
        timeout = self.config.get("install_timeout", LONGEST_INSTALL)
        for key, default in DEFAULT_COMMANDS.items():
            commands = self.config.get(key, default)
            for command in [commands] if isinstance(commands, str) else commands:
                wheels = list((folder / "wheels").glob("*.whl"))
                wheel = {"wheel_file": str(wheels[0])} if len(wheels) == 1 else {}
                words, own, accepted, place = read_command(command, values | wheel)
                place = place or values["build_dir"]
                run_install_step(words, Path(place), variables | own, accepted, timeout)
