"""Lets plain asv use phasebench, which its environments cannot install from PyPI."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

# Every phasebench command keeps links to itself here.
_links = (Path(__file__).parent / "../.asv/instrument").resolve()

if not find_spec("phasebench"):
    _command = shutil.which("phasebench")
    if _command and not (_links / "phasebench").exists():
        _own = Path(_command).resolve().with_name("python")
        subprocess.call([_own, "-m", "phasebench.project.instrument", _links])
    sys.path.append(str(_links))
    os.environ["PHASEBENCH_PATH"] = str(_links)

if __name__ == "__main__":
    # This is the config's install command.
    if not (_links / "interpreter").exists():
        sys.exit("phasebench installs this project. Put its command on PATH, and run asv again.")
    _python = os.fsdecode((_links / "interpreter").read_bytes())
    _arguments = sys.argv[1], "--project", sys.argv[2], sys.prefix
    sys.exit(subprocess.call([_python, "-P", "-m", "phasebench.install", *_arguments]))
elif "asv.plugin_manager" in sys.modules and find_spec("phasebench"):
    # asv's own process has loaded this as a plug-in, and calls `setup`.
    from phasebench.asv.plugin import setup as setup

    if not (_links / "phasebench").exists():
        subprocess.call([sys.executable, "-m", "phasebench.project.instrument", _links])
elif "." in __name__ and not (find_spec("phasebench") and find_spec("numpy")):
    # Without them, the plain benchmarks around this package must still be found.
    sys.modules[__name__].__path__ = []
