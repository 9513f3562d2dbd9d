"""asv's install command: makes the running environment match one checked-out commit.

    python -I install.py CHECKOUT              its pins, its suite, and a link to this instrument
    python -I install.py CHECKOUT --pins-only  for a development environment

Only pins that differ are installed, so a switch of commit usually takes a fraction of a second.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import invalidate_caches, metadata
from pathlib import Path

INSTRUMENT = Path(__file__).resolve().parent
SITE = Path(sysconfig.get_path("purelib")).resolve()
# What the instrument itself imports there. They follow the working tree, not the commit.
INSTRUMENT_PINS = {"psutil": "7.2.2", "threadpoolctl": "3.8.0"}


def _link_instrument() -> None:
    link = SITE / "phasebench"
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(INSTRUMENT, SITE))
    invalidate_caches()


def _copy_suite(source: Path) -> None:
    shutil.rmtree(SITE / source.name, ignore_errors=True)
    if source.is_dir():
        shutil.copytree(source, SITE / source.name, ignore=shutil.ignore_patterns("__pycache__"))


def _unmet(wanted: dict[str, str]) -> list[str]:
    from packaging.specifiers import Specifier

    invalidate_caches()
    return [
        f"{name}=={version}"
        for name, version in wanted.items()
        if not any(
            Specifier(f"=={version}").contains(found.version, prereleases=True)
            for found in metadata.distributions(name=name)
        )
    ]


def _pip(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit(f"phasebench: pip could not {' '.join(arguments)}")


def _install_pins(wanted: dict[str, str]) -> None:
    record = Path(sys.prefix) / "phasebench-pins.json"
    previous = json.loads(record.read_text()) if record.exists() else {}
    if dropped := previous.keys() - wanted.keys():
        _pip("uninstall", "--yes", *sorted(dropped))
    record.write_text(json.dumps(wanted))
    if missing := _unmet(wanted):
        # nabla depends on a nightly that PyPI lacks, and the pins are complete anyway.
        _pip("install", "--no-deps", *missing)
    if missing := _unmet(wanted):
        sys.exit(f"phasebench: after installing, the environment still lacks {' '.join(missing)}")


def main(checkout: Path, pins_only: bool) -> None:
    if not pins_only:
        _link_instrument()
    from phasebench import pins
    from phasebench.errors import UserError

    if not pins_only:
        _copy_suite(checkout / pins.SUITE)
    names = pins.files_to_install()
    files = [path for name in names if (path := checkout / pins.PINS / name).exists()]
    try:
        listed = [pin for path in files for pin in pins.parse(path.read_bytes(), path.name)]
        _install_pins(pins.applicable(listed) | INSTRUMENT_PINS)
    except UserError as error:
        sys.exit(f"phasebench: {error}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--pins-only" in sys.argv[2:])
