"""What a comparison found, and the verdict that follows. This is what `--json` holds."""

from collections import Counter
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any

from ..cell import with_params

FORMAT = 1
# An unsure steady cell that could still be this much slower keeps the verdict from passing.
DOUBT = 1.10
# An interval that holds 1 and spans more than this factor is not worth printing.
WIDEST_INTERVAL = 4


def says_something(low: float, high: float) -> bool:
    return high <= WIDEST_INTERVAL * low or not low <= 1 <= high


def _known_fields(kind: Any, content: dict[str, Any]) -> dict[str, Any]:
    """A later release may have written more."""
    return {each.name: content[each.name] for each in fields(kind) if each.name in content}


class Shift(StrEnum):
    """In the order of a report."""

    LOST = "lost"
    SLOWER = "slower"
    FASTER = "faster"
    NEW = "new"
    UNSURE = "unsure"
    SAME = "same"


class Verdict(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"

    @property
    def exit_code(self) -> int:
        return {Verdict.PASS: 0, Verdict.REGRESSION: 1}.get(self, 2)


@dataclass(frozen=True)
class PinChange:
    package: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class CellVerdict:
    """One phase of one cell."""

    benchmark: str  # asv's name for the method
    params: dict[str, int | float | str]
    phase: str
    change: Shift
    before: float | None = None
    after: float | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    pairs: int = 0
    reason: str = ""
    accepted: bool = False

    @property
    def cell(self) -> str:
        return with_params(self.benchmark.rpartition(".")[0], self.params.values())

    @property
    def regressed(self) -> bool:
        return self.change in (Shift.SLOWER, Shift.LOST) and not self.accepted

    @property
    def doubtful(self) -> bool:
        unsure = (self.phase, self.change, self.accepted) == ("steady", Shift.UNSURE, False)
        return unsure and (self.high is None or self.high >= DOUBT)


@dataclass
class Comparison:
    base: str
    head: str
    command: str = ""
    cells: list[CellVerdict] = field(default_factory=list)
    # By cell, why it works on neither side.
    not_compared: dict[str, str] = field(default_factory=dict)
    pins: list[PinChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def verdict(self) -> Verdict:
        if self.error:
            return Verdict.ERROR
        if any(cell.regressed for cell in self.cells):
            return Verdict.REGRESSION
        doubtful = any(cell.doubtful for cell in self.cells)
        return Verdict.INCONCLUSIVE if doubtful else Verdict.PASS

    @property
    def summary(self) -> str:
        """The verdict in one line, in words of ours alone."""
        if self.error:
            return "error: the comparison could not answer."
        if not self.cells:
            return "pass: the change affects no selected cell."
        counts = Counter(cell.change for cell in self.cells)
        tally = ", ".join(f"{counts[shift]} {shift}" for shift in Shift if counts[shift])
        line = f"{self.verdict}: {tally}."
        if accepted := sum(cell.accepted for cell in self.cells):
            line += f" {accepted} accepted."
        if self.not_compared:
            line += f" {len(self.not_compared)} ran on neither side."
        if self.verdict is Verdict.INCONCLUSIVE:
            doubtful = [cell for cell in self.cells if cell.doubtful]
            if unsure := sum(bool(cell.pairs) for cell in doubtful):
                line += f" {unsure} steady could still be {DOUBT - 1:.0%} slower; raise --budget."
            if unpaired := len(doubtful) - unsure:
                line += f" {unpaired} could not be paired, for the reasons given."
        return line

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "verdict": self.verdict, **asdict(self)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Comparison":
        own = _known_fields(cls, content)
        cells = (cell | {"change": Shift(cell["change"])} for cell in own["cells"])
        own["cells"] = [CellVerdict(**_known_fields(CellVerdict, cell)) for cell in cells]
        own["pins"] = [PinChange(**pin) for pin in own["pins"]]
        return cls(**own)
