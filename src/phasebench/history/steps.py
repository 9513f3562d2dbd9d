"""Steps in a history: asv's detection proposes them, and a paired measurement judges each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from itertools import pairwise
from typing import Any

from .. import asv_internals
from ..compare.verdict import Shift
from ..measure.cell import with_params
from ..results.measurement import Subject
from ..results.pairing import Pairing
from .archive import Archive, Snapshot
from .pool import map_in_order

# The phases that can be paired, and the smallest step worth reporting in each.
THRESHOLDS = {"steady": 0.05, "setup": 0.20, "compile": 0.25}
# Detection needs more points than a history of releases has, so there a jump of this factor
# between neighbours is proposed too.
RELEASE_JUMP = 1.5
POINTS_WORTH_A_POOL = 20_000
Span = tuple[int, int]  # two positions on the timeline


class Standing(StrEnum):
    """In the order of a report."""

    CONFIRMED = "confirmed"
    UNSURE = "unsure"
    NOT_PAIRED = "not paired"
    DISMISSED = "dismissed"


def shifted(judgement: dict[str, Any]) -> bool:
    return judgement["change"] in (Shift.SLOWER, Shift.FASTER)


@dataclass
class Track:
    """One phase of one cell over time, in one line and one version of its workload."""

    subject: Subject
    version: str
    values: dict[int, float] = field(default_factory=dict)  # by position, in order
    weights: list[float | None] = field(default_factory=list)
    judgements: dict[Span, dict[str, Any]] = field(default_factory=dict)
    proposals: dict[Span, float] = field(default_factory=dict)  # each with its ratio

    @property
    def name(self) -> str:
        return with_params(self.subject.method, self.subject.asv_params)

    def between(self, span: Span) -> list[int]:
        return [position for position in self.values if span[0] < position < span[1]]


def _proposals(track: Track, of_releases: bool) -> dict[Span, float]:
    positions, values = list(track.values), list(track.values.values())
    limit, found = 1 + THRESHOLDS[track.subject.phase], {}
    levels = asv_internals.detect_levels(values, track.weights) if len(values) > 2 else []
    for (_, before), (start, after) in pairwise(levels):
        if max(after / before, before / after) >= limit:
            found[positions[start - 1], positions[start]] = after / before
    for (a, before), (b, after) in pairwise(track.values.items()) if of_releases else ():
        if max(after / before, before / after) >= RELEASE_JUMP:
            found.setdefault((a, b), after / before)
    return found


def propose(tracks: Sequence[Track], of_releases: bool) -> None:
    long = sum(len(track.values) for track in tracks) >= POINTS_WORTH_A_POOL
    found = map_in_order(partial(_proposals, of_releases=of_releases), tracks, long)
    for track, proposals in zip(tracks, found, strict=True):
        track.proposals = proposals


@dataclass(frozen=True)
class Step:
    track: Track
    span: Span
    pins: dict[str, list[str | None]]

    @property
    def judgement(self) -> dict[str, Any] | None:
        return self.track.judgements.get(self.span)

    @property
    def standing(self) -> Standing:
        if (judgement := self.judgement) is None:
            return Standing.NOT_PAIRED
        if shifted(judgement):
            return Standing.CONFIRMED
        proposed, low, high = self.track.proposals[self.span], judgement["low"], judgement["high"]
        # An interval that leaves out even half of the proposed step dismisses it.
        excluded = low is not None and not min(low, 1) <= proposed**0.5 <= max(high, 1)
        same = judgement["change"] == Shift.SAME
        return Standing.DISMISSED if same or excluded else Standing.UNSURE

    @property
    def ratio(self) -> float:
        if self.standing is Standing.CONFIRMED:
            return float(self.track.judgements[self.span]["ratio"])
        return self.track.proposals[self.span]

    @property
    def recovers(self) -> bool:
        """Whether it undoes nearly all of the confirmed slowdown before it."""
        judged = sorted(self.track.judgements.items())
        earlier = [
            judgement["ratio"]
            for span, judgement in judged
            if span[1] <= self.span[0] and shifted(judgement) and not self.track.between(span)
        ]
        confirmed = self.standing is Standing.CONFIRMED and bool(earlier) and earlier[-1] > 1
        return confirmed and self.ratio <= earlier[-1] ** -0.9


class Tracks:
    """Those of one line. Give it the snapshots oldest first, and then call `propose`."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.tracks: dict[tuple[str, str], Track] = {}
        self._versions: dict[int, dict[str, str]] = {}
        self._pins: dict[Span, dict[str, list[str | None]]] = defaultdict(dict)

    def add(self, snapshot: Snapshot, names: set[str] | None = None) -> None:
        self._versions[snapshot.position] = snapshot.versions
        for each in snapshot.measurements:
            entry, subject = each.entry, each.subject
            wanted = subject.phase in THRESHOLDS and (names is None or entry.name in names)
            if wanted and each.value:
                key = entry.name, entry.version
                if key not in self.tracks:
                    self.tracks[key] = Track(subject, entry.version)
                width = each.high - each.low if each.high and each.low else 0
                self.tracks[key].values[snapshot.position] = each.value
                self.tracks[key].weights.append(2 / width if width else None)

    def propose(self) -> None:
        propose(list(self.tracks.values()), self._archive.project.of_releases)

    def judge(self, pairings: Iterable[Pairing]) -> None:
        positions = self._archive.positions
        for pairing in pairings:
            if pairing.base in positions and pairing.head in positions:
                span = positions[pairing.base], positions[pairing.head]
                self._pins[span] |= pairing.pins
                for name, judgement in pairing.cells.items():
                    if track := self.tracks.get((name, judgement["version"])):
                        track.judgements[span] = judgement

    def _changed_pins(self, span: Span) -> dict[str, list[str | None]]:
        old, new = (self._versions.get(position, {}) for position in span)
        both = sorted(old.keys() & new.keys())
        seen: dict[str, list[str | None]] = {n: [old[n], new[n]] for n in both if old[n] != new[n]}
        return seen | self._pins.get(span, {})

    def steps(self) -> Iterator[Step]:
        """What was proposed, and what pairing found between neighbours without a proposal."""
        for track in self.tracks.values():
            found = {s for s, j in track.judgements.items() if shifted(j) and not track.between(s)}
            for span in sorted(found | track.proposals.keys()):
                yield Step(track, span, self._changed_pins(span))
