"""`phasebench compare`: the paired verdict on two commits."""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..analysis.statistics import ERROR_RATE
from ..analysis.verdict import CellVerdict, Comparison, Shift
from ..engine.measure import Cells
from ..engine.pairs import SIDES
from ..engine.schedule import default_budget
from ..errors import UserError
from ..model import phases
from ..model.cell import Cell
from ..project.diff import Diff
from ..project.git import Git
from ..project.layout import Kind, Project
from ..project.pins import SUITE
from ..project.selection import cells_of, check_patterns
from ..report.comparison import markdown, print_comparison
from ..report.terminal import err, say
from ..targets.side import Side
from ..targets.upstream import Upstream, open_repository
from .context import Context
from .options import (
    add_budget,
    add_cell_options,
    add_json,
    add_repeatable,
    add_thresholds,
    add_upstream_options,
    read_thresholds,
)
from .pairing import Outcome, pair
from .reports import EvidenceFolder, require_writable, write_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", nargs="?", metavar="BASE")
    parser.add_argument("head", nargs="?", metavar="HEAD")
    parser.add_argument("--here", action="store_true", help="the working tree in place of HEAD")
    for side in SIDES:
        add_repeatable(parser, f"--{side}-env", metavar="K=V", help=f"a variable for the {side}")
        package = f"a package for the {side}, such as jax==0.11.1"
        add_repeatable(parser, f"--{side}-with", metavar="REQ", help=package)
    add_upstream_options(parser)
    add_cell_options(parser)
    parser.add_argument(
        "--all", action="store_true", help="also cells that the change cannot affect"
    )
    add_budget(parser)
    add_thresholds(parser)
    accepted = "list a matching slowdown or lost cell without failing"
    add_repeatable(parser, "--accept", metavar="REGEX", help=accepted)
    parser.add_argument("--markdown", metavar="FILE", help="also write the report for GitHub")
    add_json(parser)


def _command(arguments: Namespace, sides: Sequence[str], context: Context | None) -> str:
    words = ["phasebench", "compare", *sides[: bool(arguments.base) if arguments.here else 2]]
    words += [f"--{flag}" for flag in ("here", "all") if getattr(arguments, flag)]
    own = (f"{side}-{kind}" for side in SIDES for kind in ("env", "with"))
    for option in (*own, "bench", "backend", "accept", "threshold"):
        words += [f"--{option}={value}" for value in getattr(arguments, option.replace("-", "_"))]
    words += [f"--with={value}" for value in arguments.extras]
    for option in ("repo", "profile", "threads", "deadline", "budget"):
        value = getattr(arguments, option) or os.environ.get(f"PHASEBENCH_{option.upper()}")
        words += [f"--{option}={value}"] if value else []
    python = [f"--python=python{context.interpreter.version}"] if context else []
    return shlex.join(words + python)


def _select_cells(context: Context, arguments: Namespace, diff: Diff, notes: list[str]) -> Cells:
    python = context.interpreter.version
    diff.require_pins_apply(python)
    plans = context.plans(arguments, phases.JUDGED)
    if arguments.all or arguments.bench:
        return cells_of(plans)
    affected = cells_of(diff.affected(plans, python))
    unseen = {
        cell.benchmark
        for declaration in context.declarations
        for cell in declaration.cells()
        if declaration.workload
        and not declaration.obstacle(cell, phases.STEADY)
        and diff.affects(cell, python)
    } - {cell.benchmark for cell in affected}
    if unseen:
        notes.append(
            f"The change also affects {', '.join(sorted(unseen))}, but no cell that is selected. "
            "A larger --profile or another --backend would measure it."
        )
    return affected


def _commits(project: Project, git: Git, arguments: Namespace) -> tuple[str, str]:
    base = git.commit(arguments.base or "HEAD")
    if not arguments.here:
        return base, git.commit(arguments.head or base)
    head = git.snapshot(SUITE if project.kind is Kind.SUITE and not arguments.repo else ".")
    return base if arguments.base else head, head


def _note_benchmark_changes(project: Project, base: str, head: str, notes: list[str]) -> None:
    if project.kind is Kind.PACKAGE and project.git.changed(base, head, str(project.benchmarks)):
        notes.append(
            f"Files in {project.benchmarks.name}/ differ, but both sides use the working tree's. "
            "Only code outside that folder is compared."
        )


