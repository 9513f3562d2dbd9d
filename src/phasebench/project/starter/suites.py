"""Notices the benchmarks that a repository has already, and what they need installed."""

import os
import re
from pathlib import Path

from ..git import Git
from ..packaging import Packaging
from ..pyproject import read_pyproject, tool_table, workspace_root

ASV_FUNCTION = re.compile(rb"def (time|timeraw|track|mem|peakmem)_\w+\(")
USES_FIXTURE = r"(def test.*[(, ]|^ +)(codspeed_)?benchmark *[,):]|mark\.(codspeed_)?benchmark"
TEST_FILES = (":(glob)**/test_*.py", ":(glob)**/*_test.py")


def has_plain_benchmarks(folder: Path) -> bool:
    texts = (file.read_bytes() for file in folder.rglob("*.py"))
    return any(ASV_FUNCTION.search(text) and b"phasebench" not in text for text in texts)


def benchmark_tests(git: Git) -> Path | None:
    """Return the file or the folder that holds all the tests which time something."""
    files = git.files_with(USES_FIXTURE, *TEST_FILES)
    return git.root / os.path.commonpath(files) if files else None


def needs_of_tests(source: Path) -> Packaging:
    """Return the group or the extra that has pytest's timers, and the one for the tests."""
    root = workspace_root(source) or source
    extras = read_pyproject(source).get("project", {}).get("optional-dependencies", {})
    groups = dict(tool_table(source, "poetry").get("group", {}))
    for folder in (root, source):
        groups |= read_pyproject(folder).get("dependency-groups", {})
    offered = [("group", name, listed) for name, listed in groups.items()]
    offered += [("extra", name, listed) for name, listed in extras.items()]
    offered.sort(key=lambda each: ("bench" not in each[1], "test" not in each[1]))
    chosen: dict[str, dict[str, None]] = {"extra": {}, "group": {}}
    # A conftest.py that the benchmarks share with other tests needs what those need.
    for wanted, in_name in ((r"pytest[-_](benchmark|codspeed)", ""), (r"'pytest\b", "test")):
        for kind, name, listed in offered:
            if in_name in name and re.search(wanted, str(listed)):
                chosen[kind][name] = None
                break
    return Packaging(tuple(chosen["extra"]), tuple(chosen["group"]))
