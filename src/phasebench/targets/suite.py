"""Targets for phasebench's own suite, whose commits hold workloads and exact pins."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..model.target import Target
from ..project import pins
from .environments import Environments
from .installer import InstallFailed
from .recipe import Recipe, in_brief, requirement_name, steps_to_add


def suite_recipe(
    checkout: Path, frameworks: Sequence[str], python: str, alone: bool = False
) -> Recipe:
    step = pins.install_step(checkout, frameworks, python, alone)
    return Recipe([step], [(checkout / pins.SUITE).parent])


def gap_of(framework: str, error: InstallFailed) -> str:
    causes = filter(None, [in_brief(error), FRAMEWORKS[framework].install_advice])
    return f"{framework} does not install: {'. '.join(causes)}"


def suite_target(
    environments: Environments,
    checkout: Path,
    frameworks: Collection[str],
    packages: Sequence[str] = (),
) -> Target:
    """A framework that does not install costs only its own cells, if any other installs."""

    def shared(names: Sequence[str]) -> Target:
        recipe = suite_recipe(checkout, names, environments.version)
        recipe.steps += steps_to_add(packages)
        return recipe.target(environments)

    def on_its_own(name: str) -> Target:
        alone = not FRAMEWORKS[name].own_environment
        recipe = suite_recipe(checkout, [name], environments.version, alone)
        loaded = [p for p in packages if name in pins.frameworks_loading(requirement_name(p))]
        recipe.steps += steps_to_add(loaded)
        return recipe.target(environments, owner=name)

    groups = pins.by_environment(frameworks)
    sharing = groups.pop("")
    apart = list(groups)
    built: dict[str, Target] = {}
    gaps: dict[str, str] = {}
    try:
        if sharing or not apart:
            built[""] = shared(sharing)
    except InstallFailed:
        # A package that the user asked for has to be there.
        if packages or len(sharing) + len(apart) < 2:
            raise
        apart += sharing
    for name in apart:
        try:
            built[name] = on_its_own(name)
        except InstallFailed as error:
            gaps[name] = gap_of(name, error)
    if not built or (gaps and packages):
        raise InstallFailed("\n  ".join(gaps.values()))
    interpreters = {name: each.python for name, each in built.items() if name}
    return replace(next(iter(built.values())), interpreters=interpreters, gaps=gaps)
