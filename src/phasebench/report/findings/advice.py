"""A workload's answer as one value, from which its sentence, table, charts and JSON all come."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from typing import Any

from ...results.result import Result
from ...results.rows import row
from .contest import Contest
from .estimate import Estimate
from .model import Chart, Gap, Ranking
from .ranking import ranking_of


def _as_data(value: Any) -> Any:
    if isinstance(value, Estimate):
        return {"value": value.value, "low": value.low, "high": value.high}
    if isinstance(value, Gap):
        return asdict(value) | {"axes": dict(value.axes)}
    if is_dataclass(value):
        return {each.name: _as_data(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {name: _as_data(each) for name, each in value.items()}
    return [_as_data(each) for each in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Fact:
    """The main thing that a workload's figures show."""

    kind: str
    sentence: str
    numbers: Mapping[str, Any] = field(default_factory=dict)  # those that it was made from


@dataclass(frozen=True)
class Advice:
    fact: Fact
    steady: Contest  # what its table ranks
    charts: Sequence[Chart]
    remarks: Sequence[str] = ()  # what else limits the advice

    @classmethod
    def of(cls, fact: Fact, steady: Contest, charts: Iterable[Chart | None]) -> "Advice":
        return cls(fact, steady, [chart for chart in charts if chart and chart.curves])

    @property
    def ranking(self) -> Ranking:
        return ranking_of(self.steady)

    @property
    def figures(self) -> list[Result]:
        """The steady and the compile times of all the rivals."""
        steady = self.steady
        found = (
            steady.results.get(phase, rival.backend, steady.axes_of(name, size))
            for size in steady.sizes
            for name, rival in steady.rivals.items()
            for phase in ("steady", "compile")
        )
        return list(filter(None, found))

    @property
    def missing(self) -> list[Gap]:
        return [gap for each in self.steady.rows for gap in each.gaps.values()]

    def to_json(self) -> dict[str, Any]:
        fact = self.fact
        return {
            "advice": [{"kind": fact.kind, "sentence": fact.sentence, **_as_data(fact.numbers)}],
            "table": _as_data(self.steady.rows),
            "figures": list(map(row, self.figures)),
            "missing": _as_data(self.missing),
            "remarks": list(self.remarks),
        }
