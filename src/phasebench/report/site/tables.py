"""The tables behind the findings, and the reasons for what has no figure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ...backends.catalogue import BACKENDS
from ...errors import Status
from ...model.phases import BY_NAME, STEADY, named
from ...model.units import quantity
from ...project.blocks import cell_name
from ...results.result import Catalogue, Result, Subject
from ..findings.model import WorkloadResults, axes_order
from .places import describe

BACKEND_ORDER = {name: index for index, name in enumerate(BACKENDS)}


@dataclass
class Table:
    axes: list[str]
    phases: list[str]
    # Per cell: its name in the history, its labels, and a figure per phase.
    rows: list[tuple[str, list[object], list[str]]]


def _figure(each: Result | None) -> str:
    if each is None or each.status is Status.SKIPPED:
        return ""
    if each.status is Status.DISTURBED and each.figure:
        return f"!{quantity(each.figure, each.subject.unit)}"
    if each.value is None:
        return each.status
    return ("*" if each.sample_count == 1 else "") + quantity(each.value, each.subject.unit)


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
                cell_name(subject.cell, next(iter(own.values())).version),
                [*(value for _, value in subject.axes), subject.backend],
                [_figure(own.get(name)) for name in phases],
            )
            for subject, own in cells
        ]
        return Table(list(dict(cells[0][0].axes)), phases, rows)

    def rest(self) -> Table | None:
        """The phases that no finding has shown."""
        own = sorted({each.subject.phase for each in self._results.all} - BY_NAME.keys())
        return self.of([name for name in (*BY_NAME, *own) if name not in self._shown])

    def faults(self) -> list[tuple[list[str], str, str]]:
        """The broken or disturbed cells that share each status and reason."""
        found: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for each in self._results.all:
            if not each.ok and each.status is not Status.SKIPPED:
                found[each.status, each.reason][each.subject.cell] = None
        return [(list(cells), *ending) for ending, cells in found.items()]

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
            if named(each.subject.phase).applies(BACKENDS[each.subject.backend]):
                possible.append(each.subject)
                if each.status is Status.SKIPPED:
                    found[each.reason].append(each.subject)
        return {reason: describe(skipped, possible) for reason, skipped in sorted(found.items())}
