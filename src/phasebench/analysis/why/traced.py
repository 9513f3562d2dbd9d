"""How the operations that the user's code traces to differ between two sides."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...model.evidence import Line, Listing, Operation
from .change import Change, Mover, placed

# These compute nothing, and releases of a framework differ in how many of them they trace.
FREE = {"constant", "broadcast_in_dim", "reshape", "tuple", "get_tuple_element", "convert"}
FREE |= {"sharding_constraint", "optimization_barrier"}
WIDE_TYPES = ("float", "bfloat", "complex", "int64")
# A program has grown, rather than gained an operation, past this factor and this count.
GROWN_FACTOR, GROWN_COUNT = 2, 20


class Difference(NamedTuple):
    phrase: str  # completes "your code …"
    share: float = 0  # of the change, in the parts that hold the operation that it names
    fused: bool = False  # whether those parts hold others too


def _work(listing: Listing) -> Counter[tuple[str, str, int]]:
    found: Counter[tuple[str, str, int]] = Counter()
    for each, count in listing.operations.items():
        # A loop's counter is not the user's work.
        if each.name not in FREE and each.name != "while" and each.elements > 1:
            found[each.name, each.dtype, each.elements] += count
    return found


def traces_alike(change: Change) -> bool | None:
    """None if a side's traced program is not known."""
    base, head = change.base.programs.traced, change.head.programs.traced
    if not (base and head):
        return None
    if change.base.versions == change.head.versions or change.edits.lines:
        return base.text == head.text
    # Releases write the same source differently.
    return _work(base) == _work(head) and base.donated == head.donated


def _holders(operation: Operation, movers: Sequence[Mover]) -> list[Mover]:
    compiled = operation.name.removesuffix("_general").replace("_", "-")
    names = {(name, operation.line) for name in (operation.name, compiled)}
    own = [m for m in movers if m.share > 0 and not m.part.members.isdisjoint(names)]
    return own or [
        m for m in movers if m.share > 0 and m.part.line and m.part.line == operation.line
    ]


def _counted(operations: Counter[Operation], *fields: str) -> Counter[object]:
    found: Counter[object] = Counter()
    for each, count in operations.items():
        found[tuple(getattr(each, name) for name in fields)] += count
    return found


def _surplus(more: Counter[Operation], less: Counter[Operation], *fields: str) -> list[Operation]:
    """Those of a kind that there is more of, from the lines that have more of it."""
    kinds = _counted(more, *fields) - _counted(less, *fields)
    places = _counted(more, "line", *fields) - _counted(less, "line", *fields)

    def is_surplus(each: Operation) -> bool:
        kind = tuple(getattr(each, name) for name in fields)
        return kind in kinds and (each.line, *kind) in places

    return list(filter(is_surplus, more))


def difference(change: Change, movers: Sequence[Mover] = ()) -> Difference:
    """What the costlier side has that the other lacks."""
    base, head, edits = change.base.programs.traced, change.head.programs.traced, change.edits
    assert base and head
    old: Counter[Operation] = Counter()
    for each, count in base.operations.items():
        old[each._replace(line=edits.on_head(each.line))] += count
    worse = change.total > 0
    more, less = (head.operations, old) if worse else (old, head.operations)
    now = "now" if worse else "no longer"

    def share_of(each: Operation) -> float:
        return sum(mover.share for mover in _holders(each, movers))

    def likeliest(candidates: Sequence[Operation]) -> Operation:
        def claim(each: Operation) -> tuple[float, bool, bool, int]:
            is_part = any(each.name.startswith(m.part.name) for m in _holders(each, movers))
            edited = each.line in edits.lines
            return share_of(each) + edited / 2, is_part, each.name != "add", each.elements

        return max(candidates, key=claim)

    def naming(phrase: str, each: Operation) -> Difference:
        fused = any(not each.name.startswith(m.part.name) for m in _holders(each, movers))
        return Difference(placed(phrase, each.line), share_of(each), fused)

    known = {each.dtype for each in less if each.elements > 1}
    widened = [e for e in more if e.elements > 1 and e.dtype.startswith(WIDE_TYPES)]
    if widened := [each for each in widened if each.dtype not in known]:
        first = next((each for each in widened if each.line in edits.lines), widened[0])
        return Difference(placed(f"{now} computes in {first.dtype}", first.line))
    added = [each for each in _surplus(more, less, "name") if each.name not in FREE]
    if added and more.total() >= max(GROWN_FACTOR * less.total(), less.total() + GROWN_COUNT):
        lines: Counter[Line | None] = Counter()
        for each in added:
            lines[each.line] += more[each]
        counts = f"now traces {head.operations.total():,} operations in place of {old.total():,}"
        if loops := [each for each in _surplus(less, more, "name") if each.name == "while"]:
            return Difference(f"{counts}, as {placed('a loop', loops[0].line)} is {now} unrolled")
        if share_of(likeliest(added)) < 0.5:
            return Difference(placed(counts, lines.most_common(1)[0][0]))
    if added:
        chosen = likeliest(added)
        name = "loop" if chosen.name == "while" else chosen.name
        article = "an" if name[0] in "aeiou" else "a"
        if any(each.name == chosen.name for each in less):
            article = "an extra"
        return naming(f"{now} traces {article} {name}", chosen)
    if base.donated != head.donated:
        return Difference(f"now donates {head.donated} of its arrays in place of {base.donated}")
    if resized := [e for e in _surplus(more, less, "name", "elements") if e.name not in FREE]:
        chosen = likeliest(resized)
        return naming(f"now traces its {chosen.name} on arrays of another size", chosen)
    return Difference("now traces the same operations with other constants, settings or order")
