"""asv's command line, with a machine file in place of the one in the home folder.

python calibration/plain_asv.py MACHINE_FILE ARGUMENTS ...
"""

import os
import sys
from pathlib import Path


def command(machines: Path) -> list[str]:
    return [sys.executable, "-P", __file__, str(machines)]


def search_path() -> str:
    """asv looks its Python up on PATH, and a user's `__init__.py` looks up phasebench."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


if __name__ == "__main__":
    from asv.machine import MachineCollection
    from asv.main import main

    machine_file = sys.argv.pop(1)
    MachineCollection.get_machine_file_path = staticmethod(lambda: machine_file)
    main()
