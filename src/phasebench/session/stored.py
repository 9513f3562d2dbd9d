"""Reads and merges stored results. Reading may go on beside a command that is measuring."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from ..analysis.shards import merged
from ..analysis.verdict import Comparison
from ..errors import UserError
from ..project.git import Commit
from ..project.layout import Project
from ..project.pending import Shard
from ..results.files import read_json
from ..results.merge import count_results, merge
from ..results.rows import Record, row
from ..results.store import DAMAGE, Store
from .reporter import Reporter

AsRow = Callable[..., Record]


def find_results(folder: Path, reporter: Reporter) -> Store:
    """The project or its `.asv` may be named in place of the results themselves."""
    for root in (folder / ".asv/results", folder / "results", folder):
        store = Store(root, reporter.warn)
        if store.files():
            break
    is_empty = folder.is_dir() and not any(folder.glob("[!.]*"))
    if not (is_empty or count_results(store)):
        raise UserError(
            f"{folder} is not a results folder: it holds no result that can be read. "
            "Name one such as OTHER/.asv/results."
        )
    return store


def store_rows(
    store: Store, as_row: AsRow, history: str = "project", timeline: Sequence[Commit] = ()
) -> Iterator[Record]:
    """Yield the oldest first. Commits that are off the timeline come last."""
    subjects = {commit.hash: commit.subject for commit in timeline}
    order = {commit.hash[:8]: position for position, commit in enumerate(timeline)}
    for path in sorted(store.files(), key=lambda path: order.get(path.name[:8], len(order))):
        stored = store.read(path)
        if stored is None:
            continue
        about = {
            "commit": stored.commit,
            "date": datetime.fromtimestamp(stored.header["date"] / 1000, UTC).isoformat(),
            "machine": path.parent.name,
            "history": history,
            "subject": subjects.get(stored.commit, ""),
            "environment": stored.header["env_name"],
        }
        yield from (as_row(each, **about, superseded=False) for each in stored.current.values())
        yield from (as_row(each, **about, superseded=True) for each in stored.superseded)


def project_rows(project: Project, reporter: Reporter, as_row: AsRow = row) -> Iterator[Record]:
    """Yield the project's own results, and then those of each framework's history."""
    for each in (project, *project.framework_histories()):
        store = each.store(reporter.warn)
        yield from store_rows(store, as_row, each.name, each.git.timeline(each.tip))


def merge_folders(folders: Sequence[Path], into: Path, reporter: Reporter) -> int:
    """Return the number of result files that were merged."""
    sources = [find_results(folder, reporter) for folder in folders]
    for source in sources:
        inside = into.resolve().is_relative_to(source.root.resolve())
        if inside and into.resolve() != source.root.resolve():
            raise UserError(f"{into} is inside {source.root}. Merge into a folder outside it.")
    # A target that cannot be read is refused before anything is written.
    target = Store(into, reporter.warn)
    count_results(target)
    return sum(merge(target, source) for source in sources)


def merge_reports(files: Sequence[Path], reporter: Reporter) -> Comparison:
    """A shard that left no readable report is missing, which keeps the verdict from passing."""
    shards = []
    for file in files:
        try:
            shard = Comparison.from_json(read_json(file))
            if shard.shard:
                Shard.parse("/".join(map(repr, shard.shard)))
        except (OSError, UserError, *DAMAGE) as error:
            reporter.warn(f"{file} is no readable report: {type(error).__name__}: {error}")
        else:
            shards.append(shard)
    if not shards:
        raise UserError("No report could be read. Write each with `compare --shard I/N --json`.")
    return merged(shards)
