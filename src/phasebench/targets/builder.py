"""The one way from a commit to a target: its files give a recipe, which fills an environment."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ..backends import Backend
from ..model.target import Target, modules_in
from ..project.layout import Kind, Project
from ..project.packaging import Packaging
from .environments import Environments
from .framework import framework_target
from .gpu_compiler import with_gpu_compiler
from .own_commands import target_by_own_commands
from .package import package_recipe
from .recipe import steps_to_add
from .side import Side
from .suite import suite_target


@dataclass(frozen=True)
class Builder:
    project: Project
    environments: Environments

    def build(self, side: Side, backends: Collection[Backend]) -> Target:
        """Return a target for this side, in which at least these backends can run."""
        target = self._of_commit(side, {backend.framework for backend in backends})
        if all(backend.executes for backend in backends):
            return target
        return with_gpu_compiler(target, self.environments)

    def _of_commit(self, side: Side, frameworks: Collection[str]) -> Target:
        project, environments, commit = self.project, self.environments, side.commit
        if project.kind is Kind.PACKAGE and Packaging.in_config(project.config) is None:
            return target_by_own_commands(environments, project, side, self._steps_of_config)
        checkout = environments.provide(
            "checkout", commit, lambda folder: project.git.check_out(commit, folder)
        )
        match project.kind:
            case Kind.SUITE:
                return suite_target(environments, checkout, frameworks, side.packages)
            case Kind.PACKAGE:
                return self._of_package(checkout / project.subfolder, side)
            case Kind.FRAMEWORK:
                return framework_target(environments, project.state / "suite", checkout, side)

    @property
    def _steps_of_config(self) -> list[list[str]]:
        """Those for what the benchmarks need, whether or not a commit names it."""
        steps = self.project.matrix(self.environments.version).install_steps()
        return [*steps, ["pytest"]] if self.project.tests else steps

    def _of_package(self, source: Path, side: Side) -> Target:
        packaging = Packaging.in_config(self.project.config) or Packaging()
        identity = f"{side.commit}:{self.project.subfolder}"
        recipe = package_recipe(self.environments, source, identity, packaging)
        recipe.steps = [*self._steps_of_config, *recipe.steps, *steps_to_add(side.packages)]
        target = recipe.target(self.environments)
        modules = target.modules | modules_in(source, source / "src")
        return replace(target, modules=modules, source=source)
