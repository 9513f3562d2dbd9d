"""The few things that phasebench asks of git."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError


@dataclass(frozen=True)
class Git:
    root: Path

    def raw(self, *arguments: str) -> bytes:
        # Inside a hook these would point git at another repository.
        ignored = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        environment = {name: value for name, value in os.environ.items() if name not in ignored}
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.root, env=environment, capture_output=True
            )
        except FileNotFoundError:
            raise UserError("git is not on PATH. Install it and run again.") from None
        if done.returncode:
            message = done.stderr.decode(errors="replace").strip()
            raise UserError(f"git failed in {self.root}: {message}")
        return done.stdout

    def __call__(self, *arguments: str) -> str:
        return self.raw(*arguments).decode(errors="replace").rstrip()

    def _unknown(self, name: str) -> UserError:
        recent = self("log", "--all", "--max-count=5", "--format=  %h%d %s")
        if not recent:
            return UserError(f"{self.root} has no commits. Commit the suite, then run again.")
        return UserError(
            f"Unknown commit {name!r}. Give a branch, a tag or a hash; in a shallow clone, "
            f"fetch it first. The latest commits are:\n{recent}"
        )

    def commit(self, name: str) -> str:
        try:
            return self("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except UserError:
            raise self._unknown(name) from None

    def commits(self, revisions: str) -> list[str]:
        """One commit, or the first-parent commits of a range, oldest first."""
        if ".." not in revisions and not revisions.endswith("^!"):
            return [self.commit(revisions)]
        try:
            listed = self(
                "rev-list", "--first-parent", "--reverse", "--end-of-options", revisions, "--"
            )
        except UserError:
            raise self._unknown(revisions) from None
        if not listed:
            raise UserError(f"The range {revisions!r} holds no commit. Write it as OLDER..NEWER.")
        return listed.split()

    def describe(self, commit: str) -> str:
        return self("log", "--max-count=1", "--abbrev=8", "--format=%h %s", commit)

    def files(self, commit: str, folder: str) -> dict[str, bytes]:
        """Each file under a folder, by its path from that folder."""
        names = self("ls-tree", "-r", "-z", "--name-only", commit, "--", folder).split("\0")
        return {
            name.removeprefix(f"{folder}/"): self.raw("cat-file", "blob", f"{commit}:./{name}")
            for name in filter(None, names)
        }

    def uncommitted(self, folder: str) -> list[str]:
        return [line[3:] for line in self("status", "--porcelain", "--", folder).splitlines()]
