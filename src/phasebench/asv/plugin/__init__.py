"""asv's plug-in, which runs in asv's own process, where only asv may be installed.

asv knows nothing of profiles. It would start a process for each cell that is left out, and store a
skip over any earlier figure. It also takes the samples of one process to be independent. asv has no
hooks for these steps, so the plug-in wraps them, in the one release that it knows.
"""

import os
from importlib import metadata

from . import protocol

KNOWN_RELEASE = "0.6.6"


def setup() -> None:
    from asv.console import log

    if metadata.version("asv") != KNOWN_RELEASE:
        log.warning(f"phasebench's plug-in needs asv=={KNOWN_RELEASE}, and is left out.")
        return
    from . import continuous, keeping
    from .selection import Narrowing

    os.environ[protocol.ACTIVE] = "1"
    narrowing = Narrowing()
    narrowing.install()
    keeping.install()
    continuous.install(narrowing)
