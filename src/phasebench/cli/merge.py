"""`phasebench merge`: add results folders to one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import UserError
from ..project.layout import Project
from ..report.terminal import say, warn
from ..results.merge import count_results, merge
from ..results.store import Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--into", metavar="FOLDER", help="add them to this folder instead")


def _source(name: str, target: Store) -> Store:
    folder = Path(name)
    # The project or its `.asv` may be named in place of the results themselves.
    for root in (folder / ".asv/results", folder / "results", folder):
        if (source := Store(root, warn, read_only=True)).files():
            break
    empty = folder.is_dir() and not any(folder.glob("[!.]*"))
    if not (empty or count_results(source)):
        raise UserError(
            f"{name} is not a results folder: it holds no result that can be read. "
            "Name one such as OTHER/.asv/results."
        )
    inside = target.root.resolve().is_relative_to(root.resolve())
    if inside and target.root.resolve() != root.resolve():
        raise UserError(f"{target.root} is inside {root}. Merge into a folder outside it.")
    return source


def main(arguments: Namespace) -> int:
    root = Path(arguments.into) if arguments.into else Project.find(Path.cwd()).results
    target = Store(root, warn)
    sources = [_source(name, target) for name in arguments.folders]
    count_results(Store(root, warn, read_only=True))
    count = sum(merge(target, source) for source in sources)
    say(f"Merged {count} result file(s) into {root}.")
    return 0
