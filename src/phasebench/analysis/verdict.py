"""What a comparison found, and the verdict that follows. This is what `--json` holds."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from enum import StrEnum
from typing import Any

from ..model.cell import Cell, with_params
from ..model.phases import METRIC, STEADY, Phase, named

FORMAT = 1
UNTOUCHED = "both sides run the same files, packages and settings"
SOURCE_LINE = re.compile(r"(\w[\w./-]{0,200}\.py):(\d{1,7})")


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
    suspect: bool = False  # it is unsure, and it seems slower
    label: str = ""  # of a cell that runs as it is written
    own_unit: str = ""  # where the phase's name does not tell it
    items_per_call: list[float] = field(default_factory=list)  # before and after
    at_most: float | None = None  # the largest ratio that the evidence does not rule out
    limit: float | None = None  # the ratio that had to be ruled out
    under_limit: bool = False
    # These two are for one that is left open. The first is None if no budget would decide it.
    seconds_needed: float | None = 0
    busy: bool = False

    @classmethod
    def of(cls, cell: Cell, phase: Phase, change: Shift) -> "CellVerdict":
        unit = phase.unit if phase.is_metric else ""
        if cell.is_existing:
            label = cell.label
            return cls(cell.benchmark, cell.params, phase.name, change, label=label, own_unit=unit)
        return cls(cell.method(phase), cell.params, phase.name, change, own_unit=unit)

    @classmethod
    def untouched(cls, cell: Cell) -> "CellVerdict":
        verdict = cls.of(cell, STEADY if cell.is_existing else cell.main_phase, Shift.SAME)
        return replace(verdict, reason=UNTOUCHED, at_most=1, under_limit=True)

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
        return self.own_unit or named(self.phase).unit

    @property
    def is_metric(self) -> bool:
        return self.phase.startswith(METRIC)

    @property
    def decisive(self) -> bool:
        return named(self.phase).decisive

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
            "at_most",
            "under_limit",
            "suspect",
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
        """Whether it is open: no change was shown, and its limit was not ruled out."""
        return self.change is Shift.UNSURE and not (self.under_limit or self.accepted)

    @property
    def is_news(self) -> bool:
        return self.change not in (Shift.UNSURE, Shift.SAME)


def _benchmarks(count: int) -> str:
    return f"{count} benchmark{'' if count == 1 else 's'}"


def _shown_by_pass(verdicts: Sequence[CellVerdict]) -> str:
    """Return the bound that holds for all but the accepted and the new cells."""
    apart = {each.cell for each in verdicts if each.accepted or each.change is Shift.NEW}
    judged = [each for each in verdicts if each.cell not in apart]
    count, others = len({each.cell for each in judged}), " other" if apart else ""
    if not count:
        return "there is nothing else to judge" if apart else "there is nothing to judge"
    bounds = [each.at_most or each.high or 1 for each in judged if each.decisive]
    subject = (
        f"none of {count}{others} benchmarks is" if count > 1 else f"the{others} benchmark is not"
    )
    if not bounds:
        return f"{subject} past a limit"
    # Rounded up, since it is a bound.
    percent = math.ceil(round(100 * (max(bounds) - 1), 6))
    return f"{subject} more than {percent}% slower" if percent > 0 else f"{subject} slower"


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
    unfollowed: list[str] = field(default_factory=list)  # changed files whose pins no side got
    source_files: dict[str, str] = field(default_factory=dict)  # in the head, of those it names
    budget: float = 0
    # Of a shard, the rest of the plan. `merge` leaves open whatever no shard has answered.
    left_to_others: list[CellVerdict] = field(default_factory=list)
    # The edited functions that no cell ran, as file.py:name, and the line at which each starts.
    unexercised: list[str] = field(default_factory=list)
    unexercised_lines: dict[str, int] = field(default_factory=dict)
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
        if is_untouched and self.verdict is Verdict.PASS and not self.removed:
            return f"pass: the change affects no selected cell.{part}"
        news: dict[str, str] = {}  # each cell counts by its worst
        for verdict in sorted(self.cells, key=lambda each: each.order):
            if verdict.is_news:
                news.setdefault(verdict.cell, verdict.word)
        tally = ", ".join(f"{count} {word}" for word, count in Counter(news.values()).items())
        still_open = len({each.cell for each in self.cells if each.doubtful})
        sentences = [tally] if tally else []
        if self.verdict is Verdict.PASS:
            sentences.insert(0, _shown_by_pass(self.cells))
        elif still_open:
            total = _benchmarks(len({each.cell for each in self.cells}))
            position = len(sentences) if self.verdict is Verdict.REGRESSION else 0
            ending = "left open" if self.verdict is Verdict.REGRESSION else "could not be judged"
            sentences.insert(position, f"{still_open} of {total} {ending}")
        line = f"{self.verdict}:" + "".join(f" {sentence}." for sentence in sentences)
        if changed := sum(bool(cell.result_change) for cell in self.cells):
            line += f" {changed} result(s) changed."
        if accepted := len({v.cell for v in self.cells if v.accepted or v.result_accepted}):
            line += f" {accepted} accepted."
        if self.not_compared:
            line += f" {len(self.not_compared)} ran on neither side."
        if left_out := len(self.unjudged.keys() - self.not_compared.keys()):
            line += f" {left_out} affected workload(s) were not measured."
        if self.unfollowed:
            line += f" {len(self.unfollowed)} changed dependency file(s) were not followed."
        if self.removed:
            line += f" {len(self.removed)} removed."
        if self.missing_shards:
            line += f" Missing: shard {', '.join(f'{n:d}' for n in self.missing_shards)}."
        return line + part

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "verdict": self.verdict, **asdict(self)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Comparison":
        own = _known_fields(cls, content)
        own["cells"] = list(map(CellVerdict.from_json, own["cells"]))
        others = own.get("left_to_others", ())
        own["left_to_others"] = list(map(CellVerdict.from_json, others))
        own["pins"] = [PinChange(**pin) for pin in own["pins"]]
        return cls(**own)
