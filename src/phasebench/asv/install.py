"""Makes one of plain asv's environments stand for a commit of the suite or of a framework.

The frameworks are not installed there. The commit gets a target, like those of `phasebench run`, so
that going back and forth between two commits installs nothing.
"""

import os
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

from ..backends.catalogue import BACKENDS, FRAMEWORKS
from ..model.settings import opted_in
from ..project import pins
from ..project.git import Git
from ..project.instrument import link_instrument
from ..targets.environments import Environments
from ..targets.framework import FrameworkBuilder
from ..targets.installer import install
from ..targets.recipe import site_packages
from ..targets.suite import SuiteBuilder
from .handover import TARGET_FILE


def _frameworks() -> set[str]:
    usual = {name for name, framework in FRAMEWORKS.items() if not framework.opt_in}
    return usual | {BACKENDS[name].framework for name in opted_in()}


def install_commit(checkout: Path, framework_tree: Path | None) -> None:
    prefix, site = Path(sys.prefix), Path(sysconfig.get_path("purelib"))
    TARGET_FILE.unlink(missing_ok=True)
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    environments = Environments(prefix / "targets", Path(sys.executable), version)
    if framework_tree:
        commit = Git(framework_tree).commit("HEAD")
        target = FrameworkBuilder(environments, checkout).of_tree(framework_tree, commit)
    else:
        target = SuiteBuilder(environments).of_checkout(checkout, _frameworks())
    # asv imports the benchmark files itself, and they import NumPy and perhaps the project.
    folders = [*target.path, *site_packages(target)]
    (site / "phasebench.pth").write_text("\n".join(os.path.relpath(f, site) for f in folders))
    replace(target, path=(link_instrument(prefix / "instrument"), *target.path)).write(TARGET_FILE)


def install_pins(checkout: Path) -> None:
    """Install the pins into the running environment, for development."""
    install(
        Path(sys.executable), pins.install_step(checkout, pins.by_environment()[""], None), checkout
    )
