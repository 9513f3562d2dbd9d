"""Targets for a framework's history: frozen workloads, with one release or commit of it."""

import json
from dataclasses import replace
from pathlib import Path

from ..backends.catalogue import PACKAGES
from ..model.target import Target
from ..project import pins
from ..project.packaging import Packaging
from .environments import Environments
from .installer import InstallFailed
from .package import package_recipe
from .recipe import Recipe, in_brief, steps_to_add
from .side import Side
from .suite import suite_recipe

# Among the frozen workloads: which package the history is of, and the project's own config.
FRAMEWORK_FILE = "phasebench-framework.json"
FROZEN_CONFIG = "phasebench-config.json"
# It lies beside the frozen workloads.
FROZEN_DIGEST = "suite.sha256"
# It is all that a release's tree holds.
RELEASE_FILE = "phasebench-release.txt"


def _workloads(environments: Environments, frozen: Path, framework: str) -> Recipe:
    if (frozen / pins.SUITE).exists():
        return suite_recipe(frozen, [framework], environments.version)
    digest = frozen.with_name(FROZEN_DIGEST).read_text()
    config = json.loads((frozen / FROZEN_CONFIG).read_text())
    source = frozen / config.get("repo_subdir", "")
    packaging = Packaging.in_config(config) or Packaging()
    recipe = package_recipe(environments, source, digest, packaging)
    recipe.steps.insert(0, ["numpy"])
    return recipe


def framework_target(environments: Environments, frozen: Path, tree: Path, side: Side) -> Target:
    """A framework that cannot be put in place is no error: its cells end as a gap."""
    settings = json.loads((frozen / FRAMEWORK_FILE).read_text())
    framework, package = PACKAGES[settings["package"]]
    workloads = _workloads(environments, frozen, framework.name)
    added, code = list(settings["with"]), list(workloads.code)
    try:
        if (tree / RELEASE_FILE).exists():
            release = (tree / RELEASE_FILE).read_text().strip()
            if gap := package.obstacle(release.partition("==")[2]):
                return replace(workloads.target(environments), gap=gap)
            added.insert(0, release)
        else:
            code.insert(0, environments.built([tree], side.commit))
        steps = workloads.steps + steps_to_add(added, "--only-binary=:all:")
        steps += steps_to_add(side.packages)
        return replace(workloads, steps=steps, code=code).target(environments)
    except InstallFailed as error:
        gap = f"the framework does not install: {in_brief(error)}"
        return replace(workloads.target(environments), gap=gap)
