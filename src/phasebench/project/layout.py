"""Finds what to measure: the project around a folder, or else the installed suite."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from ..asv.internals import Matrix
from ..engine import scratch
from ..errors import UserError
from ..model.redaction import Redactor
from ..results.store import Store
from . import starter
from .config import CONFIG, find_config, first_environment, parse_config, read_config
from .git import Git
from .inventory import Tests
from .pins import SUITE
from .pyproject import PYPROJECT, read_pyproject, tool_table
from .settings import ProjectSettings
from .starter.places import package_folder
from .starter.suites import needs_of_tests

OWN_PACKAGE = Path(__file__).resolve().parents[1]
INSTALL_SCRIPT = OWN_PACKAGE / "install.py"
# It marks the state of a project that has no config, so that `site` and `export` know it too.
OF_TESTS = "of-tests"
# No program can depend on these.
PROSE = (":(exclude,glob)**/*.md", ":(exclude,glob)**/*.rst", ":(exclude).github")


def _has_measured_tests(root: Path) -> bool:
    return (root / ".asv" / OF_TESTS).exists() or "pytest" in tool_table(root, "phasebench")


class Kind(Enum):
    """What a commit holds."""

    SUITE = "phasebench's own workloads and pins"
    PACKAGE = "a user's package"
    FRAMEWORK = "a release or a source tree of a framework"


def bundle() -> Path:
    """Holds `benchmarks/`, the config and the workflows: the source tree if installed editable."""
    source = OWN_PACKAGE.parents[1]
    return source if (source / CONFIG).exists() else OWN_PACKAGE.with_name("phasebench_bundle")


def _commit_installed_suite(git: Git) -> None:
    """asv measures commits, so each installed build of the suite becomes one."""
    target = git.root / SUITE
    shutil.rmtree(target, ignore_errors=True)
    source = OWN_PACKAGE.with_name(target.name)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    git("init", "--quiet")
    git("add", "--all", "--force")
    if git("status", "--porcelain"):
        git.as_phasebench("commit", "--quiet", "--message=The installed suite")


@dataclass(frozen=True)
class Project:
    state: Path  # .asv, or a framework's folder inside it
    git: Git
    benchmarks: Path
    results: Path
    config: dict[str, Any]
    kind: Kind
    managed: bool = False  # whether the repository is phasebench's copy of the installed suite
    tests: Tests | None = None  # those that a command measures
    config_file: Path | None = None  # of a user's project, if it has one

    @classmethod
    def _of_tests(cls, start: Path, asked: bool) -> "Project | None":
        """Tests can be measured without a config, as if `init` had written one."""
        root = next((each for each in (start, *start.parents) if (each / ".git").exists()), None)
        if not asked and not (root and _has_measured_tests(root)):
            return None
        git = Git.around(start)
        source, benchmarks = package_folder(git, start, None), git.root / "_phase_benchmarks"
        config = json.loads(starter.config(git.root, source, needs_of_tests(source), benchmarks))
        (state := git.root / ".asv").mkdir(exist_ok=True)
        (state / OF_TESTS).touch()
        return cls(state, git, benchmarks, state / "results", config, Kind.PACKAGE)

    @classmethod
    def find(cls, start: Path, has_tests: bool = False, config: str | None = None) -> "Project":
        """`config` is the path of the asv config from `start`, if the user has named one."""
        path = (start / config).resolve() if config else find_config(start)
        if config and not (path and path.is_file()):
            raise UserError(f"--config {config} is not a file. Give its path from this folder.")
        if path is None and (found := cls._of_tests(start, has_tests)):
            return found
        if path is None:
            state, home = start / ".asv", bundle()
            git, own = Git(state / "suite"), read_config(home / CONFIG)
            benchmarks, results = home / "benchmarks", state / "results"
            return cls(state, git, benchmarks, results, own, Kind.SUITE, managed=True)
        return cls._of_config(path)

    @classmethod
    def _of_config(cls, path: Path) -> "Project":
        folder, config = path.parent, read_config(path)
        if folder.parent.parts[-2:] == (".asv", "history"):
            return cls.of_framework(folder)
        benchmarks = (folder / config.get("benchmark_dir", "benchmarks")).resolve()
        results = folder / config.get("results_dir", "results")
        if "phasebench/install.py" in str(config.get("install_command")):
            return cls(folder / ".asv", Git(folder), benchmarks, results, config, Kind.SUITE)
        # The benchmarks may have a repository of their own, beside the project's.
        repository = folder / config.get("repo", ".")
        git = Git.around(repository if (repository / ".git").exists() else folder)
        return cls(
            folder / ".asv", git, benchmarks, results, config, Kind.PACKAGE, config_file=path
        )

    @classmethod
    def of_framework(cls, folder: Path) -> "Project":
        config = read_config(folder / CONFIG)
        git, benchmarks = Git(folder / config["repo"]), folder / config["benchmark_dir"]
        return cls(folder, git, benchmarks, folder / "results", config, Kind.FRAMEWORK)

    def framework_histories(self) -> list["Project"]:
        configs = sorted(self.state.glob(f"history/*/{CONFIG}"))
        return [Project.of_framework(path.parent) for path in configs]

    @property
    def name(self) -> str:
        return self.state.name if self.kind is Kind.FRAMEWORK else "project"

    @property
    def tip(self) -> str:
        """The commit whose first parents are the history."""
        return str(self.config["branches"][0]) if self.kind is Kind.FRAMEWORK else "HEAD"

    @property
    def of_releases(self) -> bool:
        return self.kind is Kind.FRAMEWORK and self.git.root == self.state / "releases"

    @property
    def html(self) -> Path:
        """The site's folder, which is another one while asv's own pages are in the usual one."""
        usual = self.state / "html"
        return self.state / "site" if (usual / "asv.js").exists() else usual

    @property
    def shares_html_with_asv(self) -> bool:
        of_asv = self.state.parent / str(self.config.get("html_dir", "html"))
        return not self.managed and of_asv.resolve() == self.html.resolve()

    @property
    def shared_state(self) -> Path:
        """The `.asv` folder, which a project shares with the histories of its frameworks."""
        return self.state.parents[1] if self.kind is Kind.FRAMEWORK else self.state

    @property
    def root(self) -> Path:
        """The folder from which paths are written in results and reports."""
        is_own = self.kind is not Kind.FRAMEWORK and not self.managed
        return self.git.root if is_own else self.shared_state.parent

    def store(self, warn: Callable[[str], None]) -> Store:
        return Store(self.results, warn, Redactor(self.root))

    @property
    def publishes_evidence(self) -> bool:
        """Whether its programs and profiles go with its results. The suite's are public anyway."""
        return self.kind is not Kind.PACKAGE or self.settings.publish_evidence

    @cached_property
    def settings(self) -> ProjectSettings:
        """The working tree's, from the package's folder or else from the repository's root."""
        if self.managed or self.kind is Kind.FRAMEWORK:
            return ProjectSettings()
        root = self.git.root
        folders = [root / self.subfolder, root]
        folder = next(
            (each for each in folders if "phasebench" in read_pyproject(each).get("tool", ())),
            folders[0],
        )
        file = folder / PYPROJECT
        content = file.read_bytes() if file.exists() else b""
        return ProjectSettings.parse(content, os.path.relpath(file, root))

    def with_tests(self, path: Path | None, keywords: str | None) -> "Project":
        """Return it with the tests at this path, or else with those that its settings name."""
        if path is None and self.settings.pytest:
            path = (self.git.root / self.settings.file).parent / self.settings.pytest
        if path is None:
            if keywords:
                raise UserError("-k chooses among tests. Give --pytest too, or use -b.")
            return self
        file, *inside = str(path).partition("::")
        root, place = self.sources[-1].resolve(), Path(file).resolve()
        root = root if place.is_relative_to(root) else self.git.root
        if self.kind is not Kind.PACKAGE or not (place.exists() and place.is_relative_to(root)):
            raise UserError(f"There are no tests of your project at {file}. Check that path.")
        relative = place.relative_to(root)
        outermost = root.joinpath(*relative.parts[:1])
        folder = outermost if outermost.is_dir() else root
        arguments = [f"{relative}{''.join(inside)}", *(["-k", keywords] if keywords else [])]
        return replace(self, tests=Tests(root, folder, tuple(arguments)))

    @property
    def links(self) -> Path:
        return self.shared_state / "instrument"

    @property
    def tracebacks(self) -> Path:
        return self.shared_state / "tracebacks"

    def matrix(self, python: str) -> Matrix:
        return first_environment(self.config, python, with_numpy=self.kind is Kind.PACKAGE)

    def configured_as(self, changes: Mapping[str, Any]) -> "Project":
        """Return it with these keys of its config changed. None takes a key away."""
        config = self.config | dict(changes)
        return replace(self, config={key: each for key, each in config.items() if each is not None})

    def config_of(self, commit: str) -> dict[str, Any] | None:
        """Return None if the commit does not hold the config."""
        if not (self.config_file and self.config_file.is_relative_to(self.git.root)):
            return None
        name = self.config_file.relative_to(self.git.root).as_posix()
        content = self.git.files(commit, name).get(name)
        return parse_config(content, f"{name} at {commit[:8]}") if content else None

    @property
    def subfolder(self) -> str:
        """That of the package, within a commit."""
        return str(self.config.get("repo_subdir", ""))

    @property
    def sources(self) -> list[Path]:
        """Where the working tree's packages are."""
        root = self.git.root / self.subfolder
        return [folder for folder in (root / "src", root) if folder.is_dir()]

    @contextmanager
    def claim(self) -> Iterator[Path]:
        """Sole use of the environments and results, and a scratch folder for that long."""
        self.state.mkdir(exist_ok=True)
        lock = FileLock(self.state / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"Another phasebench is at work in {self.state}, and the two would disturb each "
                "other's timings. Wait for it to end."
            ) from None
        folder = scratch.claim(self.state, psutil.Process())
        try:
            shutil.rmtree(self.tracebacks, ignore_errors=True)
            if self.managed:
                _commit_installed_suite(self.git)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.release()
