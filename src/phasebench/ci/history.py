"""The steps of the history workflow. Results live on a branch that is only ever added to."""

import base64
import os
import random
import tempfile
import time
from pathlib import Path

from .. import cli
from ..errors import UserError
from ..project.git import Git
from ..project.layout import Project
from ..project.pending import measured_prefixes
from ..report.terminal import say, warn
from ..results.merge import merge
from ..results.store import LOCK, Store
from .runner import set_output, variable

BRANCH = "benchmark-results"
# The workflow uploads the first as an artifact, and downloads all shards' into the second.
NEW_RESULTS, SHARDS = Path(".asv/outgoing"), Path(".asv/shards")
# A longer backlog would pass the job's time limit, and then nothing would be saved.
MOST_COMMITS = 10
PUSH_ATTEMPTS = 10


class ResultsBranch:
    """A clone of that branch alone."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._git, self._origin = Git(folder), project.git("remote", "get-url", "origin")
        self.store = Store(folder / "results", warn)
        self._variables = {}
        # Taken out, so that the code that is measured does not inherit it.
        if token := os.environ.pop("GITHUB_TOKEN", None):
            # By the environment, so that it is in no file and on no command line.
            login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            self._variables = {
                "GIT_CONFIG_COUNT": "1",
                "GIT_CONFIG_KEY_0": f"http.{self._origin}.extraheader",
                "GIT_CONFIG_VALUE_0": f"Authorization: basic {login}",
            }
        self._git("init", "--quiet")

    def _remote(self, command: str, *arguments: str) -> str:
        return self._git(command, self._origin, *arguments, **self._variables)

    def fetch(self) -> None:
        if self._remote("ls-remote", f"refs/heads/{BRANCH}"):
            self._remote("fetch", "--depth=1", f"refs/heads/{BRANCH}")
            self._git("reset", "--hard", "FETCH_HEAD")
            self._git("clean", "-d", "--force")

    def push(self, message: str) -> None:
        self._git("add", "--all", "--force", "--", ".", f":(exclude)*{LOCK}")
        if self._git("diff", "--cached", "--name-only"):
            self._git.as_phasebench("commit", "--quiet", "--message", message)
        if self._git.find("HEAD"):
            self._remote("push", f"HEAD:refs/heads/{BRANCH}")


def _restore(store: Store, project: Project) -> str | None:
    """Returns the branch's commit, if there is a branch yet."""
    with tempfile.TemporaryDirectory() as folder:
        branch = ResultsBranch(project, Path(folder))
        branch.fetch()
        merge(store, branch.store)
        return Git(Path(folder)).find("HEAD")


def measure() -> int:
    project = Project.find(Path.cwd())
    _restore(store := Store(project.results, warn), project)
    # Any series counts, or each new CPU model would start on the whole history.
    known, commits = measured_prefixes(store), project.git.commits(f"-n {MOST_COMMITS} HEAD")
    latest = max((n for n, commit in enumerate(commits) if commit[:8] in known), default=-1)
    count = max(1, len(commits) - 1 - latest) if known else 1
    before = {path: path.stat().st_mtime_ns for path in store.root.rglob("*")}
    options = [f"--shard={variable('SHARD')}", "--pair-parents", "--no-site"]
    code = cli.main(["run", f"HEAD -n {count}", *options])
    # Only what changed goes into the artifact, with the files that belong beside it.
    changed = {p.stem for p in store.root.rglob("*") if before.get(p) != p.stat().st_mtime_ns}
    outgoing = Store(NEW_RESULTS, warn)
    for path in store.root.rglob("[!.]*"):
        if path.is_file() and path.stem in {*changed, "machine", "benchmarks"}:
            outgoing.add_file(path.relative_to(store.root), path.read_bytes())
    return code


def save() -> int:
    project = Project.find(Path.cwd())
    # With one artifact, GitHub unpacks it straight into the folder.
    folders = [path.parent for path in sorted(SHARDS.rglob("benchmarks.json"))]
    with tempfile.TemporaryDirectory() as folder:
        branch = ResultsBranch(project, Path(folder))
        for attempt in range(1, PUSH_ATTEMPTS + 1):
            branch.fetch()
            count = sum(merge(branch.store, Store(each, warn, read_only=True)) for each in folders)
            try:
                branch.push(f"Add results up to {project.git.commit('HEAD')[:8]}")
            except UserError as error:
                # Another run pushed first. Merging again on top of it loses nothing of either.
                refusal = error
                time.sleep(random.uniform(0, attempt / 2))
            else:
                say(f"Saved {count} result file(s) to {BRANCH}, at attempt {attempt}.")
                return 0
    raise UserError(
        f"{BRANCH} refused {PUSH_ATTEMPTS} pushes. The results are in this run's artifacts: let "
        f"the workflow write to that branch, and run this job again. {refusal}"
    )


def site() -> int:
    project = Project.find(Path.cwd())
    results = _restore(Store(project.results, warn), project)
    code = cli.main(["site"])
    set_output("folder", project.html)
    set_output("results", results or project.git.commit("HEAD"))
    return code
