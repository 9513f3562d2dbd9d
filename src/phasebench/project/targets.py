"""Makes a target of a commit: an environment with what it requires, and its code beside that.

Commits that require the same packages share one environment.
"""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..asv.internals import DEFAULT_COMMANDS, Matrix, read_command
from ..backends.catalogue import FRAMEWORKS
from ..engine.environments import UNINSTALL, Environments
from ..engine.installer import LONGEST_INSTALL, InstallFailed, run_install_step
from ..engine.target import Target, modules_in
from ..host import wants_gpu
from . import pins, requirements
from .git import Git
from .packaging import Packaging, lock_folder, read_pyproject

# The first names the package among frozen workloads, and the second lies beside them.
FRAMEWORK_FILE, FROZEN_DIGEST = "phasebench-framework.json", "suite.sha256"
FROZEN_CONFIG = "phasebench-config.json"  # among them too: the project's own
# All that a release's tree holds.
RELEASE_FILE = "phasebench-release.txt"
PACKAGES = {p.name: (framework, p) for framework in FRAMEWORKS.values() for p in framework.packages}


@dataclass
class Recipe:
    steps: list[list[str]] = field(default_factory=list)
    code: list[Path] = field(default_factory=list)
    # Where the steps read files: that folder, and what stands for its content.
    source: Path | None = None
    identity: str = ""

    def target(self, environments: Environments, owner: str = "") -> Target:
        python = environments.with_packages(self.steps, self.source, self.identity, owner)
        return Target(python, tuple(self.code), modules_in(*self.code))


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _in_brief(error: InstallFailed) -> str:
    return " ".join(str(error).split())[-300:]


def steps_to_add(requirements: Sequence[str], *options: str) -> list[list[str]]:
    """Installs these over what an environment holds, with the packages that go with them."""
    named = {_name(text): text for text in requirements}
    known = [PACKAGES[name][1] for name in named if name in PACKAGES]
    alone = [named.pop(canonicalize_name(p.name)) for p in known if not p.with_dependencies]
    # A companion that is there already might do for this release, and not be its own.
    companions = [name for package in known for name in package.companions]
    steps = [[UNINSTALL, *companions]] * bool(companions)
    steps += [[*options, "--no-deps", *alone]] * bool(alone)
    for package in (package for package in known if wants_gpu()):
        if package.gpu_extra:
            version = named[package.name].partition("==")[2]
            companions.append(f"{package.name}[{package.gpu_extra(version)}]")
    return steps + [[*options, *named.values(), *companions]] * bool(named)


def checkout_of(environments: Environments, git: Git, commit: str) -> Path:
    return environments.provide("checkout", commit, lambda folder: git.check_out(commit, folder))


def site_packages(target: Target) -> list[Path]:
    return list(target.python.parents[1].glob("lib/*/site-packages"))


def installed_packages(target: Target) -> dict[str, str]:
    folders = [str(folder) for folder in (*site_packages(target), *target.path)]
    return {canonicalize_name(d.name): d.version for d in metadata.distributions(path=folders)}


def _suite_recipe(
    environments: Environments, checkout: Path, frameworks: Sequence[str], alone: bool = False
) -> Recipe:
    step = pins.install_step(checkout, frameworks, environments.version, alone)
    return Recipe([step], [(checkout / pins.SUITE).parent])


def of_suite(
    environments: Environments,
    checkout: Path,
    frameworks: Iterable[str],
    packages: Sequence[str] = (),
) -> Target:
    """A framework that does not install costs only its own cells, if any other does."""

    def build(names: Sequence[str], owner: str = "") -> Target:
        is_cut_out = bool(owner) and not FRAMEWORKS[owner].own_environment
        recipe = _suite_recipe(environments, checkout, names, is_cut_out)
        own = [p for p in packages if not owner or owner in pins.frameworks_loading(_name(p))]
        return replace(recipe, steps=recipe.steps + steps_to_add(own)).target(environments, owner)

    groups = pins.by_environment(frameworks)
    shared, built, gaps = groups.pop(""), dict[str, Target](), dict[str, str]()
    try:
        if shared or not groups:
            built[""] = build(shared)
    except InstallFailed:
        # A package that the user asked for has to be there.
        if packages or len(shared) + len(groups) < 2:
            raise
        groups |= {name: [name] for name in shared}
    for name in groups:
        try:
            built[name] = build([name], name)
        except InstallFailed as error:
            causes = filter(None, [_in_brief(error), FRAMEWORKS[name].install_advice])
            gaps[name] = f"{name} does not install: {'. '.join(causes)}"
    if not built or (gaps and packages):
        raise InstallFailed("\n  ".join(gaps.values()))
    interpreters = {name: each.python for name, each in built.items() if name}
    return replace(next(iter(built.values())), interpreters=interpreters, gaps=gaps)


