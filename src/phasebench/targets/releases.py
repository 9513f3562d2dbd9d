"""A framework's releases: which exist, which Python runs them all, and a commit for each."""

import ssl
from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from packaging.version import InvalidVersion, Version
from unearth import Package, PackageFinder, TargetPython
from unearth.auth import MultiDomainBasicAuth
from unearth.evaluator import Evaluator, FormatControl
from unearth.fetchers import Fetcher, PyPIClient

from ..backends.catalogue import PACKAGES
from ..errors import UserError
from ..model.settings import SUPPORTED_PYTHONS
from ..project.git import Git
from .framework import RELEASE_FILE
from .installer import pip_settings
from .interpreter import Interpreter

Files = dict[Version, list[Package]]
MOST_RELEASES = 100
# Fixed, so that a release gets the same hash on every machine, and results can be merged.
STAMP = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "phasebench"), ("EMAIL", ""), ("DATE", "2020-01-01T00:00:00Z"))
}


def _finder() -> PackageFinder:
    """Return a finder on the indexes that the user's pip would ask."""
    settings = {name: value.split() for name, value in pip_settings().items()}
    indexes = settings.get("index-url", ["https://pypi.org/simple/"])
    indexes = indexes + settings.get("extra-index-url", [])
    authorities = pip_settings().get("cert")
    client = PyPIClient(
        trusted_hosts=settings.get("trusted-host", ()),
        verify=ssl.create_default_context(cafile=authorities) if authorities else True,
        proxy=pip_settings().get("proxy"),
        timeout=60,
    )
    client.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes)
    links = settings.get("find-links", ())
    session = cast(Fetcher, client)
    return PackageFinder(session, index_urls=indexes, find_links=links, ignore_compatibility=True)


def _files_by_release(package: str) -> Files:
    found: Files = {}
    for file in _finder().find_all_packages(package, allow_yanked=True):
        found.setdefault(Version(str(file.version)), []).append(file)
    return found


def _with_wheels(package: str, files: Sequence[Package], python: str) -> set[Version]:
    major, minor = map(int, python.split("."))
    wheels = FormatControl(only_binary={":all:"})  # type: ignore[arg-type]
    target = TargetPython((major, minor))
    judge = Evaluator(package, target, allow_yanked=True, format_control=wheels)
    return {Version(str(file.version)) for file in files if judge.evaluate_link(file.link)}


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
        files = _files_by_release(package)
        if not files:
            raise UserError(f"The index lists no release of {package}. Check that pip reaches it.")
        self._named = set(files)
        current = (each for each in files if not all(file.link.is_yanked for file in files[each]))
        self._all = sorted(version for version in current if not version.is_prerelease)
        self.chosen = sorted({version for span in spans for version in self._within(span)})
        if len(self.chosen) > MOST_RELEASES:
            raise UserError(f"That is over {MOST_RELEASES} releases. Measure them in parts.")
        self._wheels = self._chosen_with_wheels(package, files)
        # A pure Python wheel suits every Python, and the compiled package beside it may not.
        for companion in PACKAGES[package][1].companions:
            theirs = _files_by_release(companion)
            for python, found in self._chosen_with_wheels(companion, theirs).items():
                self._wheels[python] -= theirs.keys() - found

    def _chosen_with_wheels(self, package: str, files: Files) -> dict[str, set[Version]]:
        """Return, for each Python, the chosen releases that have a wheel for it."""
        chosen = [file for version in self.chosen for file in files.get(version, [])]
        return {python: _with_wheels(package, chosen, python) for python in SUPPORTED_PYTHONS}

    def _within(self, span: list[Version]) -> list[Version]:
        if found := [version for version in self._all if span[0] <= version <= span[-1]]:
            return found
        # A range leaves out pre-releases and yanked ones, which still install by name.
        if len(span) == 1 and span[0] in self._named:
            return span
        if span[0] > span[-1]:
            raise UserError(f"{span[0]} is later than {span[-1]}. Give the older release first.")
        lower = [version for version in self._all if version < span[0]]
        near = self._all[max(0, len(lower) - 3) : len(lower) + 3]
        raise UserError(
            f"{self._package} has no release {'..'.join(map(str, span))}. "
            f"The nearest are {', '.join(map(str, near))}."
        )

    def interpreter(self, given: str | None, preferred: Sequence[str]) -> Interpreter:
        """Return one Python for all the releases. One that no Python supports becomes a gap."""
        supports = {v: [p for p in SUPPORTED_PYTHONS if v in self._wheels[p]] for v in self.chosen}
        common = [
            p for p in SUPPORTED_PYTHONS if all(p in each for each in supports.values() if each)
        ]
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
