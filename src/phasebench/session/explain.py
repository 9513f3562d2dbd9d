"""Finds where one cell's time and memory go."""

import re
import shlex
from dataclasses import dataclass, replace

from ..analysis.questions import HEAD
from ..analysis.why.breakdown import Breakdown, break_down
from ..engine.gathering import account_of_recompiles, gather
from ..engine.pairs import Sides
from ..errors import UserError
from ..model.cell import Cell
from ..model.evidence import TRACE_FILE
from ..model.phases import JUDGED
from ..project.paths import Content, from_the_root
from ..project.selection import cells_of
from ..results.evidence_files import EvidenceFolder, evidence_files
from ..script.account import Account
from ..targets.side import Side
from .options import ExplainOptions
from .reporter import Reporter
from .session import Session

MOST_LISTED = 12


@dataclass(frozen=True)
class Explained:
    cell: Cell
    commit: str | None  # None for the working tree
    threads: int
    breakdown: Breakdown
    files: str  # where the program and its profiles are
    trace: str  # the file among them that Perfetto opens, if there is one
    notes: list[str]
    account: Account | None  # of its first calls, if it compiles more than once


def _pattern(cell: Cell) -> str:
    """Return its name, with a dot for whatever a shell or a regular expression would act on."""
    if cell.is_existing:
        return shlex.quote(f"^{re.escape(cell.label)}$")
    params = re.sub(r"[^\w, -]", ".", ", ".join(cell.asv_params))
    return shlex.quote(rf"{cell.benchmark}\..*\({params}\)")


def _only_cell(session: Session) -> Cell:
    first, *others = cells_of(session.plans(JUDGED))
    if not others:
        return first
    shown = [first, *others][:MOST_LISTED]
    listed = "".join(f"\n  -b {_pattern(cell)}" for cell in shown)
    raise UserError(
        f"{len(others) + 1} cells match, and explain takes one. Choose it with:{listed}"
    )


def explain(options: ExplainOptions, reporter: Reporter) -> Explained:
    if options.revision and options.here:
        raise UserError("Give either a commit, or --here for the working tree.")
    session = Session.open(options, reporter, in_place=options.here)
    if options.revision:
        session = replace(session, listed_on=Side(options.revision))
    with session.project.claim() as scratch:
        cell = _only_cell(session)
        if options.here:
            commit, target = None, session.working_tree()
        else:
            commit = session.project.git.commit(options.revision or "HEAD")
            session.warn_of_uncommitted_changes()
            target = session.target(Side(commit), [cell])
        wanted = [phase for phase in JUDGED if phase.applies(cell.backend)]
        if cell.is_existing:
            wanted = [cell.main_phase]
        with reporter.waiting("Gathering evidence"):
            sides = Sides({HEAD: target}, session.engine, scratch)
            gathered = gather(sides, cell, wanted)
            account = account_of_recompiles(sides, cell, gathered)
        if gathered.errors and not account:
            raise UserError(f"{cell.label} cannot be explained. It ended {gathered.errors[HEAD]}")
        folder = EvidenceFolder(session.project.shared_state, options.project)
        files = folder.keep(cell, evidence_files(gathered.evidence, session.redactor))
    validated = gathered.validated.get(HEAD)
    notes = [f"it has no steady time, as {error.reason}" for error in gathered.errors.values()]
    notes += validated.notes if validated else []
    evidence, tip = gathered.evidence[HEAD], commit or session.project.git.find("HEAD")
    paths = session.project.git.paths_ending_in(tip, tip, evidence.sources) if tip else {}

    def shown(content: Content) -> Content:
        return session.redactor.content(from_the_root(content, paths))

    trace = TRACE_FILE if TRACE_FILE in evidence.profiles else ""
    breakdown, threads = shown(break_down(evidence)), session.settings.threads
    return Explained(cell, commit, threads, breakdown, files, trace, shown(notes), shown(account))
