"""What a worker can show about a cell besides its time: its programs, and where the time goes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import PurePath
from typing import Any, NamedTuple


class Line(NamedTuple):
    """In the user's own code."""

    file: str  # from the folder that it is imported from, so that it is the same on every target
    number: int

    def __str__(self) -> str:
        parts = PurePath(self.file).parts
        return f"{'/'.join(parts[-2:]) if parts[-1] == '__init__.py' else parts[-1]}:{self.number}"


# Gives the user's own line among some frames, which are files and lines from the innermost out.
Locate = Callable[[Iterable[tuple[str, int]]], Line | None]


class Operation(NamedTuple):
    name: str
    line: Line | None = None
    dtype: str = ""  # of its largest result
    elements: int = 0
    in_loop: bool = False


@dataclass(frozen=True)
class Listing:
    """A program. Its text holds no name, number or place that the program does not depend on."""

    text: str
    operations: Counter[Operation]
    donated: int = 0  # arguments

    @classmethod
    def joined(cls, listings: Iterable["Listing"]) -> "Listing | None":
        """For a call that runs several programs."""
        distinct = {each.text: each for each in listings}
        ordered = [distinct[text] for text in sorted(distinct, key=lambda t: (-len(t), t))]
        if not ordered:
            return None
        operations: Counter[Operation] = Counter()
        for each in ordered:
            operations.update(each.operations)
        text = "\n".join(each.text for each in ordered)
        return cls(text, operations, sum(each.donated for each in ordered))

    @property
    def digest(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:16]

    def named(self, name: str) -> Counter[Operation]:
        return Counter({each: n for each, n in self.operations.items() if each.name == name})

    @property
    def copies_in_loops(self) -> Counter[Operation]:
        copies = self.named("copy").items()
        return Counter({each: n for each, n in copies if each.in_loop and each.elements > 1})


class Buffers(NamedTuple):
    """In bytes, as the compiler planned them."""

    arguments: int
    outputs: int
    temporary: int
    aliased: int  # outputs that take the place of a donated argument

    @property
    def allocated(self) -> int:
        """What a call needs besides its arguments."""
        return self.outputs - self.aliased + self.temporary


@dataclass(frozen=True)
class Programs:
    """Whatever the framework exposes."""

    traced: Listing | None = None
    optimised: Listing | None = None
    buffers: Buffers | None = None

    def facts(self) -> dict[str, Any]:
        """Small enough to be stored with every result."""
        found: dict[str, Any] = {}
        for name, listing in (("traced", self.traced), ("optimised", self.optimised)):
            if listing:
                found[f"{name}_digest"] = listing.digest
                found[f"{name}_operations"] = listing.operations.total()
        if self.optimised:
            found["fusions"] = self.optimised.named("fusion").total()
            found["copies_in_loops"] = self.optimised.copies_in_loops.total()
        return found | ({"buffers": self.buffers._asdict()} if self.buffers else {})


class Part(NamedTuple):
    """Something that takes time or memory: a compiled operation, or a line of Python."""

    name: str
    line: Line | None = None
    members: frozenset[tuple[str, Line | None]] = frozenset()  # the operations fused into it


OUTSIDE = Part("outside your code")
WHOLE_LOOP = "a loop"  # the name of one that a profiler does not look into


@dataclass(frozen=True)
class Shares:
    """One look at where a phase's time goes. All but `seconds` are shares of that time."""

    seconds: float
    lines: dict[Part, float] = field(default_factory=dict)
    # The rest is known only with the framework's help. For a compile, the compiler is the program.
    python: float | None = None
    program: float | None = None
    operations: dict[Part, float] = field(default_factory=dict)  # shares of the program's time

    @property
    def running(self) -> float:
        """The program's share, from whichever of the two is smaller, and so better measured."""
        python = self.python or 0
        return 1 - python if python < 0.5 else min(1, self.program or 0)


@dataclass
class Evidence:
    """All that was gathered about one cell on one target."""

    programs: Programs = field(default_factory=Programs)
    sources: dict[str, str] = field(default_factory=dict)  # the user's files that it loaded
    settings: dict[str, str] = field(default_factory=dict)  # the framework's variables
    versions: dict[str, str] = field(default_factory=dict)
    peak_memory: float = 0
    raised_peak: dict[Part, float] = field(default_factory=dict)  # by how many bytes, each line
    shares: dict[str, list[Shares]] = field(default_factory=dict)  # by phase, a look per turn
    profiles: dict[str, bytes] = field(default_factory=dict)  # files for standard viewers
