"""The tables behind the findings, and the reasons for what has no figure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ...backends.catalogue import BACKENDS
from ...errors import Status
from ...phases import BY_NAME
from ...results.result import Result, Subject
from ...units import quantity
from ..findings.model import WorkloadResults, axes_order
from .viewer import escaped

BACKEND_ORDER = {name: index for index, name in enumerate(BACKENDS)}


@dataclass
class Table:
    workload: str
    axes: list[str]
    phases: dict[str, str]  # each with asv's name for its method
    # Per cell: its parameters as asv's viewer spells them, its labels, and a figure per phase.
    rows: list[tuple[list[str], list[object], list[str]]]


def _figure(each: Result | None) -> str:
    if each is None or each.status is Status.SKIPPED:
        return ""
    if each.status is Status.DISTURBED and each.figure:
        return f"!{quantity(each.figure, each.subject.unit)}"
    if each.value is None:
        return each.status
    return "*" * (each.sample_count == 1) + quantity(each.value, each.subject.unit)


def _place(some: Sequence[Subject], every: Sequence[Subject]) -> str:
    """Their backends, and the phases and axis values that set them apart from the rest there."""

    def facets(subjects: Sequence[Subject]) -> list[tuple[str, object]]:
        return list(dict.fromkeys(f for s in subjects for f in (*s.axes, ("phase", s.phase))))

    backends = sorted({subject.backend for subject in some}, key=BACKEND_ORDER.__getitem__)
    own, there = facets(some), facets([s for s in every if s.backend in backends])
    narrowed = {name for name, value in there if (name, value) not in own}
    limits = [
        f"{name} {', '.join(str(value) for other, value in own if other == name)}"
        for name in dict(own)
        if name in narrowed
    ]
    return ", ".join(backends) + (f" ({'; '.join(limits)})" if limits else "")


class Tables:
    def __init__(self, results: WorkloadResults) -> None:
        self._results = results
        cells: dict[tuple[str, ...], dict[str, Result]] = defaultdict(dict)
        for each in results.all:
            if each.status is not Status.SKIPPED:
                cells[each.subject.asv_params][each.subject.phase] = each
        subjects = [(next(iter(phases.values())).subject, phases) for phases in cells.values()]
        self._cells = sorted(
            subjects, key=lambda c: (axes_order(c[0].axes), BACKEND_ORDER[c[0].backend])
        )
        self._shown: set[str] = set()

    def of(self, wanted: Sequence[str]) -> Table | None:
        phases = [name for name in wanted if any(name in own for _, own in self._cells)]
        self._shown.update(phases)
        cells = [cell for cell in self._cells if not cell[1].keys().isdisjoint(phases)]
        if not cells:
            return None
        rows = [
            (
                escaped(list(subject.asv_params)),
                [*(value for _, value in subject.axes), subject.backend],
                [_figure(own.get(name)) for name in phases],
            )
            for subject, own in cells
        ]
        methods = {name: BY_NAME[name].method for name in phases}
        return Table(self._results.workload, list(dict(cells[0][0].axes)), methods, rows)

    def rest(self) -> Table | None:
        """The phases that no finding has shown."""
        return self.of([name for name in BY_NAME if name not in self._shown])

    def faults(self) -> list[tuple[str, str, str]]:
        """Each broken or disturbed cell, with its status and reason."""
        broken = (
            each for each in self._results.all if not each.ok and each.status is not Status.SKIPPED
        )
        return list({m.subject.cell: (m.subject.cell, m.status, m.reason) for m in broken}.values())

    def skips(self) -> dict[str, str]:
        """By reason, where it holds. A phase that a backend never has is not worth a line."""
        possible, found = [], defaultdict(list)
        for each in self._results.all:
            if BY_NAME[each.subject.phase].applies(BACKENDS[each.subject.backend]):
                possible.append(each.subject)
                if each.status is Status.SKIPPED:
                    found[each.reason].append(each.subject)
        return {reason: _place(skipped, possible) for reason, skipped in sorted(found.items())}
