"""Names a set of cells and phases briefly, without taking in any that is not in it."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from ...results.result import Subject

MOST_PLACES = 6
Point = tuple[tuple[str, object], ...]  # a backend, the axes and a phase
Box = dict[str, list[object]]  # every combination of these values


def _point(subject: Subject) -> Point:
    return ("backend", subject.backend), *subject.axes, ("phase", subject.phase)


def _box(points: Collection[Point]) -> Box:
    box: Box = defaultdict(list)
    for name, value in dict.fromkeys(facet for point in points for facet in point):
        box[name].append(value)
    return box


def _holds(box: Box, point: Point) -> bool:
    return all(value in box.get(name, [value]) for name, value in point)


def _boxes(points: list[Point], others: list[Point]) -> Iterator[Box]:
    """They hold all the points, and none of the others."""
    box = _box(points)
    if not any(_holds(box, other) for other in others):
        # A limit that keeps nothing out is not worth naming.
        for name in list(box)[:0:-1]:
            wider = {key: values for key, values in box.items() if key != name}
            box = box if any(_holds(wider, other) for other in others) else wider
        yield box
        return
    for name in box:
        rests: dict[object, set[Point]] = defaultdict(set)
        for point in points:
            rests[dict(point).get(name)].add(tuple(facet for facet in point if facet[0] != name))
        alike: dict[frozenset[Point], list[Point]] = defaultdict(list)
        for point in points:
            alike[frozenset(rests[dict(point).get(name)])].append(point)
        if len(alike) > 1:
            yield from (found for part in alike.values() for found in _boxes(part, others))
            return


def describe(some: Collection[Subject], every: Collection[Subject]) -> str:
    points = list(map(_point, some))
    others = list({*map(_point, every)} - {*points})
    texts = []
    for box in _boxes(points, others):
        (_, backends), *limits = ((n, ", ".join(map(str, values))) for n, values in box.items())
        narrowed = "; ".join(f"{name} {values}" for name, values in limits)
        texts.append(backends + (f" ({narrowed})" if limits else ""))
    more = f"; and {len(texts) - MOST_PLACES} more groups" if len(texts) > MOST_PLACES else ""
    return "; ".join(texts[:MOST_PLACES]) + more