def _package_recipe(
    environments: Environments, source: Path, identity: str, packaging: Packaging
) -> Recipe:
    recipe = Recipe()

    def add_step(lines: list[str], folder: Path, otherwise: list[str], *options: str) -> None:
        if (listed := requirements.self_contained(lines, folder)) is None:
            listed, recipe.source, recipe.identity = otherwise, folder, identity
        recipe.steps.append([*options, *listed] if listed else [])

    if packaging.requirements and (file := source / "requirements.txt").exists():
        add_step(pins.lines_of(file.read_bytes()), source, ["--requirement", file.name])
    if packaging.package:
        recipe.code.append(environments.built(source, identity))
    # An older commit may not have the lock yet.
    if packaging.locked and (folder := lock_folder(source)):
        locked = requirements.of_lock(source, packaging)
        add_step(locked, folder, locked, "--no-deps")
    else:
        wanted = requirements.of_groups(source, packaging.groups)
        for built in metadata.distributions(path=list(map(str, recipe.code))):
            wanted.append(f"{built.name}[{','.join(packaging.extras)}]")
            wanted = requirements.of_package(built, wanted, environments.version)
        if packaging.locked and not packaging.package:
            wanted += read_pyproject(source).get("project", {}).get("dependencies", [])
        recipe.steps.append(wanted)
    if packaging.on_path:
        recipe.code += [source / "src", source]
    return recipe


def _run_commands(config: dict[str, Any], values: dict[str, str], matrix: Matrix) -> None:
    """The config's own build and install commands, with what asv would give them."""
    for key, default in DEFAULT_COMMANDS.items():
        commands = config.get(key, default)
        for command in [commands] if isinstance(commands, str) else commands:
            wheels = list(Path(values["build_cache_dir"]).glob("*.whl"))
            wheel = {"wheel_file": str(wheels[0])} if len(wheels) == 1 else {}
            words, own, accepted, folder = read_command(command, values | wheel)
            variables = {f"ASV_{name.upper()}": value for name, value in values.items()}
            variables["PATH"] = os.pathsep.join([f"{values['env_dir']}/bin", *os.get_exec_path()])
            variables |= {"ASV": "true", **matrix.env, **own}
            timeout = config.get("install_timeout", LONGEST_INSTALL)
            run_install_step(
                words, Path(folder or values["build_dir"]), variables, accepted, timeout
            )


def of_package(
    environments: Environments,
    git: Git,
    commit: str,
    config: dict[str, Any],
    config_folder: Path,
    matrix: Matrix,
    packages: Sequence[str] = (),
) -> Target:
    subfolder, steps = str(config.get("repo_subdir", "")), matrix.install_steps()
    if packaging := Packaging.in_config(config):
        source = checkout_of(environments, git, commit) / subfolder
        recipe = _package_recipe(environments, source, f"{commit}:{subfolder}", packaging)
        steps += recipe.steps + steps_to_add(packages)
        target = replace(recipe, steps=steps).target(environments)
        return replace(target, modules=target.modules | modules_in(source, source / "src"))

    def build(folder: Path) -> None:
        environments.create(folder, [["pip", "setuptools", "wheel", "build"], *steps])
        git.check_out(commit, folder / "project")
        (folder / "wheels").mkdir()
        values = {
            "project": config.get("project", "project"),
            "conf_dir": config_folder,
            "env_name": folder.name,
            "env_dir": folder,
            "env_type": "virtualenv",
            "commit": commit,
            "build_dir": folder / "project" / subfolder,
            "build_cache_dir": folder / "wheels",
        }
        _run_commands(config, {name: str(value) for name, value in values.items()}, matrix)
        environments.fill(folder, steps_to_add(packages))

    # There is no telling what a project's own commands do, so each commit gets an environment.
    commands = [config.get(key) for key in DEFAULT_COMMANDS]
    folder = environments.provide("env", (commit, subfolder, commands, matrix, packages), build)
    source = folder / "project" / subfolder
    return Target(folder / "bin/python", (), modules_in(source, source / "src"))


def of_upstream(
    environments: Environments, frozen: Path, tree: Path, commit: str, packages: Sequence[str] = ()
) -> Target:
    """A framework that cannot be put in place is no error: its cells end as a gap."""
    settings = json.loads((frozen / FRAMEWORK_FILE).read_text())
    framework, package = PACKAGES[settings["package"]]
    if (frozen / pins.SUITE).exists():
        workloads = _suite_recipe(environments, frozen, [framework.name])
    else:
        digest = frozen.with_name(FROZEN_DIGEST).read_text()
        # A history from an earlier release has no config here.
        config = json.loads(file.read_text()) if (file := frozen / FROZEN_CONFIG).exists() else {}
        source = frozen / config.get("repo_subdir", "")
        packaging = (config and Packaging.in_config(config)) or Packaging.of(source)
        workloads = _package_recipe(environments, source, digest, packaging)
        workloads.steps.insert(0, ["numpy"])
    recipe, wheels = replace(workloads, steps=list(workloads.steps)), "--only-binary=:all:"
    release = (tree / RELEASE_FILE).read_text().strip() if (tree / RELEASE_FILE).exists() else ""
    try:
        if not release:
            recipe.code = [environments.built(tree, commit), *recipe.code]
        elif gap := package.obstacle(release.partition("==")[2]):
            return replace(workloads.target(environments), gap=gap)
        recipe.steps += steps_to_add([*[release] * bool(release), *settings["with"]], wheels)
        recipe.steps += steps_to_add(packages)
        return recipe.target(environments)
    except InstallFailed as error:
        gap = f"the framework does not install: {_in_brief(error)}"
        return replace(workloads.target(environments), gap=gap)
