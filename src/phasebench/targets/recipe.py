"""What every kind of target is made from: steps that fill an environment, and code beside it.

Commits that require the same packages share one environment.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..backends.catalogue import PACKAGES
from ..model.machine import wants_gpu
from ..model.target import Target, modules_in
from .environments import MATCH_PLUG_IN, UNINSTALL, Environments, Steps, packages_in
from .installer import InstallFailed

EXACT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^]]*\])?\s*\(?===?\s*\d[\w.+!-]*(?![\w.+!*-])")


@dataclass
class Recipe:
    steps: list[list[str]] = field(default_factory=list)
    code: list[Path] = field(default_factory=list)
    source: Path | None = None  # the folder in which the steps run
    identities: list[str] = field(default_factory=list)  # they stand for what the steps read there
    pinned: frozenset[str] = frozenset()  # what a lock has fixed
    installed_from: list[str] = field(default_factory=list)  # as in `Target`

    def target(self, environments: Environments, owner: str = "") -> Target:
        python = environments.with_packages(self.steps, self.source, self.identities, owner)
        return Target(
            python,
            tuple(self.code),
            modules_in(*self.code),
            pinned=self.pinned | pinned_by(self.steps, self.source),
            installed_from=tuple(self.installed_from),
        )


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
    if named:
        steps.append([*options, *named.values(), *companions])
    # With the second word, it gets a GPU plug-in even if it had none.
    asked = ["asked"] if wants_gpu() else []
    return steps + [[MATCH_PLUG_IN, each.name, *asked] for each in known if each.gpu_extra]


def site_packages(target: Target) -> list[Path]:
    return list(target.python.parents[1].glob("lib/*/site-packages"))


def installed_packages(target: Target) -> dict[str, str]:
    """Return the versions of what it depends on. The commit's own code is not among those."""
    versions = packages_in(target.python)
    return {name: version for name, version in versions.items() if name not in target.own_names}


def pinned_by(steps: Steps, source: Path | None) -> frozenset[str]:
    """Return the packages of which the steps, or the project's files, ask for one version."""
    texts = [word for step in steps for word in step]
    patterns = ("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt")
    for path in [path for each in patterns for path in source.glob(each)] if source else ():
        texts.append(path.read_text("utf-8", "replace"))
    return frozenset(canonicalize_name(name) for text in texts for name in EXACT.findall(text))