def _with_acceptance(verdict: CellVerdict, cell: Cell, patterns: Sequence[str]) -> CellVerdict:
    # A lost cell is lost in every phase, so the name of any of them accepts it.
    lost = verdict.change is Shift.LOST
    names = [cell.asv_name(phase) for phase in phases.JUDGED if lost or phase.name == verdict.phase]
    matches = any(re.search(pattern, name) for pattern in patterns for name in names)
    return replace(verdict, accepted=matches and (verdict.regressed or verdict.doubtful))


def _record(comparison: Comparison, outcome: Outcome, accept: Sequence[str]) -> None:
    comparison.pins = outcome.pins
    for cell, found in outcome.verdicts.items():
        comparison.cells += [_with_acceptance(each, cell, accept) for each in found]
        if cell in outcome.failures and not found:
            comparison.not_compared[cell.label] = outcome.failures[cell]
    if not any({verdict.before, verdict.after} != {None} for verdict in comparison.cells):
        raise UserError("Nothing was measured: no selected cell and phase runs on either commit.")


def _compare(arguments: Namespace, comparison: Comparison) -> None:
    context = Context.of(arguments, default_threads="1")
    thresholds = read_thresholds(arguments.threshold)
    check_patterns(arguments.accept, "--accept")
    project, python = context.project, context.interpreter.version
    with project.claim() as folder:
        git = open_repository(project, arguments.repo) if arguments.repo else project.git
        base, head = comparison.base, comparison.head = _commits(project, git, arguments)
        sides = (
            Side.parse("base", base, arguments.base_env, arguments.base_with),
            Side.parse("head", head, arguments.head_env, arguments.head_with),
        )
        comparison.settings = {
            n: s.settings for n, s in zip(SIDES, sides, strict=True) if s.settings
        }
        comparison.command = _command(arguments, [base[:12], head[:12]], context)
        if arguments.repo or not arguments.here:
            context.warn_of_uncommitted_changes()
        if arguments.repo:
            upstream = Upstream.in_repository(git, arguments.repo, arguments.extras)
            context = context.within(upstream, git, base)
        diff = Diff.between(context.project, base, head)
        diff.frameworks = sides[0].frameworks | sides[1].frameworks
        evidence = EvidenceFolder(project)
        comparison.pins = diff.changed_pins(python)
        _note_benchmark_changes(context.project, base, head, comparison.notes)
        if not (cells := _select_cells(context, arguments, diff, comparison.notes)):
            return
        seconds = context.budget or default_budget(len(cells))
        outcome = pair(context, folder, sides, cells, thresholds, seconds, evidence.keep)
    smallest = ", ".join(f"{phase} {100 * size:g}%" for phase, size in thresholds.items())
    comparison.notes.append(
        f"The chance of any false alarm is at most {ERROR_RATE:.0%}. Smallest change "
        f"reported: {smallest}. Profile {context.settings.profile.name}, "
        f"{context.settings.threads} thread(s), Python {python}, {context.series.cpu}."
    )
    _record(comparison, outcome, arguments.accept)


def main(arguments: Namespace) -> int:
    require_writable(arguments.markdown, arguments.json)
    own = arguments.base_env or arguments.head_env or arguments.base_with or arguments.head_with
    given = bool(arguments.base) + bool(arguments.head) + arguments.here
    if given > 2 or (given < 2 and not own):
        raise UserError(
            "Give either HEAD, or --here for the working tree, after BASE. To compare settings on "
            "one commit, give --head-env or --head-with."
        )
    if arguments.extras and not arguments.repo:
        raise UserError("--with needs --repo. For one side's package, use --head-with.")
    head = "the working tree" if arguments.here else arguments.head or arguments.base or "HEAD"
    base = arguments.base or head
    comparison = Comparison(base, head, _command(arguments, [base, head], None))
    try:
        _compare(arguments, comparison)
    except UserError as error:
        comparison.error = str(error)
        say(f"phasebench: {error}", "red", err)
    print_comparison(comparison)
    if arguments.markdown:
        Path(arguments.markdown).write_text(markdown(comparison), encoding="utf-8")
    write_json(arguments.json, comparison.to_json())
    return comparison.verdict.exit_code
