"""All that the engine can ask of a worker. Each request is typed by what its reply holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from ..errors import Blame, Status
from ..model.cell import Cell
from ..model.evidence import Evidence, Shares
from ..script.account import Account

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    pass


class Started(NamedTuple):
    environment: dict[str, Any]  # what a result records about where it was measured
    caveat: str
    configures: bool = False  # the user's imports changed the variables or the search path
    wrote_bytecode: bool = False


@dataclass(frozen=True)
class Sample:
    value: float  # for a batch, the seconds per call
    extra: dict[str, Any] = field(default_factory=dict)
    # As shares of its time, if it was watched. Both include what the hypervisor stole.
    waited: float = 0  # by its threads, for a core
    others: float = 0  # by other work on its cores
    busiest: float = 0  # the share of its time for which the busiest of its threads computed
    calls: int = 1
    faults: int = 0  # the pages that were faulted in meanwhile
    compiler: float | None = None  # of a compile, the share that was not tracing
    # When its clock stopped, on the clock that all processes share. Only then can it be paused.
    ended: float = 0
    untimed: float = 0  # the seconds for which each call has to be set up anew

    @property
    def seconds(self) -> float:
        return self.value * self.calls

    @property
    def cost(self) -> float:
        """The seconds that one more call would take, in the clock and outside it."""
        return self.value + self.untimed


@dataclass(frozen=True)
class Start(Request[Started]):
    """Import and start the framework, and find the workload."""

    cell: Cell
    cache: Path
    cores: list[int]
    modules: frozenset[str]  # the commit's own, which must not be imported from anywhere else
    profile_file: Path | None = None  # receives a Python profile of the samples
    inspected: frozenset[str] = frozenset()  # the phases that it will give evidence about
    layout: int = 0  # it seeds the gaps in the heap. Zero leaves the heap alone
    watched: Mapping[str, str] = field(default_factory=dict)  # names of files, by their real paths
    whereabouts: Mapping[str, str] = field(default_factory=dict)  # as in `Target`


@dataclass(frozen=True)
class Load(Request[None]):
    """Build the program, and put its inputs on the device."""

    available_memory: int
    peer_stem: str  # of the files through which programs without a reference check each other
    peer_name: str  # what the others call this one
    peer_binds: bool = True  # whether a result that differs from the others' is wrong


@dataclass(frozen=True)
class Compile(Request[Sample | None]):
    """The process's first compile, or None for a program that compiles nothing."""

    cold: bool  # whether to prove that no cache served it


class Validated(NamedTuple):
    notes: list[str]  # what a reader of its figures should know
    is_first_to_run: bool  # it has no reference, and no other program had run its task before
    changed: str = ""  # how its result differs from a peer that does not bind
    cycle: int = 1  # the calls that go through all its batches once
    facts: Mapping[str, float] = {}  # what its steady result records: its error, its items
    recompiles: bool = False  # a call after its first has compiled
    metrics: Mapping[str, float] = {}  # those that a test gave as it ended, by their phases' names
    is_cold: bool = False  # its time is that of a process's first call, which is yet to be made


@dataclass(frozen=True)
class Validate(Request[Validated]):
    """Check the first calls, which also warms the program, or else what the last timed one gave."""

    timed: bool = False


@dataclass(frozen=True)
class Take(Request[Sample]):
    """One proved sample of a phase."""

    phase: str
    number: int = 1  # of calls
    watch: bool = False  # for disturbance
    lead_in: int = 0  # the calls before those, in which caches and threads warm up again
    turn: int | None = None  # all who take this turn start on the same cores


class Sliced(NamedTuple):
    is_complete: bool
    sample: Sample | None = None


@dataclass(frozen=True)
class Slice(Request[Sliced]):
    """Work on a sample for about this long, and be paused if it is not complete by then."""

    work: Take | Compile
    seconds: float
    turn: int


class Examined(NamedTuple):
    # Of all that the compiler was given, with its version and settings. Empty if that is unknown.
    identity: str
    counts: dict[str, int]  # of operations, and of the bytes in buffers


@dataclass(frozen=True)
class Examine(Request[Examined | None]):
    """What is exact about the compiled program. It comes before any reference has run."""


class Fingerprint(NamedTuple):
    """What a worker has used of the watched files, which go by their names."""

    imported: set[str]
    functions: set[tuple[str, str]]  # those that it ran, each with its file
    read: set[str]  # in some other way than by an import
    is_partial: bool  # some of its work could not be seen


@dataclass(frozen=True)
class Recall(Request[Fingerprint]):
    """All that it has been seen to run since it started."""


@dataclass(frozen=True)
class Describe(Request[Evidence]):
    """The programs that the first calls ran, and what they were made from."""


@dataclass(frozen=True)
class Apportion(Request[tuple[Shares, dict[str, bytes]]]):
    """One look at where a phase's time goes, and any new profiles for standard viewers."""

    phase: str
    number: int


@dataclass(frozen=True)
class AccountFor(Request[Account]):
    """Make the first calls, as a script would, and say where their time goes."""


@dataclass(frozen=True)
class Identify(Request[str]):
    """A digest of the inputs. It makes them again, so it comes after the last sample."""


@dataclass(frozen=True)
class TearDown(Request[None]):
    """Run the class's `teardown`, if its `setup` has run and that has not."""


class Reply(NamedTuple):
    answer: Any
    error: tuple[Status, str, Blame] | None
    peak_memory: int
    traceback: str = ""


class StayAwake:
    """It precedes a turn's request. A main thread that slept meanwhile would lose its core."""
