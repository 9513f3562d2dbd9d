"""`phasebench history`: measure the releases or the commits of a framework."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from packaging.utils import canonicalize_name

from ..errors import Status, UserError
from ..project.history import History
from ..project.pending import Shard, commits_in
from ..report.steps import print_gaps, print_steps
from ..report.terminal import say
from ..targets.recipe import PACKAGES
from ..targets.upstream import Upstream, open_repository
from .context import Context
from .options import add_history_options, add_upstream_options
from .recording import Recording
from .site import build_and_announce


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help=", ".join(PACKAGES))
    parser.add_argument(
        "versions", nargs="+", metavar="VERSION", help="releases or A..B; with --repo, a RANGE"
    )
    add_upstream_options(parser)
    add_history_options(parser)


def _commits(
    context: Context, upstream: Upstream, arguments: Namespace
) -> tuple[Context, list[str]]:
    project, git = context.project, open_repository(context.project, arguments.repo)
    if Upstream.in_repository(git, arguments.repo, ()).package != upstream.package:
        raise UserError(f"{arguments.repo} is not a repository of {upstream.package}.")
    # NEW and ALL reach up to the repository's HEAD, wherever the history ended before.
    theirs = replace(project, git=git, results=upstream.folder(project) / "results")
    store, machine = replace(context, project=theirs).store, context.series.name
    listed = (commits_in(each, theirs, store, machine) for each in arguments.versions)
    commits = list(dict.fromkeys(commit for each in listed for commit in each))
    newest = git("rev-list", "--topo-order", "--max-count=1", "--stdin", given="\n".join(commits))
    return context.within(upstream, git, upstream.newest(project, git, newest)), commits


def main(arguments: Namespace) -> int:
    upstream = Upstream(canonicalize_name(arguments.package), arguments.repo, arguments.extras)
    home = Context.of(arguments)
    # Wrong options are refused before anything is fetched.
    replace(home, backends=upstream.backends).plans(arguments)
    Shard.parse(arguments.shard or "1/1")
    with home.project.claim() as folder:
        home.warn_of_uncommitted_changes()
        if arguments.repo:
            context, commits = _commits(home, upstream, arguments)
        else:
            context, commits = home.over_releases(upstream, arguments.versions, arguments.python)
        recording = Recording(context, arguments, folder)
        recording.measure(commits)
        history = History(context.project, context.store)
        report = recording.steps(history)
        if recording.results and not arguments.no_site:
            build_and_announce(home.project, folder)
        say(f"This history is an asv project, in {context.project.state}")
        print_gaps(recording.results, history)
        print_steps(report, history)
    # A gap is an answer about the framework, so long as something worked.
    worked = recording.statuses & {Status.OK, Status.DISTURBED} or not recording.statuses
    return 0 if worked and not recording.uninstallable else 2
