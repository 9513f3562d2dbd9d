"""What a bisection found, for the terminal and for programs."""

import math
from dataclasses import asdict
from typing import Any

from ..analysis.bisection import Bisected, Ending
from ..analysis.verdict import Shift
from ..model.units import factor, times
from ..project.layout import Project
from .comparison import print_verdicts
from .terminal import say


def summary(report: Bisected, project: Project) -> str:
    if report.whole is None:
        if report.ending is Ending.UNSURE:
            return (
                "The ends could not be told apart. Each cell must work on both, and a larger "
                "--budget buys more pairs."
            )
        if any(each.change is Shift.FASTER for each in report.others):
            return "The bad end is no slower than the good one, so there is nothing to find."
        return "The ends do not differ, so there is nothing to find."
    first, last = (_name(project, report.suspects[n]) for n in (0, -1))
    whole = times(report.whole.ratio or 1, (report.whole.low, report.whole.high))
    what = "release" if project.of_releases else "commit"
    if report.ending is Ending.FOUND:
        return f"The first {report.whole.trouble} {what} is {last}"
    if report.ending is Ending.AMONG_SKIPPED:
        return (
            f"The first {report.whole.trouble} {what} is one of the {len(report.suspects)} from "
            f"{first} to {last}. All but the last had to be skipped."
        )
    if report.ending is Ending.SPREAD and report.step:
        share = math.log(max(1, report.step.ratio or 1)) / math.log(report.whole.ratio or 1)
        return (
            f"The change of {whole} is spread over several {what}s. It passes halfway at "
            f"{last}, which accounts for about {share:.0%} of it."
        )
    return (
        f"The search led to {last}, but pairing it with its parent could not confirm the "
        f"change of {whole}. A larger --budget buys more pairs."
    )


def bisection_json(report: Bisected, project: Project) -> dict[str, Any]:
    commit = report.suspects[-1] if report.ending is Ending.FOUND else None
    release = commit and project.of_releases and _name(project, commit).split()[-1]
    own = {name: value for name, value in asdict(report).items() if name != "commits"}
    ends = {"good": report.commits[0], "bad": report.commits[-1]}
    found = {"commit": commit, "release": release or None, "summary": summary(report, project)}
    return {"format": 1, **found, **ends, **own}


def _name(project: Project, commit: str) -> str:
    described = project.git.describe(commit)
    return described.partition(" ")[2] if project.of_releases else described


def print_bisection(report: Bisected, project: Project) -> None:
    say(summary(report, project), "bold")
    if report.step:
        print_verdicts([report.step])
    if report.whole:
        if report.whole.shifted or report.skipped:
            say("Against the good end:")
        ratios = dict(report.ratios)
        if report.whole.shifted and report.whole.ratio:
            ratios[report.commits[-1]] = report.whole.ratio
        for commit in report.commits:
            if commit in ratios:
                say(f"  {factor(ratios[commit])}×  {_name(project, commit)}")
            elif commit in report.skipped:
                say(f"  skipped {_name(project, commit)}: {report.skipped[commit][:300]}")
    if report.others:
        say("\nThese changed between the ends too. Follow one with -b:" if report.whole else "")
        print_verdicts(report.others)
