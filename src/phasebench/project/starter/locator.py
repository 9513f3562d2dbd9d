"""Lets plain asv import phasebench, which its environments cannot install from PyPI."""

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
        _python = Path(_command).resolve().with_name("python")
        subprocess.call([_python, "-m", "phasebench.project.instrument", _links])
    sys.path.append(str(_links))
    os.environ["PHASEBENCH_PATH"] = str(_links)

if "asv.plugin_manager" in sys.modules and find_spec("phasebench"):
    # asv's own process has loaded this as a plug-in, and calls `setup`.
    from phasebench.asv.plugin import setup as setup
elif "." in __name__ and not (find_spec("phasebench") and find_spec("numpy")):
    # Without them, the plain benchmarks around this package must still be found.
    sys.modules[__name__].__path__ = []
