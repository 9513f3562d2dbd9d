"""Chooses which two commits to pair next, to judge proposed steps and to find misplaced ones.

Single runs are often noisier than a step is large, so detection can miss it or put it a commit
off. Pairing the ends of a range shows that there is one, and bisecting by pairs shows where.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

from .steps import Span, Standing, Step, Track, shifted, undecided

UNASKED, NARROWING, PROPOSED = range(3)  # in the order of priority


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
        self,
        tracks: Iterable[Track],
        reach: Span,
        may_differ: Callable[[Track, Span], bool],
        neighbours: bool = False,
    ) -> None:
        """`reach` holds the first and last commits that were just measured.

        Steady time is paired whether or not a step is proposed: across that whole range, or with
        `neighbours`, which is for releases, between each two that follow one another.
        """
        self._tracks, self._reach = list(tracks), reach
        self._tried: set[tuple[str, Span]] = set()
        self._unasked: dict[str, list[Span]] = {}
        for track in (track for track in self._tracks if track.subject.phase == "steady"):
            # The commit before the range is the level that its first commit departs from.
            before = [position for position in track.values if position < reach[0]][-1:]
            points = before + track.between((reach[0] - 1, reach[1] + 1))
            if neighbours:
                spans = pairwise(track.values)
                self._unasked[track.name] = [
                    s for s in spans if s[1] >= reach[0] and s[0] <= reach[1]
                ]
            elif len(points) > 2 and may_differ(track, ends := (points[0], points[-1])):
                self._unasked[track.name] = [ends]

    def _is_open(self, track: Track, span: Span) -> bool:
        if (track.name, span) in self._tried:
            return False
        if span not in track.judgements:
            return True
        # An unsure step gets another chance whenever its commit is asked for again.
        if not self._reach[0] <= span[1] <= self._reach[1]:
            return False
        if span in track.proposals:
            return Step(track, span, {}).standing is Standing.UNSURE
        return undecided(track.judgements[span])

    def _wishes(self, track: Track) -> Iterator[tuple[int, Span]]:
        is_open = partial(self._is_open, track)
        yield from ((UNASKED, s) for s in filter(is_open, self._unasked.get(track.name, ())))
        for span, judgement in track.judgements.items():
            if shifted(judgement) and (
                part := next(filter(is_open, _narrowing(track, span)), None)
            ):
                yield NARROWING, part
        yield from ((PROPOSED, span) for span in filter(is_open, track.proposals))

    def next(self) -> tuple[Span, list[Track]] | None:
        wishes = [
            (priority, -abs(math.log(track.proposals.get(span, 1))), span, index)
            for index, track in enumerate(self._tracks)
            for priority, span in self._wishes(track)
        ]
        if not wishes:
            return None
        span = min(wishes)[2]
        chosen = [self._tracks[n] for n in sorted({n for *_, other, n in wishes if other == span})]
        self._tried |= {(track.name, span) for track in chosen}
        return span, chosen
