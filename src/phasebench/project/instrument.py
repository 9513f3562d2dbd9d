"""Makes the running phasebench importable from an environment that did not install it.

It is not on PyPI, so a user's environments cannot require it. They search a folder of links.
"""

import os
import sys
from importlib import util
from pathlib import Path

# What measuring imports, besides NumPy. psutil's one binary serves every Python version.
LINKED = ("phasebench", "psutil", "threadpoolctl")


def link_instrument(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    # The user's own .gitignore is not ours to change. Results that predate us may be tracked.
    if not (ignore := folder.with_name(".gitignore")).exists():
        ignore.write_text("/*\n" + "!/results\n" * folder.with_name("results").exists())
    for name in LINKED:
        spec = util.find_spec(name)
        assert spec is not None and spec.origin is not None
        source = Path(spec.origin).resolve()
        source = source.parent if spec.submodule_search_locations else source
        draft = folder / f"{source.name}.{os.getpid()}"
        draft.symlink_to(os.path.relpath(source, folder.resolve()))
        draft.replace(folder / source.name)
    return folder


if __name__ == "__main__":
    link_instrument(Path(sys.argv[1]))
