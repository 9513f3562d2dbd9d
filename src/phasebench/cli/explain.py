"""`phasebench explain`: where one cell's time and memory go."""

import re
import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ..analysis.why.breakdown import break_down
from ..engine.gathering import gather
from ..engine.pairs import HEAD, Sides
from ..errors import UserError
from ..model import phases
from ..model.cell import Cell
from ..project.selection import cells_of
from ..report.breakdown import print_breakdown
from ..report.terminal import err, say
from ..report.why import evidence_files
from ..targets.side import Side
from .context import Context
from .options import add_cell_options, add_json
from .reports import EvidenceFolder, require_writable, write_json

MOST_LISTED = 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("revision", nargs="?", metavar="REV", help="a commit (default HEAD)")
    parser.add_argument(
        "--here", action="store_true", help="the working tree, in the current environment"
    )
    add_cell_options(parser)
    add_json(parser)


def _pattern(cell: Cell) -> str:
    """With a dot for each character that a shell or a regular expression would act on."""
    params = re.sub(r"[^\w, -]", ".", ", ".join(cell.asv_params))
    return shlex.quote(rf"{cell.benchmark}\..*\({params}\)")


def _only_cell(context: Context, arguments: Namespace) -> Cell:
    first, *others = cells_of(context.plans(arguments, phases.JUDGED))
    if not others:
        return first
    shown = [first, *others][:MOST_LISTED]
    listed = "".join(f"\n  -b {_pattern(cell)}" for cell in shown)
    raise UserError(
        f"{len(others) + 1} cells match, and explain takes one. Choose it with:{listed}"
    )


def main(arguments: Namespace) -> int:
    require_writable(arguments.json)
    if arguments.revision and arguments.here:
        raise UserError("Give either a commit, or --here for the working tree.")
    context = Context.of(arguments, default_threads="1")
    cell, commit = _only_cell(context, arguments), None
    with context.project.claim() as folder:
        if arguments.here:
            target = context.working_tree()
        else:
            commit = context.project.git.commit(arguments.revision or "HEAD")
            context.warn_of_uncommitted_changes()
            target = context.target(Side(commit), [cell])
        wanted = [phase for phase in phases.JUDGED if phase.applies(cell.backend)]
        with err.status("Gathering evidence"):
            gathered = gather(Sides({HEAD: target}, context.settings, folder), cell, wanted)
        if gathered.errors:
            raise UserError(f"{cell.label} cannot be explained. It ended {gathered.errors[HEAD]}")
        files = EvidenceFolder(context.project).keep(cell, evidence_files(gathered.evidence))
    breakdown = break_down(gathered.evidence[HEAD])
    say(f"{cell.label}, on {context.settings.threads} thread(s)", "italic")
    print_breakdown(breakdown)
    say(f"\nThe program and its profiles are in {files}")
    about = {"benchmark": cell.benchmark, "params": cell.params, "commit": commit, "files": files}
    write_json(arguments.json, {"format": 1, **about, **asdict(breakdown)})
    return 0
