"""The paired verdict on two commits."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from ..analysis.statistics import ERROR_RATE
from ..analysis.verdict import UNTOUCHED, CellVerdict, Comparison, Shift
from ..engine.measure import Cells
from ..engine.pairs import SIDES
from ..engine.schedule import default_budget
from ..errors import UserError
from ..model import phases
from ..model.redaction import Redactor
from ..model.settings import PROFILES
from ..project.diff import Diff
from ..project.git import Git
from ..project.layout import Kind, Project
from ..project.pending import Shard
from ..project.pins import SUITE
from ..project.selection import cells_of, names_cell
from ..results.evidence_files import EvidenceFolder
from ..targets.side import Side
from ..targets.upstream import Upstream, open_repository
from .accepting import accepted_by_change, require_matches, with_acceptance
from .declared import base_cells, declared_cells
from .options import CompareOptions
from .pairing import Outcome, Terms, pair
from .reporter import Reporter
from .session import Session


class Unanswered(UserError):
    """It carries the comparison as far as it got, with this error as its verdict."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__(comparison.error)
        self.comparison = comparison


def _command(options: CompareOptions, base: str, head: str, python: str = "") -> str:
    """Return the command that repeats the comparison."""
    words = ["phasebench", "compare"]
    if not options.here:
        words += [base, head]
    elif options.base:
        words += [base, "--here"]
    else:
        words.append("--here")
    if options.all:
        words.append("--all")
    if options.tips:
        words.append("--tips")
    repeated = {
        "base-with": options.base_with,
        "head-with": options.head_with,
        "bench": options.bench,
        "backend": options.backend,
        "accept": options.accept,
        "threshold": [f"{phase}={_typed(size)}" for phase, size in options.threshold.items()],
        "with": options.with_packages,
    }
    words += [f"--{flag}={value}" for flag, values in repeated.items() for value in values]
    single = {
        "repo": options.repo,
        "pytest": options.pytest,
        "profile": options.profile or os.environ.get("PHASEBENCH_PROFILE"),
        "threads": options.threads or os.environ.get("PHASEBENCH_THREADS"),
        "deadline": options.deadline or os.environ.get("PHASEBENCH_DEADLINE"),
        "budget": options.budget,
        "python": python,
    }
    words += [f"--{flag}={_typed(value)}" for flag, value in single.items() if value]
    if options.k:
        words += ["-k", options.k]
    sides = {"base": options.base_env, "head": options.head_env}
    variables = [_env_option(side, each) for side, own in sides.items() for each in own]
    return " ".join([shlex.join(words), *variables])


def _env_option(side: str, assignment: str) -> str:
    """A value that may not be shown is left for the reader's shell to fill in."""
    name, _, value = assignment.partition("=")
    if Redactor().setting(name, value) == value:
        return shlex.quote(f"--{side}-env={assignment}")
    name = name if name.isascii() and name.isidentifier() else "NAME"
    return f'--{side}-env={name}="${name}"'


