"""What is kept while a script runs. It grows with the script's lines, and not with its length."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from time import perf_counter
from types import CodeType, FrameType

from ..model.evidence import Line
from ..model.own_files import OwnFiles
from .calls import Calls

# One call within a line: its file, its function's first line, and its place in the bytecode.
Site = tuple[str, int, int]


@dataclass
class Tally:
    count: int = 0
    seconds: float = 0


@dataclass
class CompileTally(Tally):
    is_eager: bool = False
    compiling: float = 0  # of those seconds, what a disk cache would spare
    calls: Calls = field(default_factory=Calls)


@dataclass
class Dispatches:
    line: Line
    eager: int = 0
    jitted: int = 0
    sampled: float = 0  # the seconds for which its thread was seen there


@dataclass
class Span:
    part: str
    began: float
    tally: Tally | None
    inside: float = 0  # the seconds of the spans within it


class Stack(threading.local):
    def __init__(self) -> None:
        self.spans: list[Span] = []


class ScriptLedger:
    """Only the thread that made it counts towards the parts, since others overlap with it."""

    def __init__(self, files: OwnFiles) -> None:
        self._files, self.thread = files, threading.get_ident()
        self.stack = Stack()
        self.spans = self.stack.spans  # of that thread
        self.parts: dict[str, float] = defaultdict(float)
        self.compiles: dict[tuple[str, Line], CompileTally] = defaultdict(CompileTally)
        self.waits: dict[Line, Tally] = defaultdict(Tally)
        self.sites: dict[Site, Dispatches] = {}
        self.paths: dict[str, str] = {}  # of the files, by their names in lines
        self.spanned = 0.0  # the seconds in that thread's finished spans
        self.sampled = 0.0  # those outside any span that the sampler has seen

    def own_frame(self, frame: FrameType | None) -> FrameType | None:
        name_of = self._files.name_of
        while frame and not name_of(frame.f_code.co_filename):
            frame = frame.f_back
        return frame

    def line_in(self, code: CodeType, number: int | None) -> Line:
        name = self._files.name_of(code.co_filename) or code.co_filename
        self.paths[name] = code.co_filename
        return Line(name, number or code.co_firstlineno)

    def dispatches_at(self, frame: FrameType) -> Dispatches:
        code = frame.f_code
        site = code.co_filename, code.co_firstlineno, frame.f_lasti
        if (found := self.sites.get(site)) is None:
            found = self.sites[site] = Dispatches(self.line_in(code, frame.f_lineno))
        return found

    @property
    def is_busy(self) -> bool:
        """Whether this thread is tracing, compiling or waiting. An import may do anything."""
        spans = self.stack.spans
        return bool(spans) and spans[-1].part != "imports"

    def enter(self, part: str, tally: Tally | None = None) -> None:
        self.stack.spans.append(Span(part, perf_counter(), tally))

    def leave(self) -> float:
        spans = self.stack.spans
        span = spans.pop()
        seconds = perf_counter() - span.began
        if span.tally:
            span.tally.seconds += seconds
        if spans:
            spans[-1].inside += seconds
        if spans is self.spans:
            self.parts[span.part] += seconds - span.inside
            self.spanned += 0 if spans else seconds
        return seconds
