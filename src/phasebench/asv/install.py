"""Makes one of plain asv's environments stand for a commit of the suite or of a framework.

The frameworks are not installed there. The commit gets a target, like those of `phasebench run`, so
that going back and forth between two commits installs nothing.
"""

import os
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..model.target import Target
from ..project import pins
from ..project.git import Git
from ..project.instrument import link_instrument
from ..targets.environments import Environments
from ..targets.framework import FrameworkBuilder
from ..targets.installer import InstallFailed, install
from ..targets.recipe import site_packages
from ..targets.suite import SuiteBuilder, gap_of
from .environment import CHECKOUT_FILE, TARGET_FILE, file_for, is_installed_on_demand


def _environments(name: str) -> Environments:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Environments(Path(sys.prefix, name), Path(sys.executable), version)


def _write(target: Target, name: str) -> None:
    links = link_instrument(Path(sys.prefix, "instrument"))
    replace(target, path=(links, *target.path)).write(Path(sys.prefix, name))


def install_commit(checkout: Path, framework_tree: Path | None) -> None:
    for stale in (TARGET_FILE, CHECKOUT_FILE, *map(file_for, FRAMEWORKS)):
        Path(sys.prefix, stale).unlink(missing_ok=True)
    environments = _environments("targets")
    if framework_tree:
        commit = Git(framework_tree).commit("HEAD")
        target = FrameworkBuilder(environments, checkout).of_tree(framework_tree, commit)
    else:
        usual = [name for name in FRAMEWORKS if not is_installed_on_demand(name)]
        target = SuiteBuilder(environments).of_checkout(checkout, usual)
        Path(sys.prefix, CHECKOUT_FILE).write_text(os.path.relpath(checkout, sys.prefix))
    # asv imports the benchmark files itself, and they import NumPy and perhaps the project.
    site, folders = Path(sysconfig.get_path("purelib")), [*target.path, *site_packages(target)]
    (site / "phasebench.pth").write_text("\n".join(os.path.relpath(f, site) for f in folders))
    _write(target, TARGET_FILE)


def install_framework(checkout: Path, framework: str) -> None:
    """Make the target for one framework's cells, when asv first asks for one of them."""
    try:
        builder = SuiteBuilder(_environments(f"targets-{framework}"))
        target = builder.of_checkout(checkout, [framework])
    except InstallFailed as error:
        target = Target(Path(sys.executable), gap=gap_of(framework, error))
    _write(target, file_for(framework))


def install_pins(checkout: Path) -> None:
    """Install the pins into the running environment, for development."""
    install(
        Path(sys.executable), pins.install_step(checkout, pins.by_environment()[""], None), checkout
    )
