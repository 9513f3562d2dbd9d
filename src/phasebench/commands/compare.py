"""`phasebench compare`: the paired verdict on two commits."""

import json
import math
import re
import shlex
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..compare.change import Change
from ..compare.contest import Contest
from ..compare.pair import BASE, HEAD, Arena
from ..compare.schedule import default_budget, settle
from ..compare.statistics import ERROR_RATE
from ..compare.verdict import Comparison, Finding, Shift
from ..errors import UserError
from ..measure import phases
from ..measure.cell import Cell
from ..measure.phases import Phase
from ..measure.settings import parse_seconds
from ..project.selection import check_patterns, load_classes
from ..report.comparison import markdown, print_comparison
from ..report.progress import status_line
from ..report.terminal import err, say
from .context import Context

DEFAULT_THRESHOLDS = {"steady": 0.02, "setup": 0.10, "compile": 0.20}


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


def _command(arguments: Namespace, base: str, head: str, python: str | None) -> str:
    words = ["phasebench", "compare", base, head, *["--all"] * arguments.all]
    for option in ("bench", "backend", "accept", "threshold"):
        words += [f"--{option}={value}" for value in getattr(arguments, option)]
    for option in ("profile", "threads", "deadline", "budget"):
        words += [f"--{option}={value}" for value in [getattr(arguments, option)] if value]
    return shlex.join(words + ([f"--python=python{python}"] if python else []))


def select_cells(
    context: Context, arguments: Namespace, change: Change, notes: list[str]
) -> dict[Cell, list[Phase]]:
    python = context.interpreter.version
    change.require_pins_apply(python)
    plans = context.plans(arguments, phases.MAIN)
    cells = {cell: chosen for plan in plans for cell, chosen in plan.cells.items()}
    if arguments.all or arguments.bench:
        return cells
    affected = {cell: chosen for cell, chosen in cells.items() if change.affects(cell, python)}
    classes = load_classes(context.project.benchmarks)
    unseen = {
        cell.benchmark
        for owner in classes
        for cell in owner.cells()
        if owner.workload
        and not owner.obstacle(cell, phases.STEADY)
        and change.affects(cell, python)
    } - {cell.benchmark for cell in affected}
    if unseen:
        notes.append(
            f"The change also affects {', '.join(sorted(unseen))}, but no cell that is selected. "
            "A larger --profile or another --backend would measure it."
        )
    return affected


def _with_acceptance(finding: Finding, cell: Cell, patterns: Sequence[str]) -> Finding:
    # A lost cell is lost in every phase, so the name of any of them accepts it.
    lost = finding.change is Shift.LOST
    names = [cell.asv_name(phase) for phase in phases.MAIN if lost or phase.name == finding.phase]
    matches = any(re.search(pattern, name) for pattern in patterns for name in names)
    return replace(finding, accepted=matches and (finding.regressed or finding.doubtful))


def _record(comparison: Comparison, contests: Sequence[Contest], accept: Sequence[str]) -> None:
    for contest in contests:
        found = contest.findings()
        comparison.cells += [_with_acceptance(each, contest.cell, accept) for each in found]
        if contest.errors and not found:
            reasons = dict.fromkeys(str(contest.errors[side]) for side in (BASE, HEAD))
            comparison.not_compared[contest.cell.label] = "; on the head, ".join(reasons)
    if not comparison.cells:
        raise UserError("Nothing was measured: no selected cell and phase runs on either commit.")


def _compare(arguments: Namespace, comparison: Comparison) -> None:
    context = Context.of(arguments, default_threads="1")
    thresholds = _thresholds(arguments.threshold)
    budget = parse_seconds(arguments.budget, "budget") if arguments.budget else None
    check_patterns(arguments.accept, "--accept")
    git, python = context.project.git, context.interpreter.version
    with context.project.claim() as folder:
        commits = {BASE: git.commit(arguments.base), HEAD: git.commit(arguments.head)}
        comparison.base, comparison.head = commits.values()
        comparison.command = _command(arguments, commits[BASE][:12], commits[HEAD][:12], python)
        context.warn_of_uncommitted_changes()
        change = Change.between(git, *commits.values())
        comparison.pins = change.changed_pins(python)
        if not (cells := select_cells(context, arguments, change, comparison.notes)):
            return
        pythons = {
            side: context.install(context.asv(folder / f"asv-{side}", f"env-{side}"), commit)
            for side, commit in commits.items()
        }
        arena = Arena(pythons, context.settings, folder)
        share = ERROR_RATE / sum(map(len, cells.values()))
        contests = [Contest(arena, *item, thresholds, share) for item in cells.items()]
        with status_line() as show:
            settle(contests, budget or default_budget(len(cells)), show)
    smallest = ", ".join(f"{phase} {100 * size:g}%" for phase, size in thresholds.items())
    comparison.notes.append(
        f"All intervals hold together with {1 - ERROR_RATE:.0%} confidence. Smallest change "
        f"reported: {smallest}. Profile {context.settings.profile.name}, "
        f"{context.settings.threads} thread(s), Python {python}, {context.series.cpu}."
    )
    _record(comparison, contests, arguments.accept)


def main(arguments: Namespace) -> int:
    # Before measuring, so that a wrong path costs no minutes.
    for name in filter(None, (arguments.markdown, arguments.json)):
        if Path(name).is_dir() or not Path(name).parent.is_dir():
            raise UserError(
                f"Cannot write a report to {name}. Name a file in a folder that exists."
            )
    base, head = arguments.base, arguments.head
    comparison = Comparison(base, head, _command(arguments, base, head, None))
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
