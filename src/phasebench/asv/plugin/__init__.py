"""asv's plug-in, which runs in asv's own process, where only asv may be installed.

asv knows nothing of profiles. It would start a process for each cell that is left out, store a skip
over any earlier figure, and print a row for it. asv has no hooks for these steps, so the plug-in
wraps them, in the one release that it knows.
"""

import os
from importlib import metadata

from . import protocol

KNOWN_RELEASE = "0.6.6"


def setup() -> None:
    from asv.commands.continuous import Continuous
    from asv.console import log

    if metadata.version("asv") != KNOWN_RELEASE:
        log.warning(f"phasebench's plug-in needs asv=={KNOWN_RELEASE}, and is left out.")
        return
    from . import keeping, pages, tables
    from .selection import Choice

    os.environ[protocol.COMMAND] = "run"
    compare_commits = Continuous.run

    def run_continuous(*arguments: object, **options: object) -> object:
        os.environ[protocol.COMMAND] = protocol.COMPARING
        return compare_commits(*arguments, **options)

    Continuous.run = staticmethod(run_continuous)
    choice = Choice()
    choice.install()
    keeping.install()
    tables.install(choice)
    pages.install()
