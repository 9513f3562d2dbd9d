"""Makes one of plain asv's environments stand for a commit.

For the suite and for a framework, the frameworks are not installed there. The commit gets a target,
like those of `phasebench run`, so that going back and forth between two commits installs nothing.
"""

import os
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from ..backends.catalogue import FRAMEWORKS
from ..model.target import Target
from ..project import pins
from ..project.config import config_in, read_config
from ..project.git import Git
from ..project.instrument import link_phasebench
from ..project.packaging import Packaging
from ..targets.environments import Environments
from ..targets.framework import framework_target
from ..targets.installer import InstallFailed, install
from ..targets.interpreter import Interpreter
from ..targets.package import package_recipe
from ..targets.recipe import site_packages
from ..targets.side import Side
from ..targets.suite import gap_of, suite_target
from .environment import CHECKOUT_FILE, TARGET_FILE, file_for, is_installed_on_demand


def _environments(name: str) -> Environments:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Environments(Path(sys.prefix, name), Path(sys.executable), version)


def _write(target: Target, name: str) -> None:
    links = link_phasebench(Path(sys.prefix, "instrument"))
    replace(target, path=(links, *target.path)).write(Path(sys.prefix, name))


def install_commit(checkout: Path, framework_tree: Path | None) -> None:
    for stale in (TARGET_FILE, CHECKOUT_FILE, *map(file_for, FRAMEWORKS)):
        Path(sys.prefix, stale).unlink(missing_ok=True)
    environments = _environments("targets")
    if framework_tree:
        side = Side(Git(framework_tree).commit("HEAD"))
        target = framework_target(environments, checkout, framework_tree, side)
    else:
        usual = [name for name in FRAMEWORKS if not is_installed_on_demand(name)]
        target = suite_target(environments, checkout, usual)
        Path(sys.prefix, CHECKOUT_FILE).write_text(os.path.relpath(checkout, sys.prefix))
    # asv imports the benchmark files itself, and they import NumPy and perhaps the project.
    site, folders = Path(sysconfig.get_path("purelib")), [*target.path, *site_packages(target)]
    (site / "phasebench.pth").write_text("\n".join(os.path.relpath(f, site) for f in folders))
    _write(target, TARGET_FILE)


def install_framework(checkout: Path, framework: str) -> None:
    """Make the target for one framework's cells, when asv first asks for one of them."""
    try:
        target = suite_target(_environments(f"targets-{framework}"), checkout, [framework])
    except InstallFailed as error:
        target = Target(Path(sys.executable), gap=gap_of(framework, error))
    _write(target, file_for(framework))


def install_pins(checkout: Path) -> None:
    """Install the pins into the running environment, for development."""
    install(
        Path(sys.executable), pins.install_step(checkout, pins.by_environment()[""], None), checkout
    )


def install_project(source: Path, config_folder: Path, prefix: Path) -> None:
    """Install a user's commit into asv's environment. This runs under phasebench's own Python."""
    config = config_in(config_folder)
    packaging = Packaging.in_config(read_config(config)) if config else None
    python = Interpreter.find(str(prefix / "bin/python"))
    environments = Environments(prefix / "targets", python.path, python.version, token_hex(8))
    identity = Git(source).commit("HEAD")
    recipe = package_recipe(environments, source, identity, packaging or Packaging())
    environments.fill(prefix, recipe.steps, recipe.source)
    site = prefix / f"lib/python{python.version}/site-packages"
    lines = (f"import site; site.addsitedir({str(folder)!r})\n" for folder in recipe.code)
    (site / "project.pth").write_text("".join(lines), encoding="utf-8")
