"""asv's plug-in, which runs in asv's own process, where only asv may be installed.

asv knows nothing of profiles. It would start a process for each cell that is left out, store a skip
over any earlier figure, and print a row for it. asv has no hooks for these steps, so the plug-in
wraps them, in the one release that it knows.
"""

import os
from importlib import metadata
from types import SimpleNamespace
from typing import Any

from . import protocol

KNOWN_RELEASE = "0.6.6"


def setup() -> None:
    from asv.commands import continuous
    from asv.console import log

    if metadata.version("asv") != KNOWN_RELEASE:
        log.warning(f"phasebench's plug-in needs asv=={KNOWN_RELEASE}, and is left out.")
        return
    from . import keeping, pages, tables
    from .selection import Narrowing

    os.environ[protocol.ACTIVE] = "1"
    run = continuous.Run.run

    def run_for_comparing(conf: Any, range_spec: list[str], **options: Any) -> Any:
        head, base = range_spec
        # Both commits can take turns only if asv comes back to the first that it asked.
        has_own_rounds = options["quick"] or "rounds" in (options["attribute"] or {})
        if base != head and not has_own_rounds and options["interleave_rounds"] is not False:
            os.environ[protocol.BASE] = base
        return run(conf, range_spec=range_spec, **options)

    continuous.Run = SimpleNamespace(run=run_for_comparing)
    narrowing = Narrowing()
    narrowing.install()
    keeping.install()
    tables.install(narrowing)
    pages.install()
