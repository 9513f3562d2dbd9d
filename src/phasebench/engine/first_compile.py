"""What the first cold compile of each side shows, before any sample of a compile is repeated."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..analysis.verdict import CellVerdict, Shift
from ..worker.requests import Sample
from .pairs import BASE, HEAD, LONG_COMPILE, SIDES
from .sampling import SLOW_SECONDS

# Single samples of identical code have differed by 1.7 times on shared cores.
COARSE_FACTOR = 2.0


def with_parts(verdict: CellVerdict, samples: Mapping[str, Sample]) -> CellVerdict:
    """Divide a compile's times between tracing and compiling, as these samples were."""
    shares = [samples[side].compiler for side in SIDES]
    parts: dict[str, list[float]] = {"tracing": [], "compiling": []}
    for share, seconds in zip(shares, (verdict.before, verdict.after), strict=True):
        if share is None or seconds is None:
            return verdict
        parts["tracing"].append(seconds * (1 - share))
        parts["compiling"].append(seconds * share)
    return replace(verdict, parts=parts)


@dataclass(frozen=True)
class FirstCompile:
    samples: Mapping[str, Sample]  # by side

    @property
    def seconds(self) -> list[float]:
        return [self.samples[side].value for side in SIDES]

    @property
    def is_long(self) -> bool:
        return max(self.seconds) > LONG_COMPILE

    @property
    def is_slow(self) -> bool:
        """Then it is repeated only out of the budget."""
        return max(self.seconds) > SLOW_SECONDS

    @property
    def is_conclusive(self) -> bool:
        return self.is_slow and max(self.seconds) > COARSE_FACTOR**2 * min(self.seconds)

    def log_ratio(self, same_program: bool) -> float:
        """The compiler does equal work on one program, so then only the tracing can differ."""
        base, head = self.samples[BASE], self.samples[HEAD]
        if not same_program or base.compiler is None or head.compiler is None:
            return math.log(head.value / base.value)
        compiling = base.value * base.compiler
        return math.log((compiling + head.value * (1 - head.compiler)) / base.value)

    def judged(self, verdict: CellVerdict) -> CellVerdict:
        before, after = self.seconds
        ratio = after / before
        low, high = ratio / COARSE_FACTOR, ratio * COARSE_FACTOR
        return replace(
            verdict,
            change=Shift.SLOWER if low > 1 else Shift.FASTER if high < 1 else Shift.UNSURE,
            before=before,
            after=after,
            ratio=ratio,
            low=low,
            high=high,
            pairs=1,
            reason=f"it was compiled once, and is judged at a factor of {COARSE_FACTOR:g}",
        )
