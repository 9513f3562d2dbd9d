"""`phasebench history`: measure the releases or the commits of a framework."""

from argparse import Namespace
from dataclasses import replace

from packaging.utils import canonicalize_name

from ..errors import Status, UserError
from ..history.archive import Archive
from ..history.framework import Framework, open_repository
from ..history.pending import Shard, commits_in
from ..history.releases import Index, commit_releases
from ..report.steps import print_gaps, print_steps
from ..report.terminal import err, say
from .context import Context
from .recording import Recording
from .site import build_and_announce


def _releases(
    context: Context, framework: Framework, arguments: Namespace
) -> tuple[Context, list[str]]:
    index = Index(framework.package, arguments.versions)
    # The Python of the earlier releases, if it can be, so that these continue their series.
    earlier = framework.existing(context.project)
    preferred = [*(earlier.config["pythons"] if earlier else ()), context.interpreter.version]
    interpreter = index.interpreter(arguments.python, preferred)
    say(f"Python {interpreter.version}: {interpreter.path}", console=err)
    context = replace(context, interpreter=interpreter).within(framework, None, "HEAD")
    return context, commit_releases(context.project.git, framework.package, index.chosen)


def _commits(
    context: Context, framework: Framework, arguments: Namespace
) -> tuple[Context, list[str]]:
    project, git = context.project, open_repository(context.project, arguments.repo)
    if Framework.in_repository(git, arguments.repo, ()).package != framework.package:
        raise UserError(f"{arguments.repo} is not a repository of {framework.package}.")
    # NEW and ALL reach up to the repository's HEAD, wherever the history ended before.
    upstream = replace(project, git=git, results=framework.folder(project) / "results")
    store, machine = replace(context, project=upstream).store, context.series.name
    listed = (commits_in(each, upstream, store, machine) for each in arguments.versions)
    commits = list(dict.fromkeys(commit for each in listed for commit in each))
    newest = git("rev-list", "--topo-order", "--max-count=1", "--stdin", given="\n".join(commits))
    return context.within(framework, git, framework.newest(project, git, newest)), commits


def main(arguments: Namespace) -> int:
    framework = Framework(canonicalize_name(arguments.package), arguments.repo, arguments.extras)
    home = Context.of(arguments)
    # Wrong options are refused before anything is fetched.
    replace(home, backends=framework.backends).plans(arguments)
    Shard.parse(arguments.shard or "1/1")
    with home.project.claim() as folder:
        home.warn_of_uncommitted_changes()
        context, commits = (_commits if arguments.repo else _releases)(home, framework, arguments)
        recording = Recording(context, arguments, folder)
        recording.measure(commits)
        archive = Archive(context.project, context.store)
        steps = recording.steps(archive)
        if recording.outcomes and not arguments.no_site:
            build_and_announce(home.project, folder)
        say(f"This history is an asv project, in {context.project.state}")
        print_gaps(recording.outcomes, archive)
        print_steps(steps, archive)
    # A gap is an answer about the framework, so long as something worked.
    worked = Status.OK in recording.statuses or not recording.statuses
    return 0 if worked and not recording.uninstallable else 2
