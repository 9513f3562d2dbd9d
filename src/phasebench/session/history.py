"""Measures the releases or the commits of a framework."""

from dataclasses import replace

from packaging.utils import canonicalize_name

from ..errors import UserError
from ..project.pending import Shard, commits_in
from ..targets.upstream import Upstream, open_repository
from .options import HistoryOptions
from .recording import Recorded, Recorder
from .reporter import Reporter
from .session import Session


def _over_commits(
    session: Session, upstream: Upstream, repo: str, options: HistoryOptions
) -> tuple[Session, list[str]]:
    project = session.project
    git = open_repository(project, repo)
    if Upstream.in_repository(git, repo, ()).package != upstream.package:
        raise UserError(f"{repo} is not a repository of {upstream.package}.")
    # NEW and ALL reach up to the repository's HEAD, wherever the history ended before.
    theirs = replace(project, git=git, results=upstream.folder(project) / "results")
    store = theirs.store(session.reporter.warn)
    listed = (commits_in(each, theirs, store, session.series.name) for each in options.versions)
    commits = list(dict.fromkeys(commit for each in listed for commit in each))
    newest = git("rev-list", "--topo-order", "--max-count=1", "--stdin", given="\n".join(commits))
    return session.within(upstream, git, upstream.newest(project, git, newest)), commits


def history(options: HistoryOptions, reporter: Reporter) -> Recorded:
    upstream = Upstream(canonicalize_name(options.package), options.repo, options.with_packages)
    home = Session.open(options, reporter)
    # Wrong options are refused before anything is fetched.
    Shard.parse(options.shard or "1/1")
    with home.project.claim() as scratch:
        replace(home, backends=upstream.backends).plans()
        home.warn_of_uncommitted_changes()
        if options.repo:
            session, commits = _over_commits(home, upstream, options.repo, options)
        else:
            session, commits = home.over_releases(upstream, options.versions)
        recorder = Recorder(session, options, scratch)
        recorder.record(commits)
    return recorder.recorded
