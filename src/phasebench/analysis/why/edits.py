"""How the user's files differ between two sides, so that a line can be followed across."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher

from ...model.evidence import Line

ALIKE, LONGEST_SEARCH = 0.6, 50


def _is_code(text: str) -> bool:
    return bool(text) and not text.startswith("#")


def _rewritten(text: str, lines: list[str], places: range) -> int | None:
    """Return the place of the line that this one has become, if one is like it."""

    def likeness(place: int) -> float:
        starts_alike = text.split()[:1] == lines[place].split()[:1]
        return SequenceMatcher(None, text, lines[place]).ratio() + ALIKE * starts_alike

    if not _is_code(text):
        return None
    best = max(places[:LONGEST_SEARCH], key=likeness)
    return best if likeness(best) >= ALIKE else None


def _calls_in(text: str) -> set[str]:
    return set(re.findall(r"([\w.]+)\(", text)) if _is_code(text) else set()


def _moved_to(text: str, written: Mapping[int, set[str]]) -> int | None:
    """Return the place of the only new line that makes all the calls that this one made."""
    calls = _calls_in(text)
    found = [place for place, theirs in written.items() if calls and calls <= theirs]
    return found[0] if len(found) == 1 else None


class Edits:
    def __init__(self, base: Mapping[str, str], head: Mapping[str, str]) -> None:
        self._moved: dict[Line, Line] = {}
        self.lines: set[Line] = set()  # each that is new, changed or removed
        self.places: list[Line] = []  # where each run of those starts
        for file in sorted(base.keys() | head.keys()):
            if base.get(file) != head.get(file):
                old, new = (side.get(file, "").split("\n") for side in (base, head))
                self._align(file, [text.strip() for text in old], [text.strip() for text in new])

    def _align(self, file: str, old: list[str], new: list[str]) -> None:
        runs = SequenceMatcher(None, old, new).get_opcodes()
        places = [
            n for kind, *_, first, last in runs if kind != "equal" for n in range(first, last)
        ]
        written = {place: _calls_in(new[place]) for place in places[:LONGEST_SEARCH]}
        for kind, start, end, first, last in runs:
            for index in range(start, end):
                kept: int | None = first + index - start
                if kind != "equal":
                    kept = _moved_to(old[index], written)
                if kept is None and kind == "replace":
                    kept = _rewritten(old[index], new, range(first, last))
                removed = Line(f"{file} (base)", index + 1)
                self._moved[Line(file, index + 1)] = (
                    removed if kept is None else Line(file, kept + 1)
                )
            if kind != "equal":
                added = [Line(file, n + 1) for n in range(first, last) if _is_code(new[n])]
                gone = [Line(file, n + 1) for n in range(start, end) if _is_code(old[n])]
                edited = added or [self._moved[line] for line in gone]
                self.lines.update(edited)
                self.places += edited[:1]

    def on_head(self, line: Line | None) -> Line | None:
        return self._moved.get(line, line) if line else None

    @property
    def only_place(self) -> Line | None:
        return self.places[0] if len(self.places) == 1 else None
