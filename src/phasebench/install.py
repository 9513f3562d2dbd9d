"""asv's install command. Configs name this file by its path, so it stays here.

python -I install.py CHECKOUT                  a commit of the suite
python -I install.py FROZEN --framework TREE   frozen workloads, and the framework in TREE
python -I install.py CHECKOUT --only NAME      a framework that it installs only on demand
python -I install.py CHECKOUT --pins-only      only its pins, for a development environment
python -I install.py SOURCE --project CONFIG_FOLDER PREFIX
                                               a user's project, into asv's environment at PREFIX
"""

import os
import subprocess
import sys
import sysconfig
from importlib import invalidate_caches, util
from pathlib import Path

# What phasebench itself imports in asv's environment.
NEEDED = ("json5", "packaging", "psutil", "threadpoolctl", "tomli_w", "uv")


def _make_importable() -> None:
    site = Path(sysconfig.get_path("purelib")).resolve()
    (link := site / "phasebench").unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(Path(__file__).resolve().parent, site))
    if missing := [name for name in NEEDED if not util.find_spec(name)]:
        subprocess.run([sys.executable, "-I", "-m", "pip", "install", "-q", *missing], check=True)
    invalidate_caches()


def main(checkout: str, option: str = "", value: str = "", prefix: str = "") -> None:
    if option in ("", "--framework"):
        _make_importable()
    from phasebench.asv.install import (
        install_commit,
        install_framework,
        install_pins,
        install_project,
    )
    from phasebench.errors import UserError

    try:
        if option == "--pins-only":
            install_pins(Path(checkout))
        elif option == "--project":
            install_project(Path(checkout), Path(value), Path(prefix))
        elif option == "--only":
            install_framework(Path(checkout), value)
        else:
            install_commit(Path(checkout), Path(value) if value else None)
    except UserError as error:
        sys.exit(f"phasebench: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
