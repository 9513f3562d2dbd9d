"""Chooses which two commits to pair next, to judge proposed steps and to find misplaced ones.

Single runs are often noisier than a step is large, so detection can miss it or put it a commit
off. Pairing the ends of a range shows that there is one, and bisecting by pairs shows where.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

from .bisection import Bisection
from .steps import Span, Standing, Step, Track, shifted, undecided

UNASKED, NARROWING, PROPOSED = range(3)  # in the order of priority


def _within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _narrowing(track: Track, span: Span, is_open: Callable[[Span], bool]) -> Span | None:
    """Return what to pair next, to place the shift that pairing found somewhere within a span."""
    judgements, points = track.judgements, [span[0], *track.between(span), span[1]]
    bisection = Bisection(judgements[span]["ratio"], len(points) - 1)
    for index, point in enumerate(points):
        probe = span[0], point
        if probe in judgements or not is_open(probe):
            bisection.add(index, judgements.get(probe, {}).get("ratio"))
    left = points[bisection.good], points[bisection.bad]
    for other, judgement in judgements.items():
        is_narrower = other != span and _within(other, left)
        if is_narrower and judgement["change"] == judgements[span]["change"]:
            return None
    # A proposed step in the same direction is the likeliest place.
    sign = math.log(bisection.whole)
    likely = {s: math.log(r) / sign for s, r in track.proposals.items() if _within(s, left)}
    best = max(likely, key=lambda proposal: likely[proposal], default=None)
    if best and best != span and likely[best] > 0 and is_open(best):
        return best
    middle = bisection.next()
    if middle is not None:
        return span[0], points[middle]
    return left if left != span and is_open(left) else None


class Search:
    def __init__(
        self,
        tracks: Iterable[Track],
        measured: Span,
        may_differ: Callable[[Track, Span], bool],
        neighbours: bool = False,
    ) -> None:
        """`measured` holds the first and last commits that were just measured.

        Steady time is paired whether or not a step is proposed: across that whole range, or with
        `neighbours`, which is for releases, between each two that follow one another.
        """
        self._tracks, self._measured = list(tracks), measured
        self._tried: set[tuple[str, Span]] = set()
        self._unasked: dict[str, list[Span]] = {}
        for track in (track for track in self._tracks if track.phase.decisive):
            # The commit before the range is the level that its first commit departs from.
            before = [position for position in track.values if position < measured[0]][-1:]
            points = before + track.between((measured[0] - 1, measured[1] + 1))
            if neighbours:
                self._unasked[track.name] = [
                    s for s in pairwise(track.values) if s[1] >= measured[0] and s[0] <= measured[1]
                ]
                continue
            # A disturbed figure cannot propose a step, so it is paired with its neighbours.
            spans = [span for span in pairwise(points) if track.disturbed.intersection(span)]
            if len(points) > 2:
                spans.insert(0, (points[0], points[-1]))
            self._unasked[track.name] = [span for span in spans if may_differ(track, span)]

    def _is_open(self, track: Track, span: Span) -> bool:
        if (track.name, span) in self._tried:
            return False
        if span not in track.judgements:
            return True
        # An unsure step gets another chance whenever its commit is asked for again.
        if not self._measured[0] <= span[1] <= self._measured[1]:
            return False
        if span in track.proposals:
            return Step(track, span, {}).standing is Standing.UNSURE
        return undecided(track.judgements[span])

    def _candidates(self, track: Track) -> Iterator[tuple[int, Span]]:
        is_open = partial(self._is_open, track)
        yield from ((UNASKED, s) for s in filter(is_open, self._unasked.get(track.name, ())))
        for span, judgement in track.judgements.items():
            part = _narrowing(track, span, is_open) if shifted(judgement) else None
            if part:
                yield NARROWING, part
        yield from ((PROPOSED, span) for span in filter(is_open, track.proposals))

    def next(self) -> tuple[Span, list[Track]] | None:
        candidates = [
            (priority, -abs(math.log(track.proposals.get(span, 1))), span, index)
            for index, track in enumerate(self._tracks)
            for priority, span in self._candidates(track)
        ]
        if not candidates:
            return None
        span = min(candidates)[2]
        chosen = [
            self._tracks[n] for n in sorted({n for *_, other, n in candidates if other == span})
        ]
        self._tried |= {(track.name, span) for track in chosen}
        return span, chosen
