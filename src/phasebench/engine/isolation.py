"""The environment of a worker, in which no inherited cache or thread setting survives."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..backends import FRAMEWORKS

DROPPED = re.compile(
    "|".join(["(XDG|MALLOC)_|PYTHON", *filter(None, (f.dropped for f in FRAMEWORKS.values()))])
)
# In the order that the names of stored series were made with.
FLAG_VARIABLES = [name for framework in reversed(FRAMEWORKS.values()) for name in framework.flags]
THREAD_OR_CACHE_FLAG = re.compile(r"[^=]*(thread|cache|device_count)")


def compiler_flags(inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    kept = {
        name: [w for w in inherited.get(name, "").split() if not THREAD_OR_CACHE_FLAG.match(w)]
        for name in FLAG_VARIABLES
    }
    return {name: " ".join(words) for name, words in kept.items() if words}


def worker_environment(
    threads: int, cache: Path, inherited: Mapping[str, str] = os.environ
) -> dict[str, str]:
    variables = {name: value for name, value in inherited.items() if not DROPPED.match(name)}
    for framework in FRAMEWORKS.values():
        variables |= framework.variables(threads, cache)
    # Frameworks keep caches under the home folder, and some prefer one that exists to any setting.
    return variables | compiler_flags(inherited) | {"HOME": str(cache)}
