"""The optimised program, from the text that XLA prints."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ...model.evidence import WHOLE_LOOP, Line, Listing, Locate, Operation, Part

COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.-]+) (?:\(.*\) -> .* )?\{$")
INSTRUCTION = re.compile(r"^\s+(?:ROOT )?%?([\w.-]+) = (\(.*?\)|\S+) ([\w-]+)\((.*)$")
CALLEES = re.compile(
    r"(?:calls|to_apply|body|condition|_computations?)=\{?((?:%[\w.-]+(?:, )?)+)",
)
METADATA = re.compile(r', (?:metadata|sharding)=\{(?:"(?:[^"\\]|\\.)*"|[^"{}]|\{[^{}]*\})*\}')
# These only hold or name values.
PLUMBING = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast"}
# Those that a fusion is least likely to spend its time on come last in its name.
CHEAP = ["add", "subtract", "multiply", "select", "compare", "convert", "and", "or", "negate"]
CHEAP += ["slice", "reshape", "broadcast", "iota"]
NAMED_MEMBERS = 3


class Instruction(NamedTuple):
    name: str
    opcode: str  # or the target of a custom call
    elements: int
    line: Line | None
    callees: list[str]


def _table(text: str, title: str, row: str) -> dict[str, tuple[str, ...]]:
    section = re.search(rf"^{title}\n((?:\d.*\n)+)", text, re.MULTILINE)
    rows = re.findall(rf"^(\d+) {row}", section[1] if section else "", re.MULTILINE)
    return {key: tuple(values) for key, *values in rows}


def _normalised(text: str) -> str:
    names: dict[str, str] = {}
    kept = []
    for line in METADATA.sub("", text).splitlines():
        if header := COMPUTATION.match(line):
            kept.append(f"{header[1] or ''}%{header[2]} {{")
        elif line == "}" or line.startswith(" "):
            # Of a backend's notes, only the loop's count and the library's name stay the same
            # from one release to the next.
            line, _, notes = line.partition(", backend_config=")
            kept.append(" ".join([line, *sorted(re.findall(r'"(?:n|kind)":"\w+"', notes))]))
    return re.sub(
        r"%[\w.-]+", lambda m: names.setdefault(m[0], f"%{len(names)}"), "\n".join([*kept, ""])
    )


class Module:
    def __init__(self, text: str, locate: Locate) -> None:
        self._text = text
        files = _table(text, "FileNames", r'"(.*)"')
        places = _table(text, "FileLocations", r"\{file_name_id=(\d+) .*? line=(\d+)")
        frames = _table(text, "StackFrames", r"\{file_location_id=(\d+) parent_frame_id=(\d+)")
        # Some releases print the number of each frame's parent one too high.
        excess = int(frames.get("1", ("", "0"))[1])

        def stack(frame: int) -> Iterator[tuple[str, int]]:
            while found := frames.get(str(frame)):
                file, number = places[found[0]]
                yield files[file][0], int(number)
                frame = min(frame - 1, int(found[1]) - excess)

        of_frame = cache(lambda frame: locate(stack(frame)))

        def line_of(rest: str) -> Line | None:
            if frame := re.search(r"stack_frame_id=(\d+)", rest):
                return of_frame(int(frame[1]))
            older = re.findall(r'source_file="([^"]+)" source_line=(\d+)', rest)
            return locate((file, int(number)) for file, number in older)

        self._computations: dict[str, list[Instruction]] = {}
        current: list[Instruction] = []
        for row in text.splitlines():
            if header := COMPUTATION.match(row):
                current = self._computations["ENTRY" if header[1] else header[2]] = []
            elif found := INSTRUCTION.match(row):
                name, shape, opcode, rest = found.groups()
                target = re.search(r'custom_call_target="([^"]+)"', rest)
                shapes = (filter(None, s.split(",")) for s in re.findall(r"\[([\d,]*)\]", shape))
                elements = max((math.prod(map(int, each)) for each in shapes), default=0)
                callees = re.findall(r"%([\w.-]+)", " ".join(CALLEES.findall(rest)))
                opcode = target[1] if target else opcode
                current.append(Instruction(name, opcode, elements, line_of(rest), callees))

    def _walk(self, computation: str, in_loop: bool = False) -> Iterator[tuple[Instruction, bool]]:
        for each in self._computations.get(computation, ()):
            if each.opcode not in PLUMBING:
                yield each, in_loop
            if each.opcode in ("fusion", "while", "call", "conditional"):
                for callee in each.callees:
                    yield from self._walk(callee, in_loop or each.opcode == "while")

    def listing(self) -> Listing:
        found = (
            Operation(each.opcode, each.line, elements=each.elements, in_loop=in_loop)
            for each, in_loop in self._walk("ENTRY")
        )
        return Listing(_normalised(self._text), Counter(found))

    def _part(self, instruction: Instruction) -> Part:
        opcode, line = instruction.opcode, instruction.line
        if opcode not in ("fusion", "call"):
            name = "the loop's own work" if opcode == "while" else opcode
            return Part(name, line, frozenset({(opcode, line)}))
        # XLA runs a small loop as one call, and its profiler does not look inside.
        inside = [each for callee in instruction.callees for each, _ in self._walk(callee)]
        members = frozenset((each.opcode, each.line) for each in inside)
        if loop := next((each for each in inside if each.opcode == "while"), None):
            return Part(WHOLE_LOOP, loop.line or line, members)
        inside.sort(key=lambda each: CHEAP.index(each.opcode) if each.opcode in CHEAP else -1)
        names = list(dict.fromkeys(each.opcode for each in inside)) or [opcode]
        listed = ", ".join(names[:NAMED_MEMBERS]) + (
            " and more" if len(names) > NAMED_MEMBERS else ""
        )
        line = next((each.line for each in inside if each.line), line)
        return Part(f"a fusion of {listed}" if len(names) > 1 else listed, line, members)

    def parts(self) -> dict[str, Part]:
        """By the name under which the profiler reports each."""
        every = (each for computation in self._computations.values() for each in computation)
        return {each.name: self._part(each) for each in every if each.opcode not in PLUMBING}
