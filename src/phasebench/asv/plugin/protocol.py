"""What the plug-in and the benchmark processes tell each other."""

import os
from typing import Any

# Variables that the plug-in sets.
COMMAND, METHODS = "PHASEBENCH_ASV_COMMAND", "PHASEBENCH_ASV_METHODS"
COMPARING = "continuous"
# An attribute of each discovered method. Under the name of its class, it holds an entry for each
# cell: how many profiles larger the cell is than the one in use, or why it cannot run.
NEEDS = "phasebench_needs"
# It starts a line that says why a cell got no new figure.
REMARK = "phasebench: "


def is_active() -> bool:
    return COMMAND in os.environ


def is_comparing() -> bool:
    return os.environ.get(COMMAND) == COMPARING


def chosen_methods() -> list[str]:
    return os.environ.get(METHODS, "").split()


def has_backends(benchmark: dict[str, Any]) -> bool:
    """Whether this entry of asv's catalogue has the form of ours."""
    return bool(benchmark["param_names"][:1] == ["backend"])
