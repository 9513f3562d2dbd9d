"""The recipe for a user's project, whose commits hold its code and say what it requires."""

from importlib import metadata
from pathlib import Path

from ..project import pins
from ..project.packaging import Packaging
from ..project.pyproject import (
    PYPROJECT,
    is_package,
    lock_file,
    uv_settings,
)
from . import requirements
from .environments import UNINSTALL, Environments
from .locks import resolve
from .recipe import Recipe, pinned_by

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
