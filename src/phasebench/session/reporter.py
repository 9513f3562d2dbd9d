"""Where a session says how it is getting on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..project.selection import Plan
from ..results.result import Result


@dataclass(frozen=True)
class Effort:
    """What measuring one commit took."""

    results: Sequence[Result]  # those that are new
    seconds: float
    installing: float


class Reporter:
    """This one says nothing. A subclass overrides what it wants to show."""

    def note(self, text: str) -> None:
        """Say what happens next."""

    def warn(self, text: str) -> None:
        """Say something that the user should know. The same text may come again."""

    def error(self, text: str) -> None:
        """Say what failed, where the rest of the work goes on."""

    @contextmanager
    def waiting(self, text: str = "") -> Iterator[Callable[[str, float], None]]:
        """Cover a long step. The function takes the part that has begun, and the share done."""
        yield lambda message, done: self.note(message)

    @contextmanager
    def measuring(
        self, plans: Sequence[Plan], costs: Mapping[str, float], known: Sequence[Result]
    ) -> Iterator[Callable[[Sequence[Result]], None]]:
        """Cover the measuring of these cells, and give a function that takes each one's results."""
        yield lambda results: None

    def commit_begins(self, description: str, profile: str, series: str) -> None:
        """Say which commit the next results are of."""

    def commit_ends(self, results: Sequence[Result], known: int, effort: Effort | None) -> None:
        """`known` of the results were stored already. Without `effort`, nothing was measured."""
