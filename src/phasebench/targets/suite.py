"""Targets for phasebench's own suite, whose commits hold workloads and exact pins."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..model.target import Target
from ..project import pins
from ..project.git import Git
from .environments import Environments
from .installer import InstallFailed
from .recipe import Recipe, checkout_of, in_brief, requirement_name, steps_to_add
from .side import Side


def suite_recipe(
    checkout: Path, frameworks: Sequence[str], python: str, alone: bool = False
) -> Recipe:
    step = pins.install_step(checkout, frameworks, python, alone)
    return Recipe([step], [(checkout / pins.SUITE).parent])


def gap_of(framework: str, error: InstallFailed) -> str:
    causes = filter(None, [in_brief(error), FRAMEWORKS[framework].install_advice])
    return f"{framework} does not install: {'. '.join(causes)}"


@dataclass(frozen=True)
class SuiteBuilder:
    environments: Environments

    def build(self, git: Git, side: Side, frameworks: Collection[str]) -> Target:
        checkout = checkout_of(self.environments, git, side.commit)
        return self.of_checkout(checkout, frameworks, side.packages)

    def _shared(self, checkout: Path, frameworks: Sequence[str], packages: Sequence[str]) -> Target:
        recipe = suite_recipe(checkout, frameworks, self.environments.version)
        recipe.steps += steps_to_add(packages)
        return recipe.target(self.environments)

    def _apart(self, checkout: Path, framework: str, packages: Sequence[str]) -> Target:
        alone = not FRAMEWORKS[framework].own_environment
        recipe = suite_recipe(checkout, [framework], self.environments.version, alone)
        loaded = [p for p in packages if framework in pins.frameworks_loading(requirement_name(p))]
        recipe.steps += steps_to_add(loaded)
        return recipe.target(self.environments, owner=framework)

    def of_checkout(
        self, checkout: Path, frameworks: Collection[str], packages: Sequence[str] = ()
    ) -> Target:
        """A framework that does not install costs only its own cells, if any other installs."""
        groups = pins.by_environment(frameworks)
        sharing = groups.pop("")
        apart = list(groups)
        built: dict[str, Target] = {}
        gaps: dict[str, str] = {}
        try:
            if sharing or not apart:
                built[""] = self._shared(checkout, sharing, packages)
        except InstallFailed:
            # A package that the user asked for has to be there.
            if packages or len(sharing) + len(apart) < 2:
                raise
            apart += sharing
        for name in apart:
            try:
                built[name] = self._apart(checkout, name, packages)
            except InstallFailed as error:
                gaps[name] = gap_of(name, error)
        if not built or (gaps and packages):
            raise InstallFailed("\n  ".join(gaps.values()))
        interpreters = {name: each.python for name, each in built.items() if name}
        return replace(next(iter(built.values())), interpreters=interpreters, gaps=gaps)
