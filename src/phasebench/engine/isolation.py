"""The variables of a worker: the user's settings, less those for caches and threads."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..backends.numpy import NUMPY

# These would lead to the user's caches and packages, and are not settings of what is measured.
SURROUNDINGS = re.compile("XDG_|PYTHON(?!HASHSEED$)")
CACHE_FLAG = re.compile(r"--[^=]*cache")


def compiler_flags(inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The settings that are honoured, in the order that stored series were named with."""
    kept = {
        name: [word for word in inherited[name].split() if not CACHE_FLAG.match(word)]
        for framework in reversed(FRAMEWORKS.values())
        for name in sorted(inherited)
        if re.match(framework.flags, name)
    }
    return {name: " ".join(words) for name, words in kept.items() if words}


def _is_dropped(name: str, frameworks: Collection[str]) -> bool:
    """A worker loses the settings of its own framework and of NumPy, and any framework's cache."""
    owners = {each.name for each in FRAMEWORKS.values() if re.match(each.dropped, name)}
    is_cache = bool(owners) and "CACHE" in name
    return name == "PYTHONPATH" or is_cache or not owners.isdisjoint({*frameworks, NUMPY.name})


def overridden(
    inherited: Mapping[str, str] = os.environ, frameworks: Collection[str] = FRAMEWORKS
) -> list[str]:
    """Return the settings that do not reach the workers of these frameworks."""
    honoured, found = compiler_flags(inherited), []
    for name in sorted(inherited):
        if not (inherited[name].strip() and _is_dropped(name, frameworks)):
            continue
        flags = list(filter(CACHE_FLAG.match, inherited[name].split()))
        found += [f"{flag.partition('=')[0]} in {name}" for flag in flags]
        if name not in honoured and not flags:
            found.append(name)
    return found


def is_reserved(name: str, value: str) -> bool:
    """Whether it could lead a worker to another cache, or to other code."""
    is_cache = "CACHE" in name and _is_dropped(name, ())
    return bool(name == "HOME" or SURROUNDINGS.match(name) or is_cache or CACHE_FLAG.search(value))


def with_declared(inherited: Mapping[str, str], *declared: Mapping[str, str]) -> dict[str, str]:
    """Later values win. Flags follow the earlier ones, so that all count."""
    flags = compiler_flags(inherited)
    for name, value in (item for each in declared for item in each.items()):
        flags[name] = (
            f"{flags[name]} {value}" if name in flags and value.startswith("--") else value
        )
    return flags


def worker_environment(
    framework: str, threads: int, cache: Path, inherited: Mapping[str, str] = os.environ
) -> dict[str, str]:
    variables = {
        name: value
        for name, value in inherited.items()
        if not (_is_dropped(name, [framework]) or SURROUNDINGS.match(name))
    }
    for each in (NUMPY, FRAMEWORKS[framework]):
        variables |= each.variables(threads, cache)
    # Frameworks keep caches under the home folder, and some prefer one that exists to any setting.
    return variables | compiler_flags(inherited) | {"HOME": str(cache)}
