"""What a comparison found, and the verdict that follows. This is what `--json` holds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any

from ..model.cell import Cell, with_params
from ..model.phases import BY_NAME, BY_TURNS, GPU_MEMORY, METRIC, Phase

FORMAT = 1
# An unsure steady cell that could still be this much slower keeps the verdict from passing.
DOUBT = 1.10
# So does any other unsure time that seems to be this much slower.
GROSS = 2.0
# An interval that holds 1 and spans more than this factor is not worth printing.
WIDEST_INTERVAL = 4
UNTOUCHED = "both sides run the same files, packages and settings"
SOURCE_LINE = re.compile(r"(\w[\w./-]{0,200}\.py):(\d{1,7})")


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
    CHANGED = "changed"  # of a metric, where no rule says that this is worse or better
    NEW = "new"
    UNSURE = "unsure"
    SAME = "same"


class Cause(StrEnum):
    PYTHON = "python"
    PROGRAM = "program"
    COMPILER = "compiler"
    RUNTIME = "runtime"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Moved:
    """An operation, or a line of a function, that accounts for some of a change."""

    name: str
    line: str
    before: float
    after: float


@dataclass(frozen=True)
class Why:
    cause: Cause
    summary: str
    parts: list[Moved] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)  # places in the code that the cell loads
    # Each side's counts, digests and buffers.
    base: dict[str, Any] = field(default_factory=dict)
    head: dict[str, Any] = field(default_factory=dict)
    files: str = ""  # where the programs and profiles are
    quoted: dict[str, str] = field(default_factory=dict)  # the text of the lines that it names

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Why":
        own = _known_fields(cls, content)
        own["parts"] = [Moved(**_known_fields(Moved, part)) for part in own["parts"]]
        own["cause"] = Cause(own["cause"])
        return cls(**own)


@dataclass(frozen=True)
class ProgramChange:
    """What is exact about a cell's compiled program, on any machine."""

    same: bool | None  # None if that cannot be known
    # Each side's operations, and the bytes of its buffers.
    base: dict[str, int]
    head: dict[str, int]


