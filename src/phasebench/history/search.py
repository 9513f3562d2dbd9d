"""Chooses which two commits to pair next, to judge proposed steps and to find misplaced ones.

Single runs are often noisier than a step is large, so detection can miss it or put it a commit
off. Pairing the ends of a range shows that there is one, and bisecting by pairs shows where.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from .steps import Span, Track, shifted

ENDS, NARROWING, PROPOSED = range(3)  # in the order of priority


def _inside(inner: Span, outer: Span) -> bool:
    return inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1]


def _narrowing(track: Track, span: Span) -> Iterator[Span]:
    """Where to look, best first, for the shift that pairing found somewhere within a span."""
    change = track.judgements[span]["change"]
    narrower = (j for other, j in track.judgements.items() if _inside(other, span))
    if not (between := track.between(span)) or any(j["change"] == change for j in narrower):
        return
    sign = math.log(track.judgements[span]["ratio"])
    likely = {s: math.log(r) / sign for s, r in track.proposals.items() if _inside(s, span)}
    if likely and max(likely.values()) > 0:
        yield max(likely, key=lambda proposal: likely[proposal])
    middle = between[len(between) // 2]
    yield from ((span[0], middle), (middle, span[1]))


class Search:
    def __init__(
        self, tracks: Iterable[Track], reach: Span, may_differ: Callable[[Track, Span], bool]
    ) -> None:
        """`reach` holds the first and last commits that were just measured."""
        self._tracks = list(tracks)
        self._tried: set[tuple[str, Span]] = set()
        self._ends: dict[str, Span] = {}
        for track in self._tracks:
            # The commit before the range is the level that its first commit departs from.
            before = [position for position in track.values if position < reach[0]][-1:]
            points = before + track.between((reach[0] - 1, reach[1] + 1))
            ranged = track.subject.phase == "steady" and len(points) > 2
            if ranged and may_differ(track, ends := (points[0], points[-1])):
                self._ends[track.name] = ends

    def _open(self, track: Track, spans: Iterable[Span]) -> list[Span]:
        return [
            s for s in spans if s not in track.judgements and (track.name, s) not in self._tried
        ]

    def _wishes(self, track: Track) -> Iterator[tuple[int, Span]]:
        if ends := self._ends.get(track.name):
            yield from ((ENDS, span) for span in self._open(track, [ends]))
        for span, judgement in track.judgements.items():
            if shifted(judgement):
                yield from ((NARROWING, s) for s in self._open(track, _narrowing(track, span))[:1])
        yield from ((PROPOSED, span) for span in self._open(track, track.proposals))

    def next(self) -> tuple[Span, list[Track]] | None:
        wishes: dict[Span, dict[str, Track]] = defaultdict(dict)
        ranks = []
        for track in self._tracks:
            for priority, span in self._wishes(track):
                wishes[span][track.name] = track
                ranks.append((priority, -abs(math.log(track.proposals.get(span, 1))), span))
        if not ranks:
            return None
        span = min(ranks)[-1]
        self._tried |= {(name, span) for name in wishes[span]}
        return span, list(wishes[span].values())
