"""`phasebench compare`: the paired verdict on two commits."""

import json
import math
import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import phases
from ..analysis.statistics import ERROR_RATE
from ..analysis.verdict import CellVerdict, Comparison, Shift
from ..cell import Cell
from ..engine.measure import Cells
from ..engine.paired_cell import PairedCell
from ..engine.schedule import default_budget
from ..errors import UserError
from ..project.diff import Diff
from ..project.git import Git
from ..project.layout import Kind, Project
from ..project.pins import SUITE
from ..project.selection import cells_of, check_patterns
from ..project.upstream import Upstream, open_repository
from ..report.comparison import markdown, print_comparison
from ..report.terminal import err, say
from .context import Context
from .options import add_budget, add_cell_options, add_repeatable, add_upstream_options
from .pairing import pair

DEFAULT_THRESHOLDS = {"steady": 0.02, "setup": 0.10, "compile": 0.20}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE")
    parser.add_argument("head", nargs="?", metavar="HEAD")
    parser.add_argument("--here", action="store_true", help="the working tree in place of HEAD")
    add_upstream_options(parser)
    add_cell_options(parser)
    parser.add_argument(
        "--all", action="store_true", help="also cells that the change cannot affect"
    )
    add_budget(parser)
    smallest = "the smallest change worth reporting (default steady=2, setup=10, compile=20)"
    add_repeatable(parser, "--threshold", metavar="PHASE=PERCENT", help=smallest)
    accepted = "list a matching slowdown or lost cell without failing"
    add_repeatable(parser, "--accept", metavar="REGEX", help=accepted)
    parser.add_argument("--markdown", metavar="FILE", help="also write the report for GitHub")
    parser.add_argument("--json", metavar="FILE", help="also write the report for programs")


def _thresholds(settings: Sequence[str]) -> dict[str, float]:
    thresholds = dict(DEFAULT_THRESHOLDS)
    for setting in settings:
        phase, _, text = setting.partition("=")
        try:
            percent = float(text.removesuffix("%"))
        except ValueError:
            percent = math.nan
        if phase not in thresholds or not 0 < percent <= 1000:
            raise UserError(
                f"--threshold {setting!r} is not PHASE=PERCENT. Choose the phase from "
                f"{', '.join(thresholds)}, and a percentage above 0 and up to 1000."
            )
        thresholds[phase] = percent / 100
    return thresholds


def _command(arguments: Namespace, sides: Sequence[str], context: Context | None) -> str:
    words = ["phasebench", "compare", *sides[: 1 if arguments.here else 2]]
    words += [f"--{flag}" for flag in ("here", "all") if getattr(arguments, flag)]
    for option in ("bench", "backend", "accept", "threshold"):
        words += [f"--{option}={value}" for value in getattr(arguments, option)]
    words += [f"--with={value}" for value in arguments.extras]
    for option in ("repo", "profile", "threads", "deadline", "budget"):
        value = getattr(arguments, option) or os.environ.get(f"PHASEBENCH_{option.upper()}")
        words += [f"--{option}={value}"] if value else []
    python = [f"--python=python{context.interpreter.version}"] if context else []
    return shlex.join(words + python)


def _select_cells(context: Context, arguments: Namespace, diff: Diff, notes: list[str]) -> Cells:
    python = context.interpreter.version
    diff.require_pins_apply(python)
    plans = context.plans(arguments, phases.MAIN)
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
    base = git.commit(arguments.base)
    if not arguments.here:
        return base, git.commit(arguments.head)
    return base, git.snapshot(SUITE if project.kind is Kind.SUITE and not arguments.repo else ".")


def _note_benchmark_changes(project: Project, base: str, head: str, notes: list[str]) -> None:
    if project.kind is Kind.PACKAGE and project.git.changed(base, head, str(project.benchmarks)):
        notes.append(
            f"Files in {project.benchmarks.name}/ differ, but both sides use the working tree's. "
            "Only code outside that folder is compared."
        )


