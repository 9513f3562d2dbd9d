"""Makes the running phasebench importable from an environment that did not install it.

It is not on PyPI, so a user's environments cannot require it. They search a folder of links.
"""

import os
import sys
from importlib import util
from pathlib import Path

from ..backends.catalogue import PLUG_INS

# What measuring imports, besides NumPy. psutil's one binary serves every Python version.
# A benchmark file may import asv's runner for its decorators, and that needs Pympler for `mem_*`.
LINKED = ("phasebench", "asv_runner", "json5", "psutil", "pympler", "threadpoolctl")


def _source(module: str) -> Path:
    spec = util.find_spec(module)
    assert spec is not None and spec.origin is not None
    source = Path(spec.origin).resolve()
    return source.parent if spec.submodule_search_locations else source


def link_phasebench(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    # The user's own .gitignore is not ours to change. Results that predate us may be tracked.
    if not (ignore := folder.with_name(".gitignore")).exists():
        ignore.write_text("/*\n!/results\n" if folder.with_name("results").exists() else "/*\n")
    sources = {_source(name) for name in LINKED}
    for entry in PLUG_INS:
        # A worker finds a plug-in as this process did, by its package's metadata.
        about = Path(str(getattr(entry.dist, "_path", ""))).resolve()
        sources |= {_source(entry.module.partition(".")[0]), about}
    for stale in folder.glob("*-info"):
        if stale.resolve() not in sources:
            stale.unlink()
    for source in sources:
        draft = folder / f"{source.name}.{os.getpid()}"
        draft.symlink_to(os.path.relpath(source, folder.resolve()))
        draft.replace(folder / source.name)
    # Plain asv's install command has this interpreter do the work.
    (folder / "interpreter").write_bytes(os.fsencode(sys.executable))
    return folder


if __name__ == "__main__":
    link_phasebench(Path(sys.argv[1]))
