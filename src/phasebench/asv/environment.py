"""Which target an environment of plain asv stands for."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..backends.framework import BASE_PINS
from ..model.target import Target, modules_in
from . import internals

# The install command leaves these in asv's environment, where the commit's own is elsewhere.
TARGET_FILE, CHECKOUT_FILE = "phasebench-target.json", "phasebench-checkout"


def is_installed_on_demand(framework: str) -> bool:
    """Those with pins of their own are large, and many runs select none of their cells."""
    return FRAMEWORKS[framework].pin_file != BASE_PINS


def file_for(framework: str) -> str:
    return f"phasebench-target-{framework}.json"


def target_for(framework: str, prefix: Path = Path(sys.prefix)) -> Target:
    """`prefix` is this environment's folder, or a copy of it."""
    if (prefix / CHECKOUT_FILE).exists() and is_installed_on_demand(framework):
        if not (prefix / file_for(framework)).exists():
            script = Path(__file__).resolve().parents[1] / "install.py"
            checkout = prefix / (prefix / CHECKOUT_FILE).read_text()
            if subprocess.call([sys.executable, "-I", script, checkout, "--only", framework]):
                internals.fail(f"{framework} could not be installed.")
        return Target.read(prefix / file_for(framework))
    if (prefix / TARGET_FILE).exists():
        return Target.read(prefix / TARGET_FILE)
    # The `__init__.py` that `init` wrote sets this to the folder of links to phasebench.
    path = tuple(map(Path, filter(None, os.environ.get("PHASEBENCH_PATH", "").split(os.pathsep))))
    python, checkout = prefix / os.path.relpath(sys.executable, sys.prefix), prefix / "project"
    return Target(python, path, modules_in(checkout, checkout / "src"))


def _keep_file(source: Path, kept: Path, prefix: Path) -> None:
    if source.is_symlink():
        target = Path(os.path.normpath(source.parent / source.readlink()))
        kept.symlink_to(source.readlink() if target.is_relative_to(sys.prefix) else target)
    elif source.suffix == ".pth" or source.name.startswith("__editable__"):
        # These lead to the checkout, by its whole path.
        kept.write_bytes(source.read_bytes().replace(os.fsencode(sys.prefix), bytes(prefix)))
    elif "site-packages" in source.parts and source.stat().st_dev == prefix.stat().st_dev:
        # An installer replaces a file, and never writes into it.
        kept.hardlink_to(source)
    else:
        shutil.copy2(source, kept)


def keep_environment(framework: str, prefix: Path) -> None:
    """Copy this environment, so that its commit can still be run once asv installs another."""
    target_for(framework)
    is_apart = Path(sys.prefix, CHECKOUT_FILE).exists() and is_installed_on_demand(framework)
    done = prefix / f"phasebench-kept-{framework if is_apart else ''}"
    if done.exists():
        return
    for parent, folders, names in os.walk(sys.prefix):
        folders[:] = [name for name in folders if name != ".git"]
        folder = prefix / os.path.relpath(parent, sys.prefix)
        folder.mkdir(parents=True, exist_ok=True)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in (*names, *links):
            if not os.path.lexists(folder / name):
                _keep_file(Path(parent, name), folder / name, prefix)
    done.touch()
