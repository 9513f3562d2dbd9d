"""The few things that phasebench asks of git."""

import io
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..model.children import run_child
from ..model.redaction import without_credentials

# Inside a hook these would point git at another repository.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
IDENTITY = ("user.name=phasebench", "user.email=", "commit.gpgsign=0", "core.hooksPath=")
LINK_MODE = "120000"
NO_MATCH, NO_REPOSITORY = 1, 128  # exit codes
NO_BYTECODE = ":(exclude,glob)**/__pycache__/**"


@dataclass(frozen=True)
class Commit:
    hash: str
    date: int  # seconds since 1970
    subject: str


@dataclass(frozen=True)
class Git:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Git":
        try:
            return cls(Path(cls(folder)("rev-parse", "--show-toplevel")))
        except UserError:
            raise UserError(
                f"{folder} is not in a git repository, and phasebench measures commits. "
                "Run `git init` and commit your code."
            ) from None

    def raw(
        self,
        *arguments: str,
        given: bytes = b"",
        variables: Mapping[str, str] | None = None,
        accepted: Collection[int] = (0,),
    ) -> bytes:
        environment = {n: value for n, value in os.environ.items() if n not in HOOK_VARIABLES}
        environment |= {"GIT_TERMINAL_PROMPT": "0", **(variables or {})}
        try:
            done = run_child(
                ["git", *arguments], self.root, environment, given=given, may_prompt=True
            )
        except subprocess.TimeoutExpired as error:
            raise UserError(
                f"git did not end within {error.timeout:g} s. Check its remotes."
            ) from None
        except FileNotFoundError:
            if not self.root.is_dir():
                raise UserError(f"The repository {self.root} is gone. Put it back.") from None
            raise UserError("git is not on PATH. Install it and run again.") from None
        if done.returncode not in accepted:
            message = done.stderr.decode(errors="replace").strip()
            raise UserError(f"git failed in {self.root}: {without_credentials(message)}")
        return done.stdout

    def __call__(self, *arguments: str, given: str = "", **variables: str) -> str:
        output = self.raw(*arguments, given=given.encode(), variables=variables)
        return output.decode(errors="replace").rstrip()

    def as_phasebench(self, *arguments: str, **variables: str) -> str:
        options = [word for setting in IDENTITY for word in ("-c", setting)]
        return self(*options, *arguments, **variables)

    def _names(self, *arguments: str, accepted: Collection[int]) -> list[str]:
        return os.fsdecode(self.raw(*arguments, accepted=accepted)).split("\0")[:-1]

    def working_files(
        self, *patterns: str, untracked: bool = True, accepted: Collection[int] = (0,)
    ) -> list[str]:
        """Return those that match and are not ignored."""
        others = ("--others", "--exclude-standard") if untracked else ()
        listing = "ls-files", "-z", "--cached", *others, "--", *patterns
        return self._names(*listing, accepted=accepted)

    def files_with(self, expression: str, *patterns: str, untracked: bool = True) -> list[str]:
        others = ("--untracked",) if untracked else ()
        search = "grep", *others, "-l", "-z", "-E", expression, "--", *patterns
        return self._names(*search, accepted=(0, NO_MATCH))

    def _unknown(self, name: str) -> UserError:
        recent = self("log", "--all", "--max-count=5", "--format=  %h%d %s")
        if not recent:
            return UserError(f"{self.root} has no commits. Commit your code, then run again.")
        return UserError(
            f"Unknown commit {name!r}. Give a branch, a tag or a hash; in a shallow clone, "
            f"fetch it first. The latest commits are:\n{recent}"
        )

    def find(self, name: str) -> str | None:
        with suppress(UserError):
            return self("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return None

    def commit(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise self._unknown(name)
        return found

    def commits(self, revisions: str) -> list[str]:
        """One commit, or the first-parent commits of a range, oldest first."""
        words = revisions.split()
        if len(words) < 2 and not re.search(r"\.\.|\^[!@-]", revisions):
            return [self.commit(revisions)]
        # The options of rev-list that only choose commits, as people pass them to asv.
        choosing = r"-\d+|-n\d*|--(max-count|skip|since|until|after|before)=.+|--(no-)?merges"
        if any(word.startswith("-") and not re.fullmatch(choosing, word) for word in words):
            raise UserError(
                f"The range {revisions!r} has an option that is not supported. "
                "Use OLDER..NEWER, with -n, --skip, --since or --until if need be."
            )
        try:
            listed = self("rev-list", "--first-parent", "--reverse", *words, "--")
        except UserError:
            raise self._unknown(revisions) from None
        if not listed:
            raise UserError(f"The range {revisions!r} holds no commit. Write it as OLDER..NEWER.")
        return listed.split()

    def timeline(self, tip: str) -> list[Commit]:
        """Its first parents, oldest first."""
        if self.find(tip) is None:
            return []
        log = self("log", "-z", "--first-parent", "--reverse", "--format=%H %at %s", tip, "--")
        fields = (entry.split(" ", 2) for entry in log.split("\0") if entry)
        return [
            Commit(name, int(date), without_credentials("".join(subject)))
            for name, date, *subject in fields
        ]

    def reachable(self) -> set[str]:
        return set(self("rev-list", "--all").split())

    def is_ancestor(self, older: str, newer: str) -> bool:
        with suppress(UserError):
            return not self("merge-base", "--is-ancestor", older, newer)
        return False

    def fork_point(self, first: str, second: str) -> str | None:
        with suppress(UserError):
            return self("merge-base", first, second)
        return None

    def path(self, older: str, newer: str) -> list[str]:
        """Return a chain of commits from one to the other, by first parents where those do."""
        listed = self("rev-list", "--ancestry-path", "--parents", f"{older}..{newer}")
        parents = {line.split()[0]: line.split()[1:] for line in listed.splitlines()}
        chain = [newer]
        while chain[-1] != older:
            chain.append(next(p for p in parents[chain[-1]] if p in parents or p == older))
        return chain[::-1]

    def describe(self, commit: str) -> str:
        return self("log", "--max-count=1", "--abbrev=8", "--format=%h %s", commit)

    def date(self, commit: str) -> int:
        return int(self("log", "--max-count=1", "--format=%at", commit))

    def check_out(self, commit: str, folder: Path) -> None:
        """As a clone, with tags and submodules, since a package's build may ask git about those."""
        self("clone", "--quiet", "--shared", "--no-checkout", "--", ".", str(folder))
        clone = Git(folder)
        # A clone of a shallow repository shares nothing.
        if clone.find(commit) is None:
            clone("fetch", "--quiet", "--update-shallow", "origin", commit)
        self._lend_settings(clone)
        clone("-c", "core.hooksPath=", "checkout", "--quiet", "--force", "--detach", commit)
        for path, wanted in self.submodules(commit).items():
            own = Git(self.root / path)
            # Its address may need a key or a token, which whoever made this checkout had.
            if (own.root / ".git").exists() and own.find(wanted):
                own.check_out(wanted, folder / path)
            elif (folder / ".gitmodules").exists():
                update = "submodule", "update", "--init", "--recursive", "--", path
                clone("-c", "protocol.file.allow=always", *update)

    def _lend_settings(self, clone: "Git") -> None:
        """Give a clone what Git LFS and relative submodules need of this repository's settings."""
        wanted = r"^(filter\.|lfs\.|remote\.origin\.url$)"
        listed = self.raw("config", "--local", "-z", "--get-regexp", wanted, accepted=(0, NO_MATCH))
        settings = dict(each.partition("\n")[::2] for each in os.fsdecode(listed).split("\0")[:-1])
        common = self.root / self("rev-parse", "--git-common-dir")
        settings["lfs.storage"] = str(common / settings.get("lfs.storage", "lfs"))
        # A relative address means nothing from another folder.
        if settings.get("remote.origin.url", "").startswith("."):
            del settings["remote.origin.url"]
        for name, value in settings.items():
            clone("config", name, without_credentials(value))

    def submodules(self, commit: str) -> dict[str, str]:
        """Return the commit of each, by its path."""
        listed = filter(None, self("ls-tree", "-r", "-z", commit).split("\0"))
        entries = (entry.split(maxsplit=3) for entry in listed)
        return {path: name for _, kind, name, path in entries if kind == "commit"}

    def files(self, commit: str, folder: str, suffix: str = "") -> dict[str, bytes]:
        """Return the files under a folder whose names end so, and its links, by their paths."""
        blobs = {}
        for entry in filter(None, self("ls-tree", "-r", "-z", commit, "--", folder).split("\0")):
            mode, kind, name, path = entry.split(maxsplit=3)
            if kind == "blob" and (path.endswith(suffix) or mode == LINK_MODE):
                blobs[path] = name
        listed = "".join(f"{name}\n" for name in blobs.values())
        stream = io.BytesIO(self.raw("cat-file", "--batch", given=listed.encode()))
        # Each comes after a line that ends in its size, and is followed by a line break.
        return {path: stream.read(int(stream.readline().split()[-1]) + 1)[:-1] for path in blobs}

    def paths_ending_in(self, base: str, head: str, endings: Collection[str]) -> dict[str, str]:
        """Return the head's one path with each ending, or else the one such that has changed."""
        if not endings:
            return {}
        paths = self("ls-tree", "-r", "-z", "--name-only", head).split("\0")
        changed, found = set(self.changed(base, head)), {}
        by_name = defaultdict(list)
        for path in paths:
            by_name[path.rpartition("/")[2]].append(path)
        for ending in sorted(endings):
            alike = by_name[ending.rpartition("/")[2]]
            matching = [path for path in alike if f"/{path}".endswith(f"/{ending}")]
            chosen = [path for path in matching if path in changed] or matching
            if len(chosen) == 1:
                found[ending] = chosen[0]
        return found

    def holds(self, commit: str, path: Path) -> bool:
        return bool(self("ls-tree", "--name-only", commit, "--", str(path)))

    def changed(self, base: str, head: str, *paths: str) -> list[str]:
        listed = self(
            "diff", "--name-only", "--no-renames", "--relative", "-z", base, head, "--", *paths
        )
        return list(filter(None, listed.split("\0")))

    def uncommitted(self, *paths: str) -> list[str]:
        return [line[3:] for line in self("status", "--porcelain", "--", *paths).splitlines()]

    def ignores(self, path: Path) -> bool:
        with suppress(UserError):
            return bool(self("check-ignore", "--", str(path)))
        return False

    def snapshot(self, *paths: str) -> str:
        """The working tree as a commit that no branch holds. The user's index is left alone."""
        head = self.commit("HEAD")
        with tempfile.TemporaryDirectory() as folder:
            index = str(Path(folder, "index"))
            self("read-tree", head, GIT_INDEX_FILE=index)
            self("add", "--all", "--", *paths, NO_BYTECODE, GIT_INDEX_FILE=index)
            tree = self("write-tree", GIT_INDEX_FILE=index)
        # With HEAD's date, the same tree is the same commit on every machine and at every time.
        date = f"{self.date(head)} +0000"
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        names = {
            f"GIT_{who}_{what}": "phasebench"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        message = "The working tree"
        return self.as_phasebench("commit-tree", tree, "-p", head, "-m", message, **dates, **names)

    def commit_url(self) -> str:
        """What goes before a hash to link to it, where the origin is a site that we know."""
        with suppress(UserError):
            sites = r"(github\.com|gitlab\.com|codeberg\.org)"
            origin = self("remote", "get-url", "origin").removesuffix("/").removesuffix(".git")
            if known := re.search(rf"[/@]{sites}[:/]([\w./-]+)$", origin):
                return f"https://{known[1]}/{known[2]}/commit/"
        return ""
