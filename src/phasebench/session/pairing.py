"""Pairs two sides and explains what changed: what `compare`, `bisect` and a history share."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..analysis import why
from ..analysis.judging import describe_failure, notes_of
from ..analysis.questions import BASE, HEAD, SIDES, Criteria, Topic
from ..analysis.verdict import CellVerdict, PinChange
from ..engine.gathering import gather
from ..engine.measure import Cells
from ..engine.observing import Observer
from ..engine.pairs import Sides
from ..engine.schedule import Fails, Inquiry, Settled, settle
from ..errors import UserError
from ..model.cell import Cell
from ..model.outline import Definition
from ..model.phases import BY_NAME
from ..model.target import Target
from ..project.config import INSTALLING
from ..project.diff import Diff, pin_changes
from ..project.layout import Kind
from ..project.paths import from_the_root
from ..results.evidence_files import evidence_files
from ..results.pairing import Pairing
from ..results.result import now
from ..targets.environments import command_that_built, discard
from ..targets.recipe import installed_packages
from ..targets.side import Side
from .session import Session

# It stores a cell's programs and profiles, and says where they are.
Keep = Callable[[Cell, Mapping[str, bytes]], str]
MOST_NAMED = 2
A_TEST = re.compile(r"(^|/)(tests?/|test_|conftest\.py|setup\.py)|_test\.py$")


@dataclass(frozen=True)
class Terms:
    """How hard two sides are looked at."""

    criteria: Criteria
    budget: float | None  # without one, the default follows from the first pairs
    keep: Keep | None  # without it, nothing is explained
    base_versions: Mapping[Cell, Cell] = field(default_factory=dict)  # as in `Sides`
    shortcuts: bool = True  # whether a call that is the same gets less of the clock
    quotes: bool = True  # whether an explanation holds the text of the lines that it names
    fails: Fails = lambda cell, verdicts: False
    clears: bool = False  # whether sides that turn out to be installed alike need no pair


@dataclass(frozen=True)
class Outcome:
    verdicts: dict[Cell, list[CellVerdict]]
    settled: Settled
    notes: list[str]
    pins: list[PinChange]  # the packages that differ between the sides
    installed_from: dict[str, list[str]]  # by side
    packages: list[dict[str, str]]  # the versions that each side has installed
    unexercised: list[Definition]


def _can_explain(verdict: CellVerdict) -> bool:
    return verdict.shifted and verdict.phase in BY_NAME


def _notes(settled: Settled) -> Iterator[str]:
    by_note: dict[str, list[str]] = defaultdict(list)
    for topic, inquiry in settled.inquiries.items():
        for note in notes_of(inquiry.observations):
            if topic.cell.label not in by_note[note]:
                by_note[note].append(topic.cell.label)
    for note, labels in by_note.items():
        if len(labels) > MOST_NAMED:
            labels = [f"{', '.join(labels[:MOST_NAMED])} and {len(labels) - MOST_NAMED} more"]
        yield from (f"{label}: {note}." for label in labels)


def _unexercised(observer: Observer, settled: Settled, head: Target) -> list[Definition]:
    """Return the project's edited functions that no cell ran, if all cells could be watched."""
    watched = [each.observations[0] for each in settled.inquiries.values()]
    if not all(each.saw_all for each in watched if each.readings):
        return []
    ran = {function for each in watched for function in each.edits_run}
    edited = (function for each in observer.differences.values() for function in each.functions)
    own = (each for each in edited if head.holds(each.file))
    return [each for each in dict.fromkeys(own) if each not in ran and not A_TEST.search(each.file)]


def _explained(
    session: Session,
    sides: Sides,
    both: tuple[Side, Side],
    inquiry: Inquiry,
    found: list[CellVerdict],
    terms: Terms,
) -> list[CellVerdict]:
    cell, first = inquiry.topic.cell, inquiry.observations[0]
    changed = [BY_NAME[verdict.phase] for verdict in found if _can_explain(verdict)]
    gathered = gather(sides, cell, changed)
    base, head = (gathered.evidence[side] for side in SIDES)
    files = evidence_files(gathered.evidence, session.redactor)
    place = terms.keep(cell, files) if terms.keep and files else ""
    paths = session.project.git.paths_ending_in(both[0].commit, both[1].commit, head.sources)
    failure = describe_failure(gathered.errors)

    def with_why(verdict: CellVerdict) -> CellVerdict:
        phase = BY_NAME[verdict.phase]
        figures = verdict.before or 0, verdict.after or 0
        change = why.Change(phase, *figures, base, head, first.edits_run, first.differs_otherwise)
        explanation = why.explain(change, gathered.seen.get(phase), failure)
        quotes = explanation.quoted.items() if terms.quotes else ()
        quoted = {from_the_root(line, paths): text for line, text in quotes}
        explanation = replace(from_the_root(explanation, paths), files=place, quoted=quoted)
        return replace(verdict, why=explanation)

    return [with_why(verdict) if _can_explain(verdict) else verdict for verdict in found]


