"""asv's install command: makes the running environment match one checked-out commit.

    python -I install.py CHECKOUT                  its pins, its suite, a link to this instrument
    python -I install.py CHECKOUT --pins-only      for a development environment
    python -I install.py FROZEN --framework TREE   frozen workloads, and the framework in TREE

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
# In the environment while pip is at work. One that a kill left behind is not to be trusted.
UNFINISHED = "phasebench-unfinished"
# The first names the package among frozen workloads. The second is all that a release's tree holds.
FRAMEWORK_FILE, RELEASE_FILE = "phasebench-framework.json", "phasebench-release.txt"


class PipFailed(Exception):
    pass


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
    marker = Path(sys.prefix, UNFINISHED)
    marker.touch()
    command = [sys.executable, "-I", "-m", "pip", "--quiet", "--no-input", *arguments]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode >= 0:
        marker.unlink()
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        errors = [line for line in done.stderr.splitlines() if line.lower().startswith("error")]
        raise PipFailed(f"pip could not {' '.join(arguments)}. {''.join(errors[-1:])[:300]}")


def _installed() -> dict[str, str]:
    invalidate_caches()
    return {found.name: found.version for found in metadata.distributions(path=[str(SITE)])}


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


def _install_checkout(checkout: Path) -> None:
    from phasebench import pins

    names = pins.files_to_install()
    files = [path for name in names if (path := checkout / pins.PINS / name).exists()]
    listed = [pin for path in files for pin in pins.parse(path.read_bytes(), path.name)]
    _install_pins(pins.applicable(listed) | INSTRUMENT_PINS)


def _add_framework(package: str, extras: list[str], tree: Path) -> None:
    wheels = ("install", "--only-binary=:all:")
    if not (tree / RELEASE_FILE).exists():
        _pip("install", "--no-deps", "--force-reinstall", str(tree))
    elif package == "nabla-ml":
        _pip(*wheels, "--no-deps", (tree / RELEASE_FILE).read_text().strip())
    else:
        # A jaxlib that is there already might do for this jax, and not be its own.
        companions = ["jaxlib"] * (package == "jax")
        _pip(*wheels, "--upgrade", (tree / RELEASE_FILE).read_text().strip(), *companions, *extras)
    if extras:
        _pip(*wheels, *extras)


def _install_framework(frozen: Path, tree: Path) -> None:
    """If it cannot be, this still succeeds, so that the cells end as a gap with the reason."""
    from phasebench.errors import DOES_NOT_INSTALL, GAP_FILE
    from phasebench.pins import files_to_install

    settings = json.loads((frozen / FRAMEWORK_FILE).read_text())
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tree, text=True)
    note, gap = Path(sys.prefix, "phasebench-framework.json"), Path(sys.prefix, GAP_FILE)
    last = json.loads(note.read_text()) if note.exists() else {}
    if last.get("done") == [commit, files_to_install(), _installed()]:
        return
    # What the last framework brought along goes, so that the order of installs does not matter.
    if added := _installed().keys() - last.get("before", _installed()):
        _pip("uninstall", "--yes", *sorted(added))
    _install_checkout(frozen)
    note.write_text(json.dumps(last := {"before": list(_installed())}))
    gap.unlink(missing_ok=True)
    release = (tree / RELEASE_FILE).read_text() if (tree / RELEASE_FILE).exists() else ""
    if release.startswith(("nabla-ml==25.", "nabla-ml==0.")):
        gap.write_text("nabla's releases before 26 have another API")
        return
    try:
        _add_framework(settings["package"], settings["with"], tree)
    except PipFailed as error:
        gap.write_text(f"{DOES_NOT_INSTALL}: {error}")
    else:
        note.write_text(json.dumps(last | {"done": [commit, files_to_install(), _installed()]}))


def main(checkout: Path, option: str = "", tree: str = "") -> None:
    if option != "--pins-only":
        _link_instrument()
    from phasebench.errors import UserError
    from phasebench.pins import SUITE

    if option != "--pins-only":
        _copy_suite(checkout / SUITE)
    try:
        if option == "--framework":
            _install_framework(checkout, Path(tree))
        else:
            _install_checkout(checkout)
    except (UserError, PipFailed) as error:
        sys.exit(f"phasebench: {error}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
