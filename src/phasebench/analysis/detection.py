"""asv's step detection, on stretches of a history, so that a new commit disturbs only the last."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import pairwise

from ..asv.internals import detect_levels
from .pool import map_in_order

STRIDE, OVERLAP = 200, 40  # points
# This near a cut, an outlier passes for a step. The neighbouring stretch sees both its sides.
MARGIN = 10
POINTS_WORTH_A_POOL = 20_000
Jumps = dict[int, float]  # ratios, by the index at which the new level starts


@dataclass(frozen=True)
class Stretch:
    start: int
    values: list[float]
    weights: list[float | None]
    is_last: bool

    @cached_property
    def key(self) -> bytes:
        return sha256(pickle.dumps((self.start, self.values, self.weights, self.is_last))).digest()

    def jumps(self) -> Jumps:
        levels = detect_levels(self.values, self.weights) if len(self.values) > 2 else []
        first = MARGIN if self.start else 0
        end = len(self.values) if self.is_last else len(self.values) - MARGIN
        return {
            self.start + index: after / before
            for (_, before), (index, after) in pairwise(levels)
            if first <= index < end
        }


def stretches(values: list[float], weights: list[float | None]) -> Iterator[Stretch]:
    for start in range(0, max(len(values) - OVERLAP, 1), STRIDE):
        end = start + STRIDE + OVERLAP
        yield Stretch(start, values[start:end], weights[start:end], end >= len(values))


def detect(wanted: Iterable[Stretch], known: Mapping[bytes, Jumps]) -> dict[bytes, Jumps]:
    """By each stretch's key. `known` is an earlier answer."""
    by_key = {stretch.key: stretch for stretch in wanted}
    new: Sequence[Stretch] = [stretch for key, stretch in by_key.items() if key not in known]
    long = sum(len(stretch.values) for stretch in new) >= POINTS_WORTH_A_POOL
    found = zip(new, map_in_order(Stretch.jumps, new, long, 16), strict=True)
    return {key: known[key] for key in by_key if key in known} | {s.key: j for s, j in found}
