"""Where the time and the memory of one cell go, with nothing to compare it with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from ...model.evidence import Evidence, Part, Shares
from ...model.phases import BY_NAME, PEAK_MEMORY

SMALLEST_SHARE, MOST_PARTS = 0.01, 8


@dataclass(frozen=True)
class Portion:
    name: str
    line: str
    amount: float
    share: float


@dataclass(frozen=True)
class PhaseBreakdown:
    amount: float
    python_share: float | None  # for a compile, that of tracing
    operations: list[Portion]
    lines: list[Portion]


@dataclass(frozen=True)
class Breakdown:
    phases: dict[str, PhaseBreakdown]
    program: dict[str, Any]  # its counts, digests and buffers


def _portions(looks: Sequence[Mapping[Part, float]], whole: float) -> list[Portion]:
    totals: list[dict[tuple[str, str], float]] = [{} for _ in looks]
    for total, look in zip(totals, looks, strict=True):
        for part, share in look.items():
            key = part.name, str(part.line or "")
            total[key] = total.get(key, 0) + share
    keys = sorted({key for total in totals for key in total})
    shares = {key: median(total.get(key, 0) for total in totals) for key in keys}
    largest = sorted(shares, key=lambda key: -shares[key])[:MOST_PARTS]
    return [
        Portion(*k, shares[k] * whole, shares[k]) for k in largest if shares[k] >= SMALLEST_SHARE
    ]


def _of_time(looks: Sequence[Shares], of_tracing: bool) -> PhaseBreakdown:
    seconds = median(look.seconds for look in looks)
    known = [1 - look.running for look in looks if look.python is not None]
    python = median(known) if known else None
    running, watched = 1 - (python or 0), (python or 1) if of_tracing else 1
    operations = [{p: running * own for p, own in look.operations.items()} for look in looks]
    lines = [{p: watched * own for p, own in look.lines.items() if p.line} for look in looks]
    return PhaseBreakdown(
        seconds, python, _portions(operations, seconds), _portions(lines, seconds)
    )


def break_down(evidence: Evidence) -> Breakdown:
    phases = {
        name: _of_time(looks, BY_NAME[name].compiling) for name, looks in evidence.shares.items()
    }
    peak = evidence.peak_memory
    raised = {part: size / peak for part, size in evidence.raised_peak.items() if part.line}
    phases[PEAK_MEMORY.name] = PhaseBreakdown(peak, None, [], _portions([raised], peak))
    return Breakdown(phases, evidence.programs.facts())
