"""How the operations that the user's code traces to differ between two sides."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...model.evidence import Line, Listing, Operation
from .change import Change, Mover, placed

# These compute nothing, and releases of a framework differ in how many of them they trace.
FREE = {"constant", "broadcast_in_dim", "reshape", "tuple", "get_tuple_element", "convert"}
SHARDING = {"sharding_constraint", "Sharding", "reshard"}
FREE |= {*SHARDING, "optimization_barrier"}
WIDE_TYPES = ("float", "bfloat", "complex", "int64")
# A program has grown, rather than gained an operation, past this factor and this count.
GROWN_FACTOR, GROWN_COUNT = 2, 20


# What the user wrote, where the compiler's name is another.
WORDS = {"while": "loop", "case": "cond", "if": "cond", "dot_general": "matrix product"}
WORDS |= {"dynamic_update_slice": "indexed update", "reduce": "reduction", "select": "where"}
WORDS |= {"reduce_window": "windowed reduction", "sine": "sin", "cosine": "cos"}
WORDS |= {"exponential": "exp", "concatenate": "concatenation"}
WORDS |= {f"xla_ffi_python_{kind}_callback": "host callback" for kind in ("cpu", "gpu")}
COMPILED_NAMES = {"dot_general": "dot", "case": "conditional", "if": "conditional"}
# Roughly, the work for each element of a result, where an addition is 1.
WORK = dict.fromkeys(("while", "case", "if"), 1000.0)
WORK |= dict.fromkeys(("dot_general", "convolution", "sort", "fft", "reduce_window"), 50)
WORK |= dict.fromkeys(("gather", "scatter", "power", "sine", "cosine", "exponential", "log"), 10)
WORK |= dict.fromkeys(("transpose", "slice", "iota", "add", "compare", "select"), 0.5)
# A new operation is passed over for a resized one on its line that does so much more work.
OUTWEIGHS = 10
LIBRARY_CALL = re.compile(r"(?:lapack|cu\w*?)_[sdcz]?(\w+?)(?:_ffi)?$")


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
    compiled = COMPILED_NAMES.get(operation.name) or operation.name.replace("_", "-")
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


def _weight(operation: Operation) -> float:
    each = 100 if LIBRARY_CALL.match(operation.name) else WORK.get(operation.name, 1)
    return each * max(1, operation.elements)


def _lengths(operation: Operation) -> str:
    return operation.shape.partition("[")[2]


class _Contrast:
    """The costlier side's operations against the other's. Each method tries one reading."""

    def __init__(self, change: Change, movers: Sequence[Mover]) -> None:
        base, head = change.base.programs.traced, change.head.programs.traced
        assert base and head
        self._base, self._head, self._edits, self._movers = base, head, change.edits, movers
        old: Counter[Operation] = Counter()
        for each, count in base.operations.items():
            old[each._replace(line=change.edits.on_head(each.line))] += count
        self._worse = change.total > 0
        self._more, self._less = (head.operations, old) if self._worse else (old, head.operations)
        self._now = "now" if self._worse else "no longer"
        self._added = self._surplus("name")

    def _surplus(self, *fields: str) -> list[Operation]:
        return [e for e in _surplus(self._more, self._less, *fields) if e.name not in FREE]

    def _resized_on(self, line: Line | None) -> list[Operation]:
        added, gained = set(self._added), self._surplus("name", "shape")
        return [each for each in gained if each.line == line and each not in added]

    def _share_of(self, each: Operation) -> float:
        return sum(mover.share for mover in _holders(each, self._movers))

    def _likeliest(self, candidates: Sequence[Operation]) -> Operation:
        """The profile chooses the line. Within it, a cheap operation can hold another's time."""
        shares: dict[Line | None, float] = {}
        for each in candidates:
            shares[each.line] = max(shares.get(each.line, 0), self._share_of(each))

        def claim(each: Operation) -> tuple[float, float]:
            is_edited = each.line in self._edits.lines
            return round(shares[each.line] + is_edited / 2, 1), _weight(each)

        return max(candidates, key=claim)

    def _naming(self, phrase: str, each: Operation) -> Difference:
        name = each.name.removesuffix("_general")
        fused = any(not name.startswith(m.part.name) for m in _holders(each, self._movers))
        return Difference(placed(phrase, each.line), self._share_of(each), fused)

    def of_checkpoints(self) -> Difference | None:
        more, less = (
            sum(n for each, n in side.items() if each.recomputed)
            for side in (self._more, self._less)
        )
        if bool(more) == bool(less):
            return None
        has_one = bool(more) == self._worse
        phrase = f"{'now' if has_one else 'no longer'} recomputes values under jax.checkpoint"
        return Difference(placed(phrase, self._edits.only_place))

    def of_dtypes(self) -> Difference | None:
        more, less = (
            [each for each in side if each.elements > 1 and each.dtype.startswith(WIDE_TYPES)]
            for side in (self._more, self._less)
        )
        # New operations bring indices of their own.
        known = {each.dtype for each in less} | ({"int64"} if self._added else set())
        widened = [each for each in more if each.dtype not in known]
        if not widened:
            # The dtype is not new, but work that was done in another one is now done in it.
            lost = _surplus(self._less, self._more, "name", "shape")
            places = {(e.name, _lengths(e)) for e in lost if e in less and e.name not in FREE}
            gained = self._surplus("name", "shape")
            widened = [e for e in gained if e in more and (e.name, _lengths(e)) in places]
        if not widened:
            return None
        dtype = max(widened, key=_weight).dtype
        edited = [each for each in more if each.dtype == dtype and each.line in self._edits.lines]
        first = max(edited or widened, key=lambda each: each.elements)
        return Difference(placed(f"{self._now} computes in {dtype}", first.line))

    def of_growth(self) -> Difference | None:
        more, less = self._more.total(), self._less.total()
        if not self._added or more < max(GROWN_FACTOR * less, less + GROWN_COUNT):
            return None
        head, base = self._head.operations.total(), self._base.operations.total()
        counts = f"now traces {head:,} operations in place of {base:,}"
        if loops := [e for e in _surplus(self._less, self._more, "name") if e.name == "while"]:
            loop = placed("a loop", loops[0].line)
            return Difference(f"{counts}, as {loop} is {self._now} unrolled")
        if self._share_of(self._likeliest(self._added)) >= 0.5:
            return None
        lines: Counter[Line | None] = Counter()
        for each in self._added:
            lines[each.line] += self._more[each]
        return Difference(placed(counts, lines.most_common(1)[0][0]))

    def of_operations(self) -> Difference | None:
        if not self._added:
            return None
        chosen = self._likeliest(self._added)
        if any(
            _weight(each) > OUTWEIGHS * _weight(chosen) for each in self._resized_on(chosen.line)
        ):
            return self.of_sizes()
        if chosen.called not in ("", chosen.name):
            return self._naming(f"{self._now} calls {chosen.called}", chosen)
        name = WORDS.get(chosen.name) or LIBRARY_CALL.sub(r"call of LAPACK's \1", chosen.name)
        article = "an" if name[0] in "aeiou" else "a"
        if any(each.name == chosen.name for each in self._less):
            article = "an extra"
        shape = f" of {chosen.shape}" if chosen.elements > 1 else ""
        found = self._naming(f"{self._now} traces {article} {name}", chosen)
        return found._replace(phrase=found.phrase + shape)

    def of_donation(self) -> Difference | None:
        before, after = self._base.donated, self._head.donated
        phrase = f"now donates {after} of its arrays in place of {before}"
        return Difference(placed(phrase, self._edits.only_place)) if before != after else None

    def of_sharding(self) -> Difference | None:
        extra = _surplus(self._more, self._less, "name")
        constraints = [each for each in extra if each.name in SHARDING]
        if not constraints:
            return None
        first = max(constraints, key=lambda each: (each.line in self._edits.lines, each.elements))
        return Difference(
            placed(f"{self._now} constrains the sharding of {first.shape}", first.line)
        )

    def of_sizes(self) -> Difference | None:
        if not (resized := self._surplus("name", "shape")):
            return None
        chosen = self._likeliest(resized)
        others = [
            e for e in _surplus(self._less, self._more, "name", "shape") if e[:2] == chosen[:2]
        ]
        name = WORDS.get(chosen.name, chosen.name)
        if not others:
            return self._naming(f"now traces its {name} on arrays of another size", chosen)
        shapes = [chosen.shape, max(others, key=_weight).shape]
        new, old = shapes if self._worse else shapes[::-1]
        return self._naming(f"now has a {name} of {new} in place of {old}", chosen)


def difference(change: Change, movers: Sequence[Mover] = ()) -> Difference:
    """Return what the costlier side has that the other lacks."""
    contrast = _Contrast(change, movers)
    readings = (
        contrast.of_checkpoints,
        contrast.of_dtypes,
        contrast.of_growth,
        contrast.of_operations,
        contrast.of_donation,
        contrast.of_sharding,
        contrast.of_sizes,
    )
    otherwise = "now traces the same operations with other constants, settings or order"
    found = next(filter(None, (reading() for reading in readings)), None)
    return found or Difference(placed(otherwise, change.edits.only_place))