def _typed(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _require_two_sides(options: CompareOptions) -> None:
    has_settings = options.base_env or options.head_env or options.base_with or options.head_with
    given = [side for side in (options.base, options.head, options.here) if side]
    if len(given) > 2 or (len(given) < 2 and not has_settings):
        raise UserError(
            "Give either HEAD, or --here for the working tree, after BASE. To compare settings on "
            "one commit, give --head-env or --head-with."
        )
    if options.with_packages and not options.repo:
        raise UserError("--with needs --repo. For one side's package, use --head-with.")


def _select_cells(
    session: Session, options: CompareOptions, diff: Diff, shard: Shard, comparison: Comparison
) -> Cells:
    python = session.interpreter.version
    diff.require_pins_apply(python)
    plans = session.plans(phases.JUDGED, with_metrics=True)
    if options.all or options.bench:
        return cells_of(plans)
    affected = cells_of(diff.affected(plans, python))
    untouched = {cell: own for cell, own in cells_of(plans).items() if cell not in affected}
    for cell in shard.share_of_cells(untouched):
        phase = phases.STEADY if cell.is_written else cell.main_phase
        verdict = CellVerdict.of(cell, phase, Shift.SAME)
        comparison.cells.append(replace(verdict, reason=UNTOUCHED))
    measured = {cell.benchmark for cell in affected}
    for declaration in session.declarations:
        if not declaration.workload or declaration.name in measured:
            continue
        unseen = [
            cell
            for cell in declaration.asking_for(session.chosen_backends).cells()
            if not declaration.obstacle(cell, cell.main_phase) and diff.affects(cell, python)
        ]
        backends, patterns = session.chosen_backends, session.patterns
        asked = [cell for cell in unseen if not backends or cell.backend_name in backends]
        asked = [cell for cell in asked if not patterns or names_cell(patterns, cell)]
        if asked and not any(names_cell(options.accept, cell) for cell in asked):
            needed = min(map(declaration.profile_of, asked), key=lambda name: PROFILES[name].rank)
            comparison.unjudged[declaration.name] = (
                f"the change affects it, but the profile leaves it out. Add --profile {needed}"
            )
        elif unseen:
            comparison.notes.append(
                f"The change also affects {declaration.name}, left out as asked."
            )
    return affected


def _commits(
    project: Project, git: Git, options: CompareOptions, notes: list[str]
) -> tuple[str, str]:
    base = git.commit(options.base or "HEAD")
    if options.here:
        head = git.snapshot(SUITE if project.kind is Kind.SUITE and not options.repo else ".")
    else:
        head = git.commit(options.head or base)
    if not options.base and options.here:
        return head, head
    # A framework's releases are tags on branches of their own.
    fork = None if options.tips or options.repo else git.fork_point(base, head)
    # From where it forked, a head that the base descends from would be compared with itself.
    if fork is None or fork in (base, head):
        return base, head
    notes.append(
        f"{options.base} has moved on, so the base is {fork[:8]}, where the head forked from it. "
        "--tips compares the two as they are."
    )
    return fork, head


def _record(
    comparison: Comparison, outcome: Outcome, accept: Sequence[str], locks: Sequence[str]
) -> None:
    comparison.pins, comparison.installed_from = outcome.pins, outcome.installed_from
    followed = {name for names in outcome.installed_from.values() for name in names}
    comparison.unfollowed = [
        lock for lock in locks if PurePosixPath(lock).name not in followed and lock not in accept
    ]
    comparison.notes += outcome.notes
    for cell, found in outcome.verdicts.items():
        comparison.cells += with_acceptance(found, cell, accept)
        if cell in outcome.failures and not found:
            comparison.not_compared[cell.label] = outcome.failures[cell]
            if cell not in outcome.absent and not names_cell(accept, cell):
                comparison.unjudged[cell.label] = "it ran on neither side"
    has_figures = any({verdict.before, verdict.after} != {None} for verdict in comparison.cells)
    # Another shard may have what this one lacks.
    if not (has_figures or comparison.unjudged or comparison.shard):
        reasons = [f" {cell.label}: {reason}" for cell, reason in outcome.failures.items()]
        lead = "Nothing was measured: no selected cell and phase runs on either commit."
        raise UserError("".join([lead, *reasons[:1]]))


def _compare(
    session: Session, options: CompareOptions, shard: Shard, comparison: Comparison
) -> None:
    project, python = session.project, session.interpreter.version
    settings = project.settings
    thresholds = options.thresholds(settings)
    comparison.settings_file, comparison.has_acceptances = settings.file, bool(settings.accept)
    comparison.fail_inconclusive = settings.fail_inconclusive
    with project.claim() as scratch:
        git = open_repository(project, options.repo) if options.repo else project.git
        base, head = _commits(project, git, options, comparison.notes)
        comparison.base, comparison.head = base, head
        comparison.command = _command(options, base[:12], head[:12], f"python{python}")
        sides = (
            Side.parse("base", base, options.base_env, options.base_with),
            Side.parse("head", head, options.head_env, options.head_with),
        )
        for name, side in zip(SIDES, sides, strict=True):
            if side.settings:
                comparison.settings[name] = side.settings
        if options.repo or not options.here:
            session.warn_of_uncommitted_changes()
        if options.repo:
            upstream = Upstream.in_repository(git, options.repo, options.with_packages)
            session = session.within(upstream, git, base)
        else:
            session = replace(session, listed_on=sides[1])
        diff = Diff(session.project, base, head)
        diff.frameworks = sides[0].frameworks | sides[1].frameworks
        evidence = EvidenceFolder(project.shared_state, options.project)
        comparison.pins = diff.changed_pins(python)
        earlier = {c.label: c for c in base_cells(session, sides[0], scratch, comparison.notes)}
        declared = {cell.label: cell for cell in declared_cells(session, bool(earlier))}
        known, locks = (earlier | declared).values(), diff.changed_locks()
        files = [*locks, *session.listing.unlisted]
        in_settings = [] if options.repo else accepted_by_change(project, base, head)
        require_matches(options.accept, known, "--accept", files)
        require_matches(in_settings, known, f"In {settings.file}, the accepted", files)
        # Other tests may be collected than those that the settings were written for.
        if not (options.pytest or options.k):
            require_matches(
                [*settings.own_thresholds], known, f"In {settings.file}, the threshold for"
            )
        options = replace(options, accept=[*options.accept, *in_settings])
        for file, cause in session.listing.unlisted.items():
            if file not in options.accept:
                comparison.unjudged[file] = f"it does not import: {cause}"
        comparison.removed = [label for label in earlier if label not in declared]
        cells = _select_cells(session, options, diff, shard, comparison) if declared else {}
        cells = shard.share_of_cells(cells)
        if not cells:
            return
        base_versions = {
            cell: earlier[cell.label]
            for cell in cells
            if cell.label in earlier and earlier[cell.label].version == cell.version
            # A shared worker has collected the working tree's tests, and can run no others.
            if not cell.is_test
        }
        comparison.budget = session.budget or default_budget(len(cells), session.listing.collecting)
        terms = Terms(
            thresholds,
            comparison.budget,
            evidence.keep,
            ERROR_RATE / shard.count,
            base_versions,
            shortcuts=not options.all,
            own_thresholds={cell: options.thresholds(settings, cell) for cell in cells},
            overtime=0 if session.budget else comparison.budget,
        )
        outcome = pair(session, scratch, sides, cells, terms)
    for declaration in session.declarations:
        written = (phase for phase in declaration.phases if phase.name not in phases.BY_NAME)
        if own := [phase.name for phase in written if not phase.is_metric]:
            comparison.notes.append(f"Not judged: {', '.join(own)} of {declaration.name}.")
    comparison.notes += session.departures
    used = {phase.name for own in cells.values() for phase in own}
    smallest = ", ".join(f"{n} {100 * size:g}%" for n, size in thresholds.items() if n in used)
    if settings.own_thresholds:
        smallest += f", or what {settings.file} gives a benchmark"
    comparison.notes.append(
        f"The chance of any false alarm is at most {ERROR_RATE:.0%}. Smallest change "
        f"reported: {smallest}. Profile {session.settings.profile.name}, "
        f"{session.settings.threads} thread(s), Python {python}, {session.series.cpu}."
    )
    seen = {verdict.phase for found in outcome.verdicts.values() for verdict in found}
    if unused := sorted(settings.metrics.keys() - seen):
        comparison.notes.append(f"No measured cell gave {', '.join(unused)}, which has a rule.")
    _record(comparison, outcome, options.accept, locks)
    named = {file for verdict in comparison.cells for file, _ in verdict.lines}
    comparison.source_files = git.paths_ending_in(base, head, named)


def compare(options: CompareOptions, reporter: Reporter) -> Comparison:
    _require_two_sides(options)
    head = "the working tree" if options.here else options.head or options.base or "HEAD"
    base = options.base or head
    comparison = Comparison(base, head, _command(options, base, head))
    shard = Shard.parse(options.shard or "1/1")
    if options.shard:
        comparison.shard = [shard.number, shard.count]
    redactor = options.redactor(options.project)
    try:
        session = Session.open(options, reporter)
        redactor = session.redactor
        _compare(session, options, shard, comparison)
    except UserError as error:
        comparison.error = str(error)
        raise Unanswered(redactor.content(comparison)) from None
    return redactor.content(comparison)
