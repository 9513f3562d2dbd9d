"""The tables behind the findings, and the reasons for what has no figure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

from ...errors import Status
from ...model.phases import BY_NAME, STEADY, named
from ...project.blocks import cell_name
from ...results.result import Catalogue, Result, Subject
from ..findings.advice import Advice
from ..findings.estimate import in_words
from ..findings.model import OUTDATED, WorkloadResults, axes_order, in_usual_order
from .places import describe


@dataclass
class Entry:
    text: str
    why: int | None = None  # the number of the table's reason why it is no ordinary figure


@dataclass
class Table:
    axes: list[str]
    phases: list[str]
    # Per cell: its name in the history, its labels, and an entry per phase.
    rows: list[tuple[str, list[object], list[Entry]]] = field(default_factory=list)
    reasons: dict[str, int] = field(default_factory=dict)


@dataclass
class Fault:
    status: str
    reason: str
    results: list[str]  # each is a cell and a phase


def faults_among(results: Iterable[Result]) -> list[Fault]:
    """Return the broken or disturbed results, grouped by their status and reason."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in results:
        if not each.ok and each.status is not Status.SKIPPED:
            found[each.status, each.reason].append(f"{each.subject.cell} {each.subject.phase}")
    return [Fault(*ending, names) for ending, names in found.items()]


def _text(each: Result | None) -> str:
    if each is None or each.status is Status.SKIPPED:
        return "–"
    if each.status is Status.DISTURBED:
        return f"!{in_words(each)}"
    if each.value is None:
        return each.status
    return ("*" if each.sample_count == 1 else "") + in_words(each)


class Tables:
    def __init__(self, results: WorkloadResults) -> None:
        self._results = results
        cells: dict[tuple[str, ...], dict[str, Result]] = defaultdict(dict)
        for each in results.all:
            if each.status is not Status.SKIPPED:
                cells[each.subject.asv_params][each.subject.phase] = each
        subjects = [(next(iter(phases.values())).subject, phases) for phases in cells.values()]
        backends = in_usual_order(results.traits)
        self._cells = sorted(
            subjects, key=lambda c: (axes_order(c[0].axes), backends.index(c[0].backend))
        )
        self._shown: set[str] = set()

    def _entry(self, table: Table, subject: Subject, phase: str, result: Result | None) -> Entry:
        gap = self._results.gap(phase, subject.backend, subject.axes)
        if gap is None or (result and result.ok and gap.status != OUTDATED):
            return Entry(_text(result))
        reason = f"{phase.replace('_', ' ').capitalize()}, {gap.status}: {gap.reason}."
        text = f"({_text(result)})" if gap.status == OUTDATED else _text(result)
        return Entry(text, table.reasons.setdefault(reason, len(table.reasons)))

    def _table(self, wanted: Sequence[str], is_shown: Callable[[Subject], bool]) -> Table | None:
        cells = [(subject, own) for subject, own in self._cells if is_shown(subject)]
        phases = [name for name in wanted if any(name in own for _, own in cells)]
        cells = [(subject, own) for subject, own in cells if not own.keys().isdisjoint(phases)]
        if not cells:
            return None
        table = Table(list(dict(cells[0][0].axes)), phases)
        for subject, own in cells:
            name = cell_name(subject, next(iter(own.values())).version)
            labels = [*(value for _, value in subject.axes), subject.backend]
            entries = [self._entry(table, subject, phase, own.get(phase)) for phase in phases]
            table.rows.append((name, labels, entries))
        return table

    def of(self, wanted: Sequence[str]) -> Table | None:
        self._shown.update(wanted)
        return self._table(wanted, lambda subject: True)

    def behind(self, answer: Advice) -> Table | None:
        """Return the figures that an answer was made from, with those that it lacked."""
        places = [(e.subject.backend, e.subject.axes, e.subject.phase) for e in answer.figures]
        places += [(gap.backend, gap.axes, gap.phase) for gap in answer.missing]
        cells = {(backend, axes) for backend, axes, _ in places}
        phases = [name for name in BY_NAME if any(phase == name for *_, phase in places)]
        return self._table(phases, lambda subject: (subject.backend, subject.axes) in cells)

    def rest(self) -> Table | None:
        """The phases that no finding has shown."""
        own = sorted({each.subject.phase for each in self._results.all} - BY_NAME.keys())
        return self.of([name for name in (*BY_NAME, *own) if name not in self._shown])

    def faults(self) -> list[Fault]:
        return faults_among(self._results.all)

    def unmeasured(self, catalogue: Catalogue) -> str:
        """The declared cells without any result, on the backends that could have had one."""
        method = f"{self._results.workload}.{STEADY.method}"
        axes = catalogue.get(method, {}).get("params") or [[]]
        declared = [Subject.stored(method, params, catalogue) for params in product(*axes)]
        tried = {each.subject.cell for each in self._results.all}
        ran = {subject.backend for subject, _ in self._cells}
        never = {each.subject.backend for each in self._results.all} - ran
        possible = [subject for subject in declared if subject.backend not in {*never, ""}]
        missing = [subject for subject in possible if subject.cell not in tried]
        return describe(missing, possible) if missing else ""

    def skips(self) -> dict[str, str]:
        """By reason, where it holds. A phase that a backend never has is not worth a line."""
        possible, found = [], defaultdict(list)
        for each in self._results.all:
            if named(each.subject.phase).applies(self._results.traits[each.subject.backend]):
                possible.append(each.subject)
                if each.status is Status.SKIPPED:
                    found[each.reason].append(each.subject)
        return {reason: describe(skipped, possible) for reason, skipped in sorted(found.items())}
