"""A table per benchmark class, with the backends side by side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from ..errors import Status
from ..model import phases
from ..model.units import duration, quantity
from ..results.result import Result, library_versions
from ..worker.disturbance import can_watch
from .findings.estimate import in_words
from .findings.model import in_usual_order
from .terminal import out, plain, say, warn

# Of the median: a wider interquartile range earns a figure its mark.
NOISY = 0.1
LEGEND = (
    "Calls are timed by their mean. *: one sample. "
    "~: the middle half of the samples spans more than 10%."
)


def _figure(result: Result | None) -> Text:
    if result is None:
        return Text()
    if result.status is Status.SKIPPED:
        return Text("-", style="dim")
    if result.status is Status.DISTURBED and result.figure:
        return Text(f"!{quantity(result.figure, result.subject.unit)}", style="yellow")
    if result.value is None:
        return Text(result.status, style="bold red")
    columns, mark = result.columns, ("*" if result.sample_count == 1 else "")
    if result.sample_count and columns["stats_q_75"] - columns["stats_q_25"] > NOISY * result.value:
        mark = "~"
    return Text(plain(mark + in_words(result)))


def _written_table(results: Sequence[Result]) -> Table:
    """Return a row for each figure of the benchmarks that run as they are written."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("benchmark", overflow="fold")
    table.add_column("phase", overflow="fold")
    table.add_column("", justify="right")
    named = set()
    for result in (each for each in results if each.status is not Status.SKIPPED):
        subject = result.subject
        name = "" if subject.cell in named else subject.cell.removeprefix(subject.table)
        table.add_row(Text(plain(name.lstrip(".:"))), Text(plain(subject.phase)), _figure(result))
        named.add(subject.cell)
    return table


def _table(results: Sequence[Result]) -> Table:
    ran = [result.subject for result in results if result.status is not Status.SKIPPED]
    seen = [name for name in phases.BY_NAME if any(subject.phase == name for subject in ran)]
    shown = [p.name for p in (*phases.JUDGED, phases.WHOLE_RUN) if p.name in seen] or seen
    shown += sorted({subject.phase for subject in ran} - phases.BY_NAME.keys())
    backends = in_usual_order({subject.backend for subject in ran})
    found = {(r.subject.axes, r.subject.phase, r.subject.backend): r for r in results}
    variants = sorted({subject.axes for subject in ran})
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (*dict(variants[0]), "phase"):
        table.add_column(heading, overflow="fold")
    for backend in backends:
        table.add_column(backend.replace("-", "\n", 1), justify="right", overflow="fold")
    for axes in variants:
        labels = [plain(str(value)) for _, value in axes]
        for phase in shown:
            row = [found.get((axes, phase, backend)) for backend in backends]
            if any(result and result.status is not Status.SKIPPED for result in row):
                table.add_row(*labels, phase, *map(_figure, row))
                labels = [""] * len(labels)
    return table


def _some(cells: Sequence[str]) -> str:
    return cells[0] + (f" and {len(cells) - 1} more" if len(cells) > 1 else "")


def notes_of(results: Iterable[Result]) -> dict[str, str]:
    """Each note on a result with a figure, and the cells that it is about."""
    found: dict[str, dict[str, None]] = {}
    for result in results:
        for note in result.notes if result.figure is not None else ():
            found.setdefault(note, {})[result.subject.cell] = None
    return {note: _some(list(cells)) for note, cells in found.items()}


def _print_reasons(results: Sequence[Result]) -> None:
    ran = {result.subject.cell for result in results if result.status is not Status.SKIPPED}
    skips: dict[str, dict[str, None]] = {}
    for result in results:
        subject = result.subject
        if subject.cell not in ran and phases.named(subject.phase).applies(result.backend):
            skips.setdefault(result.reason, {})[subject.backend or subject.cell] = None
    for reason, backends in skips.items():
        places = f"on {', '.join(backends)}" if results[0].subject.backend else _some([*backends])
        say(f"skipped {places}: {reason}", "dim")
    for note, place in notes_of(results).items():
        say(f"note: {place}: {note}", "yellow")
    faults: dict[tuple[Status, str], list[str]] = {}
    for cell, fault in {r.subject.cell: r for r in results if r.status.broken}.items():
        faults.setdefault((fault.status, fault.reason), []).append(cell)
    for (status, reason), cells in faults.items():
        say(f"{status}: {_some(cells)}: {reason}", "red")


def print_tables(results: Sequence[Result]) -> None:
    by_table = defaultdict(list)
    for result in results:
        by_table[result.subject.table, bool(result.subject.backend)].append(result)
    for (name, _), own in by_table.items():
        # Not the table's title, which would wrap at the table's width.
        say(f"\n{name}", "italic")
        if title := next((result.title for result in own if result.title), ""):
            say(title, "dim")
        if any(result.status is not Status.SKIPPED for result in own):
            out.print(_table(own) if own[0].subject.backend else _written_table(own))
        _print_reasons(own)


def print_legend(results: Sequence[Result]) -> None:
    say()
    if any(result.sample_count for result in results):
        say(LEGEND, "dim")
    if versions := library_versions(results):
        say(", ".join(f"{name} {version}" for name, version in versions.items()), "dim")
    _warn_of_disturbance(results)


def _warn_of_disturbance(results: Sequence[Result]) -> None:
    if disturbed := sum(result.status is Status.DISTURBED for result in results):
        warn(
            f"{disturbed} result(s), marked !, are disturbed: other work kept the machine busy "
            "while they were timed, so no finding or step uses them. Stop that work and run again, "
            "which goes back to them. On a machine that is never idle, add --keep-disturbed."
        )
    if kept := sum(result.ok and bool(result.reason) for result in results):
        warn(f"{kept} result(s) were disturbed by other work, and are kept as you asked.")
    if not can_watch():
        warn("This system has no counters of disturbance, so a busy machine would go unnoticed.")


def print_accounts(results: Sequence[Result], wall: float, installing: float) -> None:
    # A cell that was gone back to has compiled twice.
    first_compiles = {(result.subject.cell, result.first_compiles) for result in results}
    clocked = sum(result.clocked for result in results)
    compiling = sum(r.clocked for r in results if phases.named(r.subject.phase).compiling)
    measuring, timed = wall - installing, clocked - compiling
    compiling += sum(seconds for _, seconds in first_compiles)
    parts = {
        "timed work": timed,
        "compilation": compiling,
        "overhead": measuring - timed - compiling,
    }
    shares = ", ".join(f"{seconds / measuring:.0%} {name}" for name, seconds in parts.items())
    largest = max(result.largest_process for result in results)
    say(
        f"Installing took {duration(installing)} and measuring {duration(measuring)}: {shares}."
        + (f" Largest process: {quantity(largest, 'bytes')}." if largest else "")
    )