class Verdict(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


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
    why: Why | None = None
    # How the head's result differs from the base's. Only a cell's first verdict holds it.
    result_change: str = ""
    result_accepted: bool = False
    program: ProgramChange | None = None  # as for that, only the first holds it
    # Of a compile, the seconds of "tracing" and of "compiling", before and after.
    parts: dict[str, list[float]] = field(default_factory=dict)
    suspect: bool = False  # it is unsure, but its program changed and it seems slower
    label: str = ""  # of a cell that runs as it is written
    own_unit: str = ""  # where the phase's name does not tell it
    items_per_call: list[float] = field(default_factory=list)  # before and after

    @classmethod
    def of(cls, cell: Cell, phase: Phase, change: Shift) -> "CellVerdict":
        unit = phase.unit if phase.is_metric else ""
        if cell.is_written:
            label = cell.label
            return cls(cell.benchmark, cell.params, phase.name, change, label=label, own_unit=unit)
        return cls(cell.method(phase), cell.params, phase.name, change, own_unit=unit)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "CellVerdict":
        own = _known_fields(cls, content)
        own["change"] = Shift(own["change"])
        own["why"] = Why.from_json(own["why"]) if own.get("why") else None
        if own.get("program"):
            own["program"] = ProgramChange(**_known_fields(ProgramChange, own["program"]))
        return cls(**own)

    @classmethod
    def from_judgement(cls, cell: Cell, phase: Phase, judgement: dict[str, Any]) -> "CellVerdict":
        return cls.from_json(asdict(cls.of(cell, phase, Shift.UNSURE)) | judgement)

    @property
    def unit(self) -> str:
        return self.own_unit or (BY_NAME[self.phase].unit if self.phase in BY_NAME else "seconds")

    @property
    def is_metric(self) -> bool:
        return self.phase.startswith(METRIC)

    @property
    def decisive(self) -> bool:
        return self.phase in BY_NAME and BY_NAME[self.phase].decisive

    @property
    def order(self) -> tuple[int, bool]:
        return list(Shift).index(self.change), self.unit == "bytes" or self.is_metric

    @property
    def word(self) -> str:
        """For people. Programs see `slower` for more memory, and for a worse metric, too."""
        words = {}
        if self.is_metric:
            words = {Shift.SLOWER: "worse", Shift.FASTER: "better"}
        elif self.unit == "bytes":
            words = {Shift.SLOWER: "larger", Shift.FASTER: "smaller"}
        return words.get(self.change, str(self.change))

    @property
    def trouble(self) -> str:
        """What a bisection that follows it is looking for."""
        if self.change is Shift.LOST:
            return "broken"
        return "changed" if self.result_change and self.change is not Shift.SLOWER else self.word

    @property
    def judgement(self) -> dict[str, Any]:
        """What a stored pairing keeps of it."""
        kept = (
            "change",
            "before",
            "after",
            "ratio",
            "low",
            "high",
            "pairs",
            "reason",
            "why",
            "result_change",
        )
        return {name: value for name, value in asdict(self).items() if name in kept}

    @property
    def shifted(self) -> bool:
        return self.change in (Shift.SLOWER, Shift.FASTER)

    @property
    def cell(self) -> str:
        return self.label or with_params(self.benchmark.rpartition(".")[0], self.params.values())

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The files and line numbers that its reason and its explanation name."""
        texts = [self.reason]
        if self.why:
            texts += [self.why.summary, *(part.line for part in self.why.parts), *self.why.edited]
        return list(dict.fromkeys(SOURCE_LINE.findall(" ".join(texts))))

    @property
    def regressed(self) -> bool:
        is_worse = self.change in (Shift.SLOWER, Shift.LOST) and not self.accepted
        return is_worse or bool(self.result_change and not self.result_accepted)

    @property
    def doubtful(self) -> bool:
        if self.change is not Shift.UNSURE or self.accepted:
            return False
        if self.decisive:
            return self.high is None or self.high >= DOUBT
        is_sampled = BY_NAME.get(self.phase) in BY_TURNS
        is_gross = is_sampled and (self.after or 0) > GROSS * (self.before or math.inf)
        return is_gross or self.suspect


def _telling(phases: Sequence[CellVerdict]) -> CellVerdict:
    """Return the phase that stands for its cell: the worst news, or else its main one."""
    ordered = sorted(phases, key=lambda each: each.order)
    news = [v for v in ordered if v.change not in (Shift.UNSURE, Shift.SAME) or v.doubtful]
    main = [each for each in ordered if each.decisive or each.phase == GPU_MEMORY.name]
    return (news or main or ordered)[0]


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
    # By side, the packages and variables that it was given.
    settings: dict[str, list[str]] = field(default_factory=dict)
    # What the change could affect and was not judged, each with the reason. It cannot pass.
    unjudged: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)  # the cells that only the base has
    shard: list[int] = field(default_factory=list)  # its number and the count, if it is one
    missing_shards: list[int] = field(default_factory=list)  # those that a merge was not given
    installed_from: dict[str, list[str]] = field(default_factory=dict)  # by side, the files
    unfollowed: list[str] = field(default_factory=list)  # changed locks that no side installed
    source_files: dict[str, str] = field(default_factory=dict)  # in the head, of those it names
    budget: float = 0
    # These three are from the project's settings.
    settings_file: str = "pyproject.toml"
    has_acceptances: bool = False
    fail_inconclusive: bool = True

    @property
    def verdict(self) -> Verdict:
        if self.error:
            return Verdict.ERROR
        if any(cell.regressed for cell in self.cells):
            return Verdict.REGRESSION
        is_partial = self.unjudged or self.missing_shards or self.unfollowed
        is_doubtful = is_partial or any(cell.doubtful for cell in self.cells)
        return Verdict.INCONCLUSIVE if is_doubtful else Verdict.PASS

    @property
    def exit_code(self) -> int:
        if self.verdict is Verdict.INCONCLUSIVE:
            return 2 if self.fail_inconclusive or self.missing_shards else 0
        return {Verdict.PASS: 0, Verdict.REGRESSION: 1, Verdict.ERROR: 2}[self.verdict]

    @property
    def summary(self) -> str:
        """The verdict in one line, in words of ours alone. It counts cells, and not phases."""
        if self.error:
            return "error: the comparison could not answer."
        part = " This is only shard {:d} of {:d}.".format(*self.shard) if self.shard else ""
        is_untouched = all(cell.reason == UNTOUCHED for cell in self.cells)
        if is_untouched and not (self.unjudged or self.removed or self.missing_shards):
            return f"pass: the change affects no selected cell.{part}"
        by_cell = defaultdict(list)
        for verdict in self.cells:
            by_cell[verdict.cell].append(verdict)
        ordered = sorted(map(_telling, by_cell.values()), key=lambda each: each.order)
        tally = ", ".join(f"{n} {word}" for word, n in Counter(c.word for c in ordered).items())
        line = f"{self.verdict}: {tally or 'nothing was measured'}."
        if changed := sum(bool(cell.result_change) for cell in self.cells):
            line += f" {changed} result(s) changed."
        if accepted := len({v.cell for v in self.cells if v.accepted or v.result_accepted}):
            line += f" {accepted} accepted."
        if self.not_compared:
            line += f" {len(self.not_compared)} ran on neither side."
        if left_out := len(self.unjudged.keys() - self.not_compared.keys()):
            line += f" {left_out} affected workload(s) were not measured."
        if self.unfollowed:
            line += f" {len(self.unfollowed)} changed lock file(s) were not followed."
        if self.removed:
            line += f" {len(self.removed)} removed."
        if self.missing_shards:
            line += f" Missing: shard {', '.join(f'{n:d}' for n in self.missing_shards)}."
        if self.verdict is Verdict.INCONCLUSIVE:
            doubtful = [cell for cell in self.cells if cell.doubtful]
            if unsure := len({each.cell for each in doubtful if each.pairs}):
                line += f" {unsure} could still be {DOUBT - 1:.0%} slower, for the reasons given."
            if unpaired := len({each.cell for each in doubtful}) - unsure:
                line += f" {unpaired} could not be paired, for the reasons given."
        return line + part

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "verdict": self.verdict, **asdict(self)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Comparison":
        own = _known_fields(cls, content)
        own["cells"] = list(map(CellVerdict.from_json, own["cells"]))
        own["pins"] = [PinChange(**pin) for pin in own["pins"]]
        return cls(**own)
