"""The paired verdict on two commits."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..analysis.judging import describe_failure, is_skipped_on_purpose
from ..analysis.questions import SIDES, Bounds
from ..analysis.statistics import ERROR_RATE
from ..analysis.verdict import CellVerdict, Comparison, Shift
from ..engine.measure import Cells
from ..errors import UserError
from ..model import phases
from ..model.cell import Cell
from ..model.outline import Definition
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
from ..worker.disturbance import can_watch
from .accepting import accepted_by_change, fails_unaccepted, require_matches, with_acceptance
from .criteria import bounds_of, criteria_of
from .declared import Declarations
from .options import CompareOptions
from .pairing import Outcome, Terms, pair
from .reporter import Reporter
from .session import Session

IN_NO_SHARD = (
    "no shard measured it, as their machines list other cells. Use machines that are alike"
)
NOT_ON_LINUX = (
    "Only Linux shows disturbance and resets a memory peak. So no disturbed turn was left out "
    "here, and peak_memory and growth show only what rises past the compiler's own peak."
)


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
        "threshold": options.threshold,
        "limit": options.limit,
        "with": options.with_packages,
    }
    words += [f"--{flag}={value}" for flag, values in repeated.items() for value in values]
    single = {
        "repo": options.repo,
        "pytest": options.pytest,
        "config": options.config,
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
    session: Session,
    options: CompareOptions,
    declared: Declarations,
    diff: Diff,
    comparison: Comparison,
) -> tuple[Cells, Cells]:
    """Return the selected cells that the change may affect, and those that it cannot."""
    python = session.interpreter.version
    diff.require_pins_apply(python)
    plans = declared.plans(session)
    if options.all or options.bench:
        return cells_of(plans), {}
    affected = cells_of(diff.affected(plans, python))
    measured = {cell.benchmark for cell in affected}
    for declaration in declared.now:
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
    return affected, {cell: own for cell, own in cells_of(plans).items() if cell not in affected}


def _unanswered(cell: Cell) -> CellVerdict:
    verdict = CellVerdict.of(cell, cell.main_phase, Shift.UNSURE)
    return replace(verdict, reason=IN_NO_SHARD)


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
    comparison: Comparison,
    outcome: Outcome,
    declared: Declarations,
    accept: Sequence[str],
    tracebacks: Path,
) -> None:
    comparison.pins, comparison.installed_from = outcome.pins, outcome.installed_from
    comparison.budget = outcome.settled.budget
    comparison.notes += outcome.notes
    for cell, found in outcome.verdicts.items():
        for verdict in with_acceptance(found, cell, accept):
            if verdict.change is Shift.LOST and declared.is_removed(cell):
                verdict = replace(
                    verdict, reason=f"it is removed, and no longer runs: {verdict.reason}"
                )
            comparison.cells.append(verdict)
    for topic, inquiry in outcome.settled.inquiries.items():
        if inquiry.verdicts():
            continue
        cell, seen = topic.cell, inquiry.observations[-1]
        name = f"{cell.label} {topic.method.name}" if topic.method else cell.label
        causes = [describe_failure(seen.failures), *map(describe_failure, seen.lacking.values())]
        comparison.not_compared[name] = next(filter(None, causes), "")
        if (file := tracebacks / f"{cell.key}.txt").exists():
            comparison.not_compared[name] += f". The traceback is in {os.path.relpath(file)}"
        is_meant = is_skipped_on_purpose(topic, seen.failures) or declared.is_removed(cell)
        if seen.failures and not (is_meant or names_cell(accept, cell)):
            comparison.unjudged[name] = "it ran on neither side"
    has_figures = any({verdict.before, verdict.after} != {None} for verdict in comparison.cells)
    # Another shard may have what this one lacks.
    if outcome.settled.inquiries and not (has_figures or comparison.unjudged or comparison.shard):
        reasons = [f" {name}: {reason}" for name, reason in comparison.not_compared.items()]
        lead = "Nothing was measured: no selected cell and phase runs on either commit."
        raise UserError("".join([lead, *reasons[:1]]))


def _note_unexercised(comparison: Comparison, functions: Sequence[Definition], diff: Diff) -> None:
    paths = diff.project.git.paths_ending_in(
        diff.base, diff.head, {each.file for each in functions}
    )
    comparison.unexercised_lines = {
        f"{paths[each.file]}:{each.name}": each.lines.start
        for each in functions
        if each.file in paths
        if not (diff.project.git.root / paths[each.file]).is_relative_to(diff.project.benchmarks)
    }
    comparison.unexercised = list(comparison.unexercised_lines)


def _terms_in_words(session: Session, bounds: Bounds, cells: Cells) -> str:
    settings = session.project.settings
    used = {(phase.like or phase).name for own in cells.values() for phase in own}
    sizes = ", ".join(
        f"{name} {100 * threshold:g}% and {100 * max(threshold, bounds.limits[name]):g}%"
        for name, threshold in bounds.thresholds.items()
        if name in used
    )
    if settings.threshold.own or settings.limit.own:
        sizes += f", or what {settings.file} gives a benchmark"
    words = f"Thresholds and limits: {sizes}. " if sizes else ""
    if any(phase.name in used for phase in phases.BY_TURNS):
        words += (
            "The chance of a false alarm about setup, compile or steady time is at most "
            f"{ERROR_RATE:.0%}. "
        )
    return (
        f"{words}Profile {session.settings.profile.name}, {session.settings.threads} thread(s), "
        f"Python {session.interpreter.version}, {session.series.cpu}."
    )


def _compare(
    session: Session, options: CompareOptions, shard: Shard, comparison: Comparison
) -> None:
    project, python = session.project, session.interpreter.version
    settings = project.settings
    bounds = bounds_of(options, settings)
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
        declared = Declarations.read(session, sides[0], scratch, comparison.notes)
        known = (declared.earlier | declared.current).values()
        files = [*diff.dependency_files, *session.listing.unlisted]
        in_settings = [] if options.repo else accepted_by_change(project, base, head)
        require_matches(options.accept, known, "--accept", files)
        require_matches(in_settings, known, f"In {settings.file}, the accepted", files)
        # Other tests may be collected than those that the settings were written for.
        if not (options.pytest or options.k):
            for key, shares in {"threshold": settings.threshold, "limit": settings.limit}.items():
                require_matches([*shares.own], known, f"In {settings.file}, the {key} for")
        options = replace(options, accept=[*options.accept, *in_settings])
        for file, cause in session.listing.unlisted.items():
            if file not in options.accept:
                comparison.unjudged[file] = f"it does not import: {cause}"
        comparison.removed = declared.removed
        affected, untouched = _select_cells(session, options, declared, diff, comparison)
        cells, cleared = shard.share_of_cells(affected), shard.share_of_cells(untouched)
        comparison.cells += map(CellVerdict.untouched, cleared)
        others = [cell for cell in affected if cell not in cells]
        comparison.left_to_others = [
            with_acceptance([_unanswered(cell)], cell, options.accept)[0] for cell in others
        ]
        if not cells:
            return
        criteria = replace(
            criteria_of(options, settings, cells), error_rate=ERROR_RATE / shard.count
        )
        base_versions = declared.base_versions(list(cells))
        terms = Terms(
            criteria,
            session.budget,
            evidence.keep,
            base_versions,
            shortcuts=not options.all,
            fails=partial(fails_unaccepted, options.accept),
            clears=diff.acts_only_by_installing and not (options.all or options.bench),
        )
        outcome = pair(session, scratch, sides, cells, terms)
    comparison.notes += [*session.departures, _terms_in_words(session, bounds, cells)]
    if not can_watch():
        comparison.notes.append(NOT_ON_LINUX)
    seen = {verdict.phase for found in outcome.verdicts.values() for verdict in found}
    if unused := sorted(settings.metrics.keys() - seen):
        comparison.notes.append(f"No measured cell gave {', '.join(unused)}, which has a rule.")
    used = {name for names in outcome.installed_from.values() for name in names}
    comparison.unfollowed = [
        path
        for path in diff.dependency_files
        if path not in options.accept and not diff.is_followed(path, used, outcome.packages, python)
    ]
    _record(comparison, outcome, declared, options.accept, project.tracebacks)
    _note_unexercised(comparison, outcome.unexercised, diff)
    named = {file for verdict in comparison.cells for file, _ in verdict.lines}
    comparison.source_files = git.paths_ending_in(base, head, named)


def compare(
    options: CompareOptions,
    reporter: Reporter,
    open_session: Callable[[CompareOptions, Reporter], Session] = Session.open,
) -> Comparison:
    _require_two_sides(options)
    head = "the working tree" if options.here else options.head or options.base or "HEAD"
    base = options.base or head
    comparison = Comparison(base, head, _command(options, base, head))
    shard = Shard.parse(options.shard or "1/1")
    if options.shard:
        comparison.shard = [shard.number, shard.count]
    redactor = options.redactor(options.project)
    try:
        session = open_session(options, reporter)
        redactor = session.redactor
        _compare(session, options, shard, comparison)
    except UserError as error:
        comparison.error = str(error)
        raise Unanswered(redactor.content(comparison)) from None
    return redactor.content(comparison)
