"""The steps of the history workflow. Results live on a branch that is only ever added to."""

import base64
import os
import random
import signal
import tempfile
import time
from pathlib import Path

from .. import cli
from ..errors import UserError
from ..model.redaction import Redactor
from ..model.settings import parse_seconds
from ..project.git import Git
from ..project.layout import Project
from ..report.measurements import print_if_idle
from ..report.reporter import TerminalReporter
from ..report.steps import print_steps
from ..report.terminal import say, warn
from ..results.merge import merge
from ..results.store import CATALOGUE, LOCK, Store
from ..session.backlog import catch_up
from ..session.options import RecordOptions
from .runner import set_output, variable

BRANCH = "benchmark-results"
# The workflow uploads the first as an artifact, and downloads all shards' into the second.
NEW_RESULTS, SHARDS = Path(".asv/outgoing"), Path(".asv/shards")
# In seconds. GitHub ends a job after six hours, and then nothing would be uploaded.
TIME_LIMIT = 5.5 * 3600
PUSH_ATTEMPTS = 10


class OutOfTime(KeyboardInterrupt):
    pass


class ResultsBranch:
    """A clone of that branch alone."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._git, self._origin = Git(folder), project.git("remote", "get-url", "origin")
        self.store = Store(folder / "results", warn, Redactor(project.root))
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


def _copy_what_was_added(store: Store) -> None:
    outgoing = Store(NEW_RESULTS, warn)
    if store.written:
        # `save` knows a folder of results by its catalogue.
        for path in filter(Path.exists, {*store.written, store.root / CATALOGUE}):
            outgoing.add_file(path.relative_to(store.root), path.read_bytes())
    store.written.clear()


def _out_of_time(*_: object) -> None:
    raise OutOfTime


def measure() -> int:
    project = Project.find(Path.cwd())
    _restore(project.store(warn), project)
    options = RecordOptions(project=Path.cwd(), shard=variable("SHARD"), pair_parents=True)
    limit = os.environ.get("PHASEBENCH_TIME_LIMIT") or TIME_LIMIT
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.setitimer(signal.ITIMER_REAL, parse_seconds(limit, "time limit"))
    try:
        recorded = catch_up(options, TerminalReporter(), _copy_what_was_added)
    except OutOfTime:
        say("The time is up. What was measured is saved, and the next run goes on from there.")
        return 0
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    print_if_idle(recorded)
    if recorded.history and recorded.steps:
        print_steps(recorded.steps, recorded.history)
    # An old commit that is broken would otherwise fail every run.
    head = project.git.commit("HEAD")
    is_broken = any(result.status.broken for result in recorded.results.get(head, ()))
    return 2 if is_broken or head in recorded.uninstallable else 0


def save() -> int:
    project = Project.find(Path.cwd())
    # With one artifact, GitHub unpacks it straight into the folder.
    folders = [path.parent for path in sorted(SHARDS.rglob("benchmarks.json"))]
    with tempfile.TemporaryDirectory() as folder:
        branch = ResultsBranch(project, Path(folder))
        for attempt in range(1, PUSH_ATTEMPTS + 1):
            branch.fetch()
            count = sum(merge(branch.store, Store(each, warn)) for each in folders)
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
    results = _restore(project.store(warn), project)
    code = cli.main(["site"])
    set_output("folder", project.html)
    set_output("results", results or project.git.commit("HEAD"))
    return code
