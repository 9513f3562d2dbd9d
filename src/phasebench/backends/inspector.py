"""What a framework can show of the programs that it compiles. The base class shows nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..model.evidence import Locate, Part, Programs


class Profiled(NamedTuple):
    """Of some calls, in seconds."""

    python: float
    program: float
    operations: dict[Part, float]
    file: Path  # for a standard viewer


class Inspector:
    """It is made before the cell's first compile, and sees what is compiled from then on."""

    def keep_traced(self, folder: Path) -> None:
        """From now on. That slows compiling, so a worker that is timed is never asked to."""

    def programs(self, locate: Locate) -> Programs:
        return Programs()

    def identity(self, cache: Path) -> str:
        """Return a digest of all that the programs were compiled from, or nothing if unsure."""
        return ""

    def profile(self, run: Callable[[], float], folder: Path, locate: Locate) -> Profiled | None:
        """`run` makes the calls, and returns the seconds that they took."""
        return None

    def compiler_seconds(self) -> float | None:
        """So far, and without tracing."""
        return None
