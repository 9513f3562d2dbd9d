"""Where the time and the memory of one cell go, with nothing to compare it with."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from ...model.evidence import Buffer, Evidence, GpuNeeds, Part, Shares, total_size
from ...model.phases import BY_NAME, COMMUNICATION, GPU_MEMORY, PEAK_MEMORY

SMALLEST_SHARE, MOST_PARTS = 0.01, 8
Looks = Sequence[Mapping[Part, float]]
# JAX puts these into an operation's name, beside the scopes that the user named.
NOT_SCOPES = re.compile(
    r"while|body|cond|branch_\d+_fun|checkpoint|rematted_computation|closed_call"
)


@dataclass(frozen=True)
class Portion:
    name: str
    line: str
    amount: float
    share: float
    text: str = ""  # of the line


@dataclass(frozen=True)
class PhaseBreakdown:
    amount: float
    python_share: float | None  # for a compile, that of tracing
    operations: list[Portion]
    lines: list[Portion]
    # The operations again, added up in three ways.
    passes: list[Portion] = field(default_factory=list)
    operation_lines: list[Portion] = field(default_factory=list)
    scopes: list[Portion] = field(default_factory=list)


@dataclass(frozen=True)
class Breakdown:
    phases: dict[str, PhaseBreakdown]
    program: dict[str, Any]  # its counts, digests and buffers


def _pass_of(part: Part) -> Part:
    if "transpose(" in part.origin:
        return Part("backward")
    return Part("forward" if "jvp(" in part.origin else "update and the rest")


def _scope_of(part: Part) -> Part:
    """As in "encoder/attention", from "jit(step)/jvp(encoder)/attention/jit(relu)/max"."""
    path = re.sub(r"\bp?jit\([^()]*\)|\w+\(|\)", "", part.origin.partition(";")[0])
    scopes = [name for name in path.split("/")[:-1] if name and not NOT_SCOPES.fullmatch(name)]
    return Part("/".join(dict.fromkeys(scopes)))


def _portions(
    evidence: Evidence,
    looks: Looks,
    whole: float,
    group: Callable[[Part], Part] = lambda part: Part(part.name, part.line),
) -> list[Portion]:
    totals = [defaultdict[Part, float](float) for _ in looks]
    for total, look in zip(totals, looks, strict=True):
        for part, share in look.items():
            total[group(part)] += share
    parts = sorted({part for total in totals for part in total if part.name or part.line}, key=str)
    shares = {part: median(total[part] for total in totals) for part in parts}
    return [
        Portion(p.name, str(p.line or ""), shares[p] * whole, shares[p], evidence.text_of(p.line))
        for p in sorted(shares, key=lambda part: -shares[part])[:MOST_PARTS]
        if shares[p] >= SMALLEST_SHARE
    ]


def _of_time(evidence: Evidence, looks: Sequence[Shares], of_tracing: bool) -> PhaseBreakdown:
    seconds = median(look.seconds for look in looks)
    known = [1 - look.running for look in looks if look.python is not None]
    python = median(known) if known else None
    running, watched = 1 - (python or 0), (python or 1) if of_tracing else 1
    operations = [{p: running * own for p, own in look.operations.items()} for look in looks]
    lines = [{p: watched * own for p, own in look.lines.items() if p.line} for look in looks]
    has_gradient = any(_pass_of(part).name == "backward" for look in operations for part in look)
    return PhaseBreakdown(
        seconds,
        python,
        _portions(evidence, operations, seconds),
        _portions(evidence, lines, seconds),
        _portions(evidence, operations, seconds, _pass_of) if has_gradient else [],
        _portions(evidence, operations, seconds, lambda part: Part("", part.line)),
        _portions(evidence, operations, seconds, _scope_of),
    )


def _of_buffers(evidence: Evidence, buffers: Counter[Buffer], whole: int) -> PhaseBreakdown:
    groups: dict[Buffer, Counter[str]] = defaultdict(Counter)
    for each, count in buffers.items():
        # A model's weights are many arguments of one shape.
        groups[each._replace(name="" if each.is_argument else each.name)][each.name] += count
    shares = {}
    for each, names in groups.items():
        count = names.total()
        name = f"{min(names)}{', …' if len(names) > 1 else ''}"
        shape = f": {f'{count} × ' if count > 1 else ''}{each.shape}" if each.shape else ""
        shares[Part(name + shape, each.line)] = count * each.size / (whole or 1)
    return PhaseBreakdown(whole, None, _portions(evidence, [shares], whole), [])


def of_gpu(evidence: Evidence, needs: GpuNeeds) -> dict[str, PhaseBreakdown]:
    found = {GPU_MEMORY.name: _of_buffers(evidence, needs.at_peak, needs.peak)}
    if sent := total_size(needs.collectives):
        found[COMMUNICATION.name] = _of_buffers(evidence, needs.collectives, sent)
    return found


def break_down(evidence: Evidence) -> Breakdown:
    phases = {
        name: _of_time(evidence, looks, BY_NAME[name].compiling)
        for name, looks in evidence.shares.items()
    }
    if needs := evidence.programs.needs:
        return Breakdown(of_gpu(evidence, needs) | phases, evidence.programs.facts())
    peak = evidence.peak_memory
    raised = {part: size / peak for part, size in evidence.raised_peak.items() if part.line}
    phases[PEAK_MEMORY.name] = PhaseBreakdown(peak, None, [], _portions(evidence, [raised], peak))
    return Breakdown(phases, evidence.programs.facts())
