"""Which target an environment of plain asv stands for."""

import os
import subprocess
import sys
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..backends.framework import BASE_PINS
from ..model.target import Target, modules_in
from . import internals

# The install command leaves these in asv's environment, where the commit's own is elsewhere.
TARGET_FILE = Path(sys.prefix, "phasebench-target.json")
CHECKOUT_FILE = Path(sys.prefix, "phasebench-checkout")


def is_installed_on_demand(framework: str) -> bool:
    """Those with pins of their own are large, and many runs select none of their cells."""
    return FRAMEWORKS[framework].pin_file != BASE_PINS


def file_for(framework: str) -> Path:
    return TARGET_FILE.with_stem(f"{TARGET_FILE.stem}-{framework}")


def target_for(framework: str) -> Target:
    if CHECKOUT_FILE.exists() and is_installed_on_demand(framework):
        if not file_for(framework).exists():
            script = Path(__file__).resolve().parents[1] / "install.py"
            checkout = Path(sys.prefix, CHECKOUT_FILE.read_text())
            if subprocess.call([sys.executable, "-I", script, checkout, "--only", framework]):
                internals.fail(f"{framework} could not be installed.")
        return Target.read(file_for(framework))
    if TARGET_FILE.exists():
        return Target.read(TARGET_FILE)
    # The `__init__.py` that `init` wrote sets this to the folder of links to phasebench.
    path = tuple(map(Path, filter(None, os.environ.get("PHASEBENCH_PATH", "").split(os.pathsep))))
    checkout = Path(sys.prefix, "project")
    return Target(Path(sys.executable), path, modules_in(checkout, checkout / "src"))
