"""What does a pair save by being forked from a parent that has imported its framework?

.venv/bin/python -m calibration.forks
"""

import sys
import tempfile
from pathlib import Path
from time import monotonic

from phasebench.analysis.questions import SIDES
from phasebench.engine.group import Engine
from phasebench.engine.pairs import Sides
from phasebench.model.cell import Cell
from phasebench.model.settings import Settings
from phasebench.model.target import Target

PAIRS = 10
WORKLOAD = "phasebench_suite.recurrence:Recurrence"
AXES = ("steps", 2000), ("style", "fori_loop")


def seconds_to_start(engine: Engine, backend: str) -> float:
    """Return the mean for a pair, the starts of its parents included."""
    with tempfile.TemporaryDirectory() as folder:
        sides = Sides(dict.fromkeys(SIDES, Target(Path(sys.executable))), engine, Path(folder))
        began = monotonic()
        for number in range(PAIRS):
            # Each is another cell's first pair.
            cell = Cell(f"loops.Number{number}", WORKLOAD, "1", backend, AXES, folder)
            with sides.pair(cell):
                pass
        return (monotonic() - began) / PAIRS


def main() -> None:
    engine = Engine(Settings.read())
    for backend in ("numpy", "jax-jit"):
        with engine.forking() as forking:
            forked = seconds_to_start(forking, backend)
        print(f"{backend}: {forked:.2f} s forked, {seconds_to_start(engine, backend):.2f} s not")


if __name__ == "__main__":
    main()