def _with_acceptance(verdict: CellVerdict, cell: Cell, patterns: Sequence[str]) -> CellVerdict:
    # A lost cell is lost in every phase, so the name of any of them accepts it.
    lost = verdict.change is Shift.LOST
    names = [cell.asv_name(phase) for phase in phases.MAIN if lost or phase.name == verdict.phase]
    matches = any(re.search(pattern, name) for pattern in patterns for name in names)
    return replace(verdict, accepted=matches and (verdict.regressed or verdict.doubtful))


def _record(
    comparison: Comparison, paired_cells: Sequence[PairedCell], accept: Sequence[str]
) -> None:
    for paired in paired_cells:
        found = paired.verdicts()
        comparison.cells += [_with_acceptance(each, paired.cell, accept) for each in found]
        if paired.errors and not found:
            comparison.not_compared[paired.cell.label] = paired.failure
    if not any(verdict.before or verdict.after for verdict in comparison.cells):
        raise UserError("Nothing was measured: no selected cell and phase runs on either commit.")


def _compare(arguments: Namespace, comparison: Comparison) -> None:
    context = Context.of(arguments, default_threads="1")
    thresholds = _thresholds(arguments.threshold)
    check_patterns(arguments.accept, "--accept")
    project, python = context.project, context.interpreter.version
    with project.claim() as folder:
        git = open_repository(project, arguments.repo) if arguments.repo else project.git
        base, head = comparison.base, comparison.head = _commits(project, git, arguments)
        comparison.command = _command(arguments, [base[:12], head[:12]], context)
        if arguments.repo or not arguments.here:
            context.warn_of_uncommitted_changes()
        if arguments.repo:
            upstream = Upstream.in_repository(git, arguments.repo, arguments.extras)
            context = context.within(upstream, git, base)
        diff = Diff.between(context.project, base, head)
        comparison.pins = diff.changed_pins(python)
        _note_benchmark_changes(context.project, base, head, comparison.notes)
        if not (cells := _select_cells(context, arguments, diff, comparison.notes)):
            return
        seconds = context.budget or default_budget(len(cells))
        paired_cells, comparison.pins = pair(
            context, folder, (base, head), cells, thresholds, seconds
        )
    smallest = ", ".join(f"{phase} {100 * size:g}%" for phase, size in thresholds.items())
    comparison.notes.append(
        f"The chance of any false alarm is at most {ERROR_RATE:.0%}. Smallest change "
        f"reported: {smallest}. Profile {context.settings.profile.name}, "
        f"{context.settings.threads} thread(s), Python {python}, {context.series.cpu}."
    )
    _record(comparison, paired_cells, arguments.accept)


def main(arguments: Namespace) -> int:
    # Before measuring, so that a wrong path costs no minutes.
    for name in filter(None, (arguments.markdown, arguments.json)):
        if Path(name).is_dir() or not Path(name).parent.is_dir():
            raise UserError(
                f"Cannot write a report to {name}. Name a file in a folder that exists."
            )
    if bool(arguments.head) == arguments.here:
        raise UserError("Give either HEAD, or --here for the working tree, after BASE.")
    if arguments.extras and not arguments.repo:
        raise UserError("--with needs --repo. In this project, each commit has its own pins.")
    base, head = arguments.base, arguments.head or "the working tree"
    comparison = Comparison(base, head, _command(arguments, [base, head], None))
    try:
        _compare(arguments, comparison)
    except UserError as error:
        comparison.error = str(error)
        say(f"phasebench: {error}", "red", err)
    print_comparison(comparison)
    if arguments.markdown:
        Path(arguments.markdown).write_text(markdown(comparison), encoding="utf-8")
    if arguments.json:
        Path(arguments.json).write_text(json.dumps(comparison.to_json(), indent=1) + "\n")
    return comparison.verdict.exit_code
