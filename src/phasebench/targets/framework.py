"""Targets for a framework's history: frozen workloads, with one release or commit of it."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..backends.catalogue import PACKAGES
from ..model.target import Target
from ..project import pins
from ..project.git import Git
from ..project.packaging import Packaging
from .environments import Environments
from .installer import InstallFailed
from .package import package_recipe
from .recipe import Recipe, checkout_of, in_brief, steps_to_add
from .side import Side
from .suite import suite_recipe

# Among the frozen workloads: which package the history is of, and the project's own config.
FRAMEWORK_FILE = "phasebench-framework.json"
FROZEN_CONFIG = "phasebench-config.json"
# It lies beside the frozen workloads.
FROZEN_DIGEST = "suite.sha256"
# It is all that a release's tree holds.
RELEASE_FILE = "phasebench-release.txt"


@dataclass(frozen=True)
class FrameworkBuilder:
    environments: Environments
    frozen: Path

    def build(self, git: Git, side: Side, frameworks: Collection[str]) -> Target:
        tree = checkout_of(self.environments, git, side.commit)
        return self.of_tree(tree, side.commit, side.packages)

    def _workloads(self, framework: str) -> Recipe:
        if (self.frozen / pins.SUITE).exists():
            return suite_recipe(self.frozen, [framework], self.environments.version)
        digest = self.frozen.with_name(FROZEN_DIGEST).read_text()
        config = json.loads((self.frozen / FROZEN_CONFIG).read_text())
        source = self.frozen / config.get("repo_subdir", "")
        packaging = Packaging.in_config(config) or Packaging()
        recipe = package_recipe(self.environments, source, digest, packaging)
        recipe.steps.insert(0, ["numpy"])
        return recipe

    def of_tree(self, tree: Path, commit: str, packages: Sequence[str] = ()) -> Target:
        """A framework that cannot be put in place is no error: its cells end as a gap."""
        settings = json.loads((self.frozen / FRAMEWORK_FILE).read_text())
        framework, package = PACKAGES[settings["package"]]
        workloads = self._workloads(framework.name)
        added, code = list(settings["with"]), list(workloads.code)
        try:
            if (tree / RELEASE_FILE).exists():
                release = (tree / RELEASE_FILE).read_text().strip()
                if gap := package.obstacle(release.partition("==")[2]):
                    return replace(workloads.target(self.environments), gap=gap)
                added.insert(0, release)
            else:
                code.insert(0, self.environments.built([tree], commit))
            steps = workloads.steps + steps_to_add(added, "--only-binary=:all:")
            steps += steps_to_add(packages)
            return replace(workloads, steps=steps, code=code).target(self.environments)
        except InstallFailed as error:
            gap = f"the framework does not install: {in_brief(error)}"
            return replace(workloads.target(self.environments), gap=gap)
