"""What the process that imports a project's benchmarks is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..model.declaration import Declaration


@dataclass(frozen=True)
class Tests:
    root: Path  # where pytest runs
    folder: Path  # the outermost around them, which holds their helpers and perhaps the code too
    arguments: tuple[str, ...]  # of pytest


@dataclass(frozen=True)
class Query:
    subject: Path | Tests  # the first is a package of benchmarks
    in_target: bool  # whether the project's own packages are installed here
    sources: Sequence[Path] = ()  # searched last
    modules: frozenset[str] = frozenset()  # as in `Target`
    timeout: float = 0  # for a plain benchmark that sets none


@dataclass
class Inventory:
    declarations: list[Declaration] = field(default_factory=list)
    unlisted: dict[str, str] = field(default_factory=dict)  # by file, why it does not import
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    needs_target: bool = False
