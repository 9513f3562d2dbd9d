"""What a bisection found, for the terminal and for programs."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..analysis.bisection import Ending
from ..analysis.verdict import CellVerdict, Shift
from ..errors import UserError
from ..model.units import factor, times
from ..project.layout import Project
from .comparison import print_verdicts
from .terminal import say


@dataclass
class BisectReport:
    commits: Sequence[str]  # from the good end to the bad one
    ending: Ending
    whole: CellVerdict | None = None  # between the ends, of the cell that was followed
    others: list[CellVerdict] = field(default_factory=list)  # between the ends too
    step: CellVerdict | None = None  # across the suspects
    suspects: list[str] = field(default_factory=list)
    ratios: dict[str, float] = field(default_factory=dict)  # to the good end
    skipped: dict[str, str] = field(default_factory=dict)  # each with the reason

    def no_slowdown(self, verdicts: list[CellVerdict]) -> None:
        if not verdicts:
            raise UserError("No selected cell runs on either end. `phasebench check` says why.")
        unclear = any(each.doubtful or each.change in (Shift.LOST, Shift.NEW) for each in verdicts)
        self.ending, self.others = Ending.UNSURE if unclear else Ending.NO_DIFFERENCE, verdicts

    def summary(self, project: Project) -> str:
        if self.whole is None:
            if self.ending is Ending.UNSURE:
                return (
                    "The ends could not be told apart. Each cell must work on both, and a larger "
                    "--budget buys more pairs."
                )
            if any(each.change is Shift.FASTER for each in self.others):
                return "The bad end is no slower than the good one, so there is nothing to find."
            return "The ends do not differ, so there is nothing to find."
        first, last = (_name(project, self.suspects[n]) for n in (0, -1))
        whole, what = times(self.whole.ratio or 1), "release" if project.of_releases else "commit"
        if self.ending is Ending.FOUND:
            return f"The first {self.whole.word} {what} is {last}"
        if self.ending is Ending.AMONG_SKIPPED:
            return (
                f"The first {self.whole.word} {what} is one of the {len(self.suspects)} from "
                f"{first} to {last}. All but the last had to be skipped."
            )
        if self.ending is Ending.SPREAD and self.step:
            share = math.log(max(1, self.step.ratio or 1)) / math.log(self.whole.ratio or 1)
            return (
                f"The change of {whole} is spread over several {what}s. It passes halfway at "
                f"{last}, which accounts for about {share:.0%} of it."
            )
        return (
            f"The search led to {last}, but pairing it with its parent could not confirm the "
            f"change of {whole}. A larger --budget buys more pairs."
        )

    def to_json(self, project: Project) -> dict[str, Any]:
        commit = self.suspects[-1] if self.ending is Ending.FOUND else None
        release = commit and project.of_releases and _name(project, commit).split()[-1]
        own = {name: value for name, value in asdict(self).items() if name != "commits"}
        ends = {"good": self.commits[0], "bad": self.commits[-1]}
        found = {"commit": commit, "release": release or None, "summary": self.summary(project)}
        return {"format": 1, **found, **ends, **own}


def _name(project: Project, commit: str) -> str:
    described = project.git.describe(commit)
    return described.partition(" ")[2] if project.of_releases else described


def print_bisection(report: BisectReport, project: Project) -> None:
    say(report.summary(project), "bold")
    if report.step:
        print_verdicts([report.step])
    if report.whole:
        say("Against the good end:")
        ratios = report.ratios | {report.commits[-1]: report.whole.ratio or 1}
        for commit in report.commits:
            if commit in ratios:
                say(f"  {factor(ratios[commit])}×  {_name(project, commit)}")
            elif commit in report.skipped:
                say(f"  skipped {_name(project, commit)}: {report.skipped[commit][:300]}")
    if report.others:
        say("\nThese changed between the ends too. Follow one with -b:" if report.whole else "")
        print_verdicts(report.others)
