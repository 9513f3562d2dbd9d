"""A table per benchmark class, with the backends side by side."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from ..backends import BACKENDS
from ..errors import Status
from ..measure import phases
from ..measure.cell import Cell
from ..results.outcome import Outcome
from .terminal import duration, out, quantity, say

# Of the median: a wider interquartile range earns a figure its mark.
NOISY = 0.1
LEGEND = "Medians. *: one sample. ~: the middle half of the samples spans more than 10%."


def _figure(outcome: Outcome | None) -> Text:
    if outcome is None:
        return Text()
    if outcome.status is Status.SKIPPED:
        return Text("-", style="dim")
    if outcome.status.broken:
        return Text(outcome.status, style="bold red")
    columns, mark = outcome.record.columns, ""
    value = columns["result"]
    if columns.get("stats_repeat") == 1:
        mark = "*"
    elif columns.get("stats_repeat"):
        mark = "~" if columns["stats_q_75"] - columns["stats_q_25"] > NOISY * value else ""
    return Text(mark + quantity(value, outcome.phase.unit))


def _table(name: str, outcomes: Sequence[Outcome]) -> Table:
    ran = [outcome for outcome in outcomes if outcome.status is not Status.SKIPPED]
    seen = list(dict.fromkeys(outcome.phase for outcome in ran))
    shown = [phase for phase in (*phases.MAIN, phases.WHOLE_RUN) if phase in seen] or seen
    backends = [name for name in BACKENDS if any(o.cell.backend_name == name for o in ran)]
    found = {(o.cell.axes, o.phase, o.cell.backend_name): o for o in outcomes}
    variants = sorted({outcome.cell.axes for outcome in ran})
    table = Table(title=name, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (*dict(variants[0]), "phase"):
        table.add_column(heading, overflow="fold")
    for backend in backends:
        table.add_column(backend.replace("-", "\n", 1), justify="right", overflow="fold")
    for axes in variants:
        labels = [str(value) for _, value in axes]
        for phase in shown:
            row = [found.get((axes, phase, backend)) for backend in backends]
            if any(outcome and outcome.status is not Status.SKIPPED for outcome in row):
                table.add_row(*labels, phase.name, *map(_figure, row))
                labels = [""] * len(labels)
    return table


def _print_reasons(outcomes: Sequence[Outcome]) -> None:
    ran = {outcome.cell for outcome in outcomes if outcome.status is not Status.SKIPPED}
    skips: dict[str, dict[str, None]] = {}
    for outcome in outcomes:
        if outcome.cell not in ran and outcome.phase.applies(outcome.cell.backend):
            skips.setdefault(outcome.entry.reason, {})[outcome.cell.backend_name] = None
    for reason, backends in skips.items():
        say(f"skipped on {', '.join(backends)}: {reason}", "dim")
    faults: dict[tuple[Status, str], list[Cell]] = {}
    for cell, entry in {o.cell: o.entry for o in outcomes if o.status.broken}.items():
        faults.setdefault((entry.status, entry.reason), []).append(cell)
    for (status, reason), cells in faults.items():
        others = f" and {len(cells) - 1} more" if cells[1:] else ""
        say(f"{status}: {cells[0].label}{others}: {reason}", "red")


def print_results(outcomes: Sequence[Outcome]) -> None:
    for name in dict.fromkeys(outcome.cell.benchmark for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.cell.benchmark == name]
        say()
        if all(outcome.status is Status.SKIPPED for outcome in own):
            say(name)
        else:
            out.print(_table(name, own))
        _print_reasons(own)
    say()
    if any(outcome.record.columns.get("stats_repeat") for outcome in outcomes):
        say(LEGEND, "dim")
    versions: dict[str, str] = {}
    for outcome in outcomes:
        versions |= outcome.entry.environment.get("versions", {})
    if versions:
        say(", ".join(f"{name} {version}" for name, version in sorted(versions.items())), "dim")


def print_accounts(outcomes: Sequence[Outcome], wall: float, installing: float) -> None:
    first_compiles: dict[Cell, float] = {}
    for outcome in outcomes:
        earlier = first_compiles.get(outcome.cell, 0)
        first_compiles[outcome.cell] = max(earlier, outcome.entry.first_compiles)
    timed = sum(o.entry.clocked for o in outcomes if not o.phase.compiling)
    compiling = sum(o.entry.clocked for o in outcomes if o.phase.compiling)
    compiling += sum(first_compiles.values())
    measuring = wall - installing
    parts = {
        "timed work": timed,
        "compilation": compiling,
        "overhead": measuring - timed - compiling,
    }
    shares = ", ".join(f"{seconds / measuring:.0%} {name}" for name, seconds in parts.items())
    largest = max(outcome.entry.largest_process for outcome in outcomes)
    say(
        f"Installing took {duration(installing)} and measuring {duration(measuring)}: {shares}."
        + f" Largest process: {quantity(largest, 'bytes')}." * bool(largest)
    )
