"""What every kind of target is made from: steps that fill an environment, and code beside it.

Commits that require the same packages share one environment.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Protocol

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..backends.catalogue import FRAMEWORKS
from ..model.machine import wants_gpu
from ..model.target import Target, modules_in
from ..project.git import Git
from .environments import UNINSTALL, Environments
from .installer import InstallFailed
from .side import Side

PACKAGES = {p.name: (framework, p) for framework in FRAMEWORKS.values() for p in framework.packages}


class Builder(Protocol):
    """Each kind of project has a class that makes targets of its commits."""

    def build(self, git: Git, side: Side, frameworks: Collection[str]) -> Target:
        """Return a target for this side, in which at least these frameworks can run."""


@dataclass
class Recipe:
    steps: list[list[str]] = field(default_factory=list)
    code: list[Path] = field(default_factory=list)
    source: Path | None = None  # the folder in which the steps run
    identities: list[str] = field(default_factory=list)  # they stand for what the steps read there

    def target(self, environments: Environments, owner: str = "") -> Target:
        python = environments.with_packages(self.steps, self.source, self.identities, owner)
        return Target(python, tuple(self.code), modules_in(*self.code))


def requirement_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def in_brief(error: InstallFailed) -> str:
    return " ".join(str(error).split())[-300:]


def steps_to_add(requirements: Sequence[str], *options: str) -> list[list[str]]:
    """Return the steps that install these over what is there, with their companions."""
    named = {requirement_name(text): text for text in requirements}
    known = [PACKAGES[name][1] for name in named if name in PACKAGES]
    alone = [named.pop(canonicalize_name(p.name)) for p in known if not p.with_dependencies]
    companions = [name for package in known for name in package.companions]
    steps = []
    if companions:
        # A companion that is there already might do for this release, and not be its own.
        steps.append([UNINSTALL, *companions])
    if alone:
        steps.append([*options, "--no-deps", *alone])
    for package in known:
        if package.gpu_extra and wants_gpu():
            version = named[package.name].partition("==")[2]
            companions.append(f"{package.name}[{package.gpu_extra(version)}]")
    if named:
        steps.append([*options, *named.values(), *companions])
    return steps


def checkout_of(environments: Environments, git: Git, commit: str) -> Path:
    return environments.provide("checkout", commit, lambda folder: git.check_out(commit, folder))


def site_packages(target: Target) -> list[Path]:
    return list(target.python.parents[1].glob("lib/*/site-packages"))


def installed_packages(target: Target) -> dict[str, str]:
    folders = [str(folder) for folder in (*site_packages(target), *target.path)]
    return {canonicalize_name(d.name): d.version for d in metadata.distributions(path=folders)}