def _require_start(sides: Sides, name: str, side: Side, cells: Cells) -> None:
    """A setting that the framework refuses is the user's slip, and no finding about the code."""
    for framework, cell in {cell.backend.framework: cell for cell in cells}.items():
        if (error := sides.start_error(name, cell)) and error.status.broken:
            raise UserError(
                f"{framework} does not start on the {name} with {' '.join(side.settings)}: "
                f"{error.reason}. Correct --{name}-{'env' if side.variables else 'with'}."
            )


def _described(change: PinChange) -> str:
    return f"{change.package} {change.before or 'absent'} → {change.after or 'absent'}"


def _targets_built_together(
    session: Session, named: Mapping[str, Side], cells: Cells
) -> dict[str, Target]:
    """Return the targets, which differ in no package just because one was built earlier."""
    targets = {name: session.target(side, cells) for name, side in named.items()}
    base, head = targets[BASE], targets[HEAD]
    has_drifted = any(
        change.before and change.after and change.package not in base.pinned & head.pinned
        for change in pin_changes(*(installed_packages(each) for each in (base, head)))
    )
    if not has_drifted or command_that_built(base.python) == command_that_built(head.python):
        return targets
    for target in targets.values():
        if command_that_built(target.python) != session.command_id:
            discard(target.python)
    return {name: session.target(side, cells) for name, side in named.items()}


def _with_own_configs(session: Session, both: tuple[Side, Side]) -> dict[str, Side]:
    """Both use the working tree's config, except for what the change itself edits there."""
    base, head = configs = [session.project.config_of(side.commit) for side in both]
    edited = [key for key in INSTALLING if base and head and base.get(key) != head.get(key)]
    return {
        name: replace(side, config={key: config.get(key) for key in edited} if config else {})
        for name, side, config in zip(SIDES, both, configs, strict=True)
    }


def pair(
    session: Session, scratch: Path, both: tuple[Side, Side], cells: Cells, terms: Terms
) -> Outcome:
    named = _with_own_configs(session, both)
    targets = _targets_built_together(session, named, cells)
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        session.reporter.waiting() as show,
        session.engine.forking() as engine,
    ):
        sides = Sides(targets, engine, Path(folder), terms.base_versions)
        for name, side in named.items():
            if side.settings:
                _require_start(sides, name, side, cells)
        observer = Observer(sides, terms.shortcuts, len(cells))
        due = {
            cell: phases
            for cell, phases in cells.items()
            if not terms.clears or observer.differences_for(cell).exist
        }
        settled = settle(
            observer, due, terms.criteria, terms.budget, engine.clock, show, terms.fails
        )
        verdicts = {cell: [] if cell in due else [CellVerdict.untouched(cell)] for cell in cells}
        for topic, inquiry in settled.inquiries.items():
            verdicts[topic.cell] += inquiry.verdicts()
        for cell, found in verdicts.items():
            if terms.keep and any(map(_can_explain, found)):
                show(f"explaining {cell.label}", 1)
                inquiry = settled.inquiries[Topic(cell)]
                verdicts[cell] = _explained(session, sides, both, inquiry, found, terms)
    notes, packages = list(_notes(settled)), list(map(installed_packages, targets.values()))
    if session.project.kind is Kind.SUITE and not any(side.packages for side in both):
        diff = Diff(session.project, named[BASE].commit, named[HEAD].commit)
        pins = diff.changed_pins(session.interpreter.version)
    else:
        differing = pin_changes(*packages)
        pinned = targets[BASE].pinned | targets[HEAD].pinned
        pins = [change for change in differing if change.package in pinned]
        if others := [_described(change) for change in differing if change not in pins]:
            notes.append(f"Unpinned packages that differ between the sides: {', '.join(others)}.")
    verdicts = {cell: session.redactor.content(found) for cell, found in verdicts.items()}
    origins = {side: list(target.installed_from) for side, target in targets.items()}
    unexercised = _unexercised(observer, settled, targets[HEAD])
    return Outcome(verdicts, settled, notes, pins, origins, packages, unexercised)


def pair_commits(
    session: Session, scratch: Path, base: str, head: str, cells: Cells, terms: Terms
) -> Pairing:
    """Return the verdicts on two commits, in the form that a store keeps."""
    outcome = pair(session, scratch, (Side(base), Side(head)), cells, terms)
    judged = {
        cell.asv_name(BY_NAME[verdict.phase]): verdict.judgement | {"version": cell.version}
        for cell, verdicts in outcome.verdicts.items()
        for verdict in verdicts
        if verdict.phase in BY_NAME
    }
    changed = {pin.package: [pin.before, pin.after] for pin in outcome.pins}
    return Pairing(base, head, now(), judged, changed)
