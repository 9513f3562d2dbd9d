"""What the plug-in and the benchmark processes tell each other."""

import os
from typing import Any

# Variables that the plug-in sets.
ACTIVE, METHODS, BASE = "PHASEBENCH_ASV", "PHASEBENCH_ASV_METHODS", "PHASEBENCH_ASV_BASE"
# An attribute of each discovered method. Under the name of its class, it holds an entry for each
# cell: how many profiles larger the cell is than the one in use, or why it cannot run.
NEEDS = "phasebench_needs"
# It starts a line that says why a cell got no new figure.
REMARK = "phasebench: "


def is_active() -> bool:
    return ACTIVE in os.environ


def is_comparing() -> bool:
    return BASE in os.environ


def side_of(commit: str) -> str:
    """Outside `asv continuous`, each commit is a side of its own."""
    if not is_comparing():
        return commit
    return "base" if commit == os.environ[BASE] else "head"


def chosen_methods() -> list[str]:
    return os.environ.get(METHODS, "").split()


def has_backends(benchmark: dict[str, Any]) -> bool:
    """Whether this entry of asv's catalogue has the form of ours."""
    return bool(benchmark["param_names"][:1] == ["backend"])
