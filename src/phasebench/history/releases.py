"""A framework's releases: which exist, which Python runs them all, and a commit for each."""

import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from tempfile import gettempdir

from packaging.version import InvalidVersion, Version

from ..errors import UserError
from ..install import RELEASE_FILE
from ..project.git import Git
from ..project.interpreter import SUPPORTED, Interpreter

MOST_RELEASES = 100
# Fixed, so that a release gets the same hash on every machine, and results can be merged.
STAMP = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "phasebench"), ("EMAIL", ""), ("DATE", "2020-01-01T00:00:00Z"))
}


def _pip(*arguments: str) -> "subprocess.CompletedProcess[str]":
    """pip, because it knows the user's index and credentials."""
    command = [sys.executable, "-m", "pip", "--no-input", "--disable-pip-version-check"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


def _versions_after(words: str, output: str) -> list[Version]:
    found = re.search(rf"{words}: (\d[^)\n]*)", output)
    return sorted(map(Version, found[1].split(", "))) if found else []


def _releases(package: str) -> list[Version]:
    done = _pip("index", "versions", package, "--ignore-requires-python")
    if not (listed := _versions_after("Available versions", done.stdout)):
        raise UserError(
            f"pip lists no release of {package}. Check that it reaches its index.\n"
            + "".join(done.stderr.strip().splitlines()[-1:])
        )
    return listed


def _with_wheels(package: str, python: str) -> list[Version]:
    """`pip index` counts source archives whatever it is told. A failed download lists wheels."""
    options = (f"--python-version={python}", "--only-binary=:all:", f"--dest={gettempdir()}")
    done = _pip("download", "--no-deps", *options, f"{package}<0")
    return _versions_after("from versions", done.stderr)


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise UserError(
            f"{text!r} is not a version. Give releases such as 0.11.0, or a range such as "
            "0.11.0..0.12.0. For commits, add --repo."
        ) from None


class Index:
    def __init__(self, package: str, asked: Sequence[str]) -> None:
        """`asked` holds versions, and ranges that include both their ends."""
        self._package = package
        spans = [[_version(end) for end in text.split("..", 1)] for text in asked]
        with ThreadPoolExecutor() as pool:
            lists = pool.map(partial(_with_wheels, package), SUPPORTED)
            self._all = _releases(package)
        self._wheels = dict(zip(SUPPORTED, lists, strict=True))
        self.chosen = sorted({version for span in spans for version in self._within(span)})
        if len(self.chosen) > MOST_RELEASES:
            raise UserError(f"That is over {MOST_RELEASES} releases. Measure them in parts.")

    def _within(self, span: list[Version]) -> list[Version]:
        if found := [version for version in self._all if span[0] <= version <= span[-1]]:
            return found
        # The list leaves out pre-releases and yanked ones, which still install by name.
        probe = ("--dry-run", "--no-deps", "--only-binary=:all:", "--ignore-requires-python")
        if len(span) == 1 and not _pip("install", *probe, f"{self._package}=={span[0]}").returncode:
            return span
        lower = [version for version in self._all if version < span[0]]
        near = self._all[max(0, len(lower) - 3) : len(lower) + 3]
        raise UserError(
            f"{self._package} has no release {'..'.join(map(str, span))}. "
            f"The nearest are {', '.join(map(str, near))}."
        )

    def interpreter(self, given: str | None, preferred: Sequence[str]) -> Interpreter:
        """One for all the releases. A release that no Python supports is left to become a gap."""
        supports = {v: [p for p in SUPPORTED if v in self._wheels[p]] for v in self.chosen}
        common = [p for p in SUPPORTED if all(p in each for each in supports.values() if each)]
        needs = "; ".join(f"{v} has wheels for {', '.join(p)}" for v, p in supports.items() if p)
        if not common:
            raise UserError(f"No one Python runs them all: {needs}. Measure them in parts.")
        needed = f"These releases need Python {' or '.join(common)}"
        if given:
            if (found := Interpreter.find(given)).version not in common:
                raise UserError(f"{needed}, and {given} is {found.version}: {needs}.")
            return found
        order = [version for version in dict.fromkeys([*preferred, *common]) if version in common]
        if searched := next(filter(None, map(Interpreter.search, order)), None):
            return searched
        raise UserError(
            f"{needed}, and there is none on PATH, in pyenv or known to uv. "
            "Install one, or give --python its full path."
        )


def commit_releases(git: Git, package: str, versions: Sequence[Version]) -> list[str]:
    """Makes a tagged commit for each, and chains them in order with those that are there.

    Each is a root, and the chain is made of replacements. So a release can be put between two
    others later, and no hash changes.
    """
    git.root.mkdir(parents=True, exist_ok=True)
    git("init", "--quiet")
    for version in versions:
        blob = git("hash-object", "-w", "--stdin", given=f"{package}=={version}\n")
        tree = git("mktree", given=f"100644 blob {blob}\t{RELEASE_FILE}\n")
        commit = git.as_phasebench("commit-tree", tree, "-m", f"{package} {version}", **STAMP)
        git("update-ref", f"refs/tags/{version}", commit)
    chain = [git.commit(tag) for tag in sorted(git("tag").split(), key=Version)]
    for parent, commit in pairwise(chain):
        if git.find(f"{commit}^") != parent:
            git("replace", "--force", "--graft", commit, parent)
    git("update-ref", "HEAD", chain[-1])
    return [git.commit(str(version)) for version in versions]
