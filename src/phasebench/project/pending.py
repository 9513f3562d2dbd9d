"""What is left to measure: which commits, which cells, and whose share they are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..engine.measure import Cells, with_their_groups
from ..errors import Blame, Status, UserError
from ..model.cell import Cell
from ..model.phases import METHOD_VERSION, Phase
from ..results.result import Result
from ..results.store import Store
from .layout import Project
from .pins import lines_of
from .selection import Plan, expected_seconds

MOST_SHARDS = 256  # GitHub's limit for a matrix


def measured_prefixes(store: Store, machine: str | None = None) -> set[str]:
    return {path.name[:8] for path in store.files(machine)}


def commits_in(revisions: str, project: Project, store: Store, machine: str) -> list[str]:
    """Oldest first, for any of asv's ranges."""
    git = project.git
    if revisions.startswith("HASHFILE:"):
        text = " ".join(lines_of(Path(revisions.partition(":")[2]).read_bytes()))
        if not (listed := list(dict.fromkeys(map(git.commit, text.split())))):
            raise UserError(f"{revisions} lists no commit. Write one on each line.")
        return listed
    if revisions not in ("NEW", "ALL", "EXISTING"):
        return git.commits(revisions)
    commits = [commit.hash for commit in git.timeline(git.commit(project.tip))]
    known = measured_prefixes(store, machine if revisions == "NEW" else None)
    measured = [commit for commit in commits if commit[:8] in known]
    if revisions == "EXISTING":
        if not measured:
            raise UserError("No commit has results yet, so EXISTING is empty. Give another range.")
        return measured
    # NEW takes in the latest measured commit, which an interruption may have left unfinished.
    return commits[commits.index(measured[-1]) :] if revisions == "NEW" and measured else commits


def _settled(result: Result, cell: Cell, deadline: float) -> bool:
    """False unless measuring again is sure to end as this did."""
    identity = result.version, result.declared, result.method_version
    if identity != (cell.version, cell.digest, METHOD_VERSION):
        return False
    if result.ok:
        return True
    if result.blame in (Blame.ENVIRONMENT, Blame.ABSENT):
        return False
    if result.status is Status.TIMEOUT:
        return deadline <= result.spent
    return result.status is Status.SKIPPED or result.blame is Blame.PROGRAM


def remainder(
    plan: Plan, stored: Mapping[str, Result], deadline: float
) -> tuple[Plan, list[Result]]:
    """The part of the plan that is missing, and the results of the part that is not."""
    due: dict[Cell, list[Phase]] = {}
    disturbed: dict[Cell, list[Phase]] = {}
    for cell, phases in plan.cells.items():
        for phase in phases:
            result = stored.get(cell.asv_name(phase))
            if not (result and _settled(result, cell, deadline)):
                due.setdefault(cell, []).append(phase)
            if result and result.status is Status.DISTURBED:
                disturbed.setdefault(cell, []).append(phase)
    for cell, phases in with_their_groups(disturbed, plan.cells).items():
        due[cell] = list(dict.fromkeys([*due.get(cell, ()), *phases]))
    known = [
        stored[cell.asv_name(phase)]
        for cell, phases in plan.cells.items()
        for phase in phases
        if phase not in due.get(cell, ())
    ]
    return Plan(plan.name, due, plan.skips), known


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
            raise UserError(
                f"--shard {text!r} is not I/N, such as 2/4, with 1 ≤ I ≤ N ≤ {MOST_SHARDS}."
            )
        return cls(int(match[1]), int(match[2]))

    def share_of_cells(self, cells: Cells) -> Cells:
        """A comparison sets no two cells side by side, so any of them may be apart."""
        loads, own = [0.0] * self.count, set()
        costs = {cell: expected_seconds(cell, phases) for cell, phases in cells.items()}
        # A machine without a GPU has no such cells, so they come last, and move none of the others.
        for cell in sorted(cells, key=lambda c: (c.backend.device != "cpu", -costs[c], c.label)):
            lightest = loads.index(min(loads))
            loads[lightest] += costs[cell]
            if lightest + 1 == self.number:
                own.add(cell)
        return {cell: phases for cell, phases in cells.items() if cell in own}

    def share(self, plans: Sequence[Plan], commit: str) -> list[Plan]:
        """It depends on nothing measured, so that every machine divides the work alike."""
        costs: dict[str, float] = {}
        for plan in plans:
            costs[plan.family] = costs.get(plan.family, 0) + plan.expected_seconds
        bins: list[list[str]] = [[] for _ in range(min(self.count, len(costs)))]

        def load(families: list[str]) -> float:
            return sum(costs[family] for family in families)

        for family in sorted(costs, key=lambda name: (-costs[name], name)):
            min(bins, key=load).append(family)
        # Shards beyond one per family join the busiest, and those divide its commits.
        crews = [[index + 1] for index in range(len(bins))]
        for spare in range(len(bins) + 1, self.count + 1):
            max(crews, key=lambda crew: load(bins[crew[0] - 1]) / len(crew)).append(spare)
        own = [c[0] - 1 for c in crews if c[int(commit, 16) % len(c)] == self.number]
        return [plan for plan in plans if any(plan.family in bins[index] for index in own)]
