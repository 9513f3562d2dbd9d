"""Sets up the asv project, under `.asv/history`, whose commits are a framework's.

Today's workloads are frozen into it, so that the framework is all that changes along it.
"""

import io
import json
import os
import re
import shutil
import sys
import tarfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..backends.catalogue import FRAMEWORKS, PACKAGES
from ..backends.framework import BASE_PINS, Framework, Package
from ..errors import UserError
from ..model.redaction import USER_IN_URL, without_secrets
from ..project import pins
from ..project.config import CONFIG, RUNNER_PIN, quoted
from ..project.git import Git
from ..project.layout import INSTALL_SCRIPT, OWN_PACKAGE, PROSE, Kind, Project
from ..results.files import write_json
from .framework import FRAMEWORK_FILE, FROZEN_CONFIG, FROZEN_DIGEST
from .side import parse_requirement

# Those that are pure Python, and the folder that shows a repository to be theirs.
MODULES = {name: package.module for name, (_, package) in PACKAGES.items() if package.module}


@dataclass(frozen=True)
class Upstream:
    package: str
    repo: str | None = None
    extras: Sequence[str] = ()  # --with
    home: str = "history"  # the folder under `.asv`

    def __post_init__(self) -> None:
        choices = MODULES if self.repo else PACKAGES
        if self.package not in choices:
            what = "--repo" if self.repo else "history"
            raise UserError(f"{what} works for {', '.join(choices)}, not for {self.package!r}.")
        for extra in self.extras:
            parse_requirement(extra, "--with")

    @classmethod
    def in_repository(cls, git: Git, repo: str, extras: Sequence[str]) -> "Upstream":
        """Return whichever one the repository holds, in a folder apart from its history."""
        folders = git("ls-tree", "--name-only", "HEAD").split()
        for package, module in MODULES.items():
            if module in folders:
                return cls(package, repo, extras, home="compare")
        raise UserError(f"{repo} has no folder {' or '.join(MODULES.values())}. Check --repo.")

    @property
    def _owner(self) -> tuple[Framework, Package]:
        return PACKAGES[self.package]

    @property
    def backends(self) -> list[str]:
        return [backend.name for backend in self._owner[0].backends]

    @property
    def _name(self) -> str:
        parts = [self.package, "commits"] if self.repo else [self.package]
        if self.extras:
            digest = sha256(repr(sorted(self.extras)).encode()).hexdigest()[:6]
            parts += ["with", re.sub(r"[^\w.]+", "-", without_secrets(self.extras[0]))[:30], digest]
        return "-".join(parts)

    def folder(self, project: Project) -> Path:
        return project.state / self.home / self._name

    def _keeps(self, line: str) -> bool:
        replaced = [canonicalize_name(Requirement(extra).name) for extra in self.extras]
        name = canonicalize_name(re.split(r"[^\w.-]", line)[0])
        framework, package = self._owner
        if self.repo and name in package.companions:
            return name not in replaced
        moving = [each for each in framework.packages if each is package or each.name in replaced]
        return not (name in replaced or any(name.startswith(each.pins) for each in moving))

    def _workloads(self, project: Project) -> dict[str, bytes]:
        """Return HEAD's files that the history depends on, by path. Prose is not among them."""
        git = project.git
        paths = [".", *PROSE]
        if project.kind is Kind.SUITE:
            paths = [pins.SUITE, f":(exclude){pins.ANSWERS}"]
        archive = io.BytesIO(git.raw("archive", git.commit("HEAD"), *paths))
        with tarfile.open(fileobj=archive) as tar:
            streams = {member.name: tar.extractfile(member) for member in tar if member.isfile()}
            files = {name: stream.read() for name, stream in streams.items() if stream}
        if project.kind is Kind.PACKAGE:
            files |= {path: commit.encode() for path, commit in git.submodules("HEAD").items()}
        for other in FRAMEWORKS.values():
            if other.pin_file not in (BASE_PINS, self._owner[0].pin_file):
                files.pop(f"{pins.PINS}/{other.pin_file}", None)
        for name in [name for name in files if name.startswith(f"{pins.PINS}/")]:
            listed = filter(self._keeps, map(str, pins.parse(files[name], name)))
            files[name] = "".join(f"{pin}\n" for pin in listed).encode()
        settings = {"package": self.package, "with": sorted(self.extras)}
        return files | {FRAMEWORK_FILE: json.dumps(settings).encode()}

    def _freeze_workloads(self, project: Project, warn: Callable[[str], None]) -> None:
        folder, code = self.folder(project), self._workloads(project)
        digest = sha256(repr(sorted(code.items())).encode()).hexdigest()
        stamp = folder / FROZEN_DIGEST
        changed = stamp.exists() and stamp.read_text() != digest
        if changed and any(folder.glob("results/*/*.details")):
            names = (folder.with_name(f"{folder.name}.{number}") for number in count(1))
            earlier = folder.rename(next(name for name in names if not name.exists()))
            for environments in earlier.glob("env*"):
                shutil.rmtree(environments)
            warn(
                f"The workloads or their other pins have changed since {folder.name} was measured, "
                f"so its history starts anew. The earlier one stays, as {earlier.name}."
            )
        for stale in (folder / "suite", *(folder.glob("env*") if changed else ())):
            shutil.rmtree(stale, ignore_errors=True)
        if project.kind is Kind.PACKAGE:
            # A build may ask git for its version, and need submodules.
            project.git.check_out(project.git.commit("HEAD"), folder / "suite")
            code = {FRAMEWORK_FILE: code[FRAMEWORK_FILE]}
        for name, content in code.items():
            (path := folder / "suite" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        write_json(folder / "suite" / FROZEN_CONFIG, project.config)
        stamp.write_text(digest)

    def prepare(
        self, project: Project, git: Git | None, tip: str, python: str, warn: Callable[[str], None]
    ) -> Project:
        """`git` is the framework's repository. Without one, it has its own, of releases."""
        self._freeze_workloads(project, warn)
        folder = self.folder(project)
        install = f"python -I {quoted(INSTALL_SCRIPT)} {quoted(folder / 'suite')}"
        # asv loads a plug-in only from the folder of its config.
        (folder / OWN_PACKAGE.name).unlink(missing_ok=True)
        (folder / OWN_PACKAGE.name).symlink_to(OWN_PACKAGE)
        write_json(
            folder / CONFIG,
            {
                "version": 1,
                "project": self.package,
                "repo": str(git.root) if git else "releases",
                "branches": [tip],
                "show_commit_url": git.commit_url() if git else "",
                "environment_type": "virtualenv",
                "pythons": [python],
                "matrix": {"req": RUNNER_PIN},
                "build_command": [],
                "uninstall_command": [],
                "install_command": [f"{install} --framework {{build_dir}}"],
                "install_timeout": 1800,
                "plugins": [f".{OWN_PACKAGE.name}.asv.plugin"],
                "launch_method": "forkserver" if sys.platform == "linux" else "spawn",
                "benchmark_dir": os.path.relpath(project.benchmarks.resolve(), folder.resolve()),
                "env_dir": "env",
                "results_dir": "results",
                "html_dir": "asv-html",
            },
        )
        return Project.of_framework(folder)

    def existing(self, project: Project) -> Project | None:
        folder = self.folder(project)
        return Project.of_framework(folder) if (folder / CONFIG).exists() else None

    def newest(self, project: Project, git: Git, commit: str) -> str:
        """Return the history's tip once it holds this commit too."""
        earlier = self.existing(project)
        return earlier.tip if earlier and git.is_ancestor(commit, earlier.tip) else commit


def open_repository(project: Project, repo: str) -> Git:
    """A folder is used where it is. A URL is cloned once, and then fetched."""
    if (local := Path(repo).expanduser()).is_dir():
        if not ((local / ".git").exists() or (local / "HEAD").exists()):
            raise UserError(f"{repo} is not the root of a git repository. Check --repo.")
        return Git(local.resolve())
    if not re.match(r"(https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:", repo):
        raise UserError(f"--repo {repo!r} is neither a folder nor a git URL.")
    # git learns any credentials from its environment, so that it neither stores nor shows them.
    address = repo if repo.startswith("ssh:") else USER_IN_URL.sub("", repo)
    number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    login = {
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": f"url.{repo}.insteadOf",
        f"GIT_CONFIG_VALUE_{number}": address,
    }
    git = Git(project.state / "clones" / f"{sha256(address.encode()).hexdigest()[:12]}.git")
    if not git.root.exists():
        draft = git.root.with_suffix(".unfinished")
        shutil.rmtree(draft, ignore_errors=True)
        Git(project.state)("clone", "--quiet", "--bare", "--", address, str(draft), **login)
        draft.rename(git.root)
    else:
        git("fetch", "--quiet", "--tags", "origin", "+refs/heads/*:refs/heads/*", **login)
    return git
