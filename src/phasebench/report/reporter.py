"""Shows a session's progress in the terminal."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Group
from rich.progress_bar import ProgressBar
from rich.text import Text

from ..errors import Status
from ..project.selection import Plan, cells_of
from ..results.result import Result
from ..session.reporter import Effort, Reporter
from .progress import CellProgress
from .tables import print_accounts, print_legend, print_tables
from .terminal import err, plain, say, warn


class TerminalReporter(Reporter):
    def __init__(self) -> None:
        self._warned: set[str] = set()

    def note(self, text: str) -> None:
        say(text, console=err)

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            warn(text)

    def error(self, text: str) -> None:
        say(f"phasebench: {text}", "red", err)

    @contextmanager
    def waiting(self, text: str = "") -> Iterator[Callable[[str, float], None]]:
        """A terminal shows the latest message, and a log gets every one."""
        if not err.is_terminal:
            yield lambda message, done: self.note(message)
            return
        # Drawing takes a core from the benchmark.
        with err.status(text, refresh_per_second=1) as status:
            yield lambda message, done: status.update(
                Group(ProgressBar(1, done, width=40), Text(), Text(plain(message)))
            )

    @contextmanager
    def measuring(
        self, plans: Sequence[Plan], costs: Mapping[str, float], known: Sequence[Result]
    ) -> Iterator[Callable[[Sequence[Result]], None]]:
        """Each workload's table is printed once it is whole, or else at an interruption."""
        unprinted = list(known)
        waiting = Counter(cell.table for cell in cells_of(plans))

        def print_finished(is_finished: Callable[[str], bool]) -> None:
            print_tables([each for each in unprinted if is_finished(each.subject.table)])
            unprinted[:] = [each for each in unprinted if not is_finished(each.subject.table)]

        def add(results: Sequence[Result]) -> None:
            unprinted.extend(results)
            progress.advance(results[0])
            workload = results[0].subject.table
            waiting[workload] -= 1
            if not waiting[workload]:
                with progress.paused():
                    print_finished(lambda name: not waiting[name])

        try:
            with CellProgress(plans, costs) as progress:
                yield add
        finally:
            ran = {r.subject.table for r in unprinted if r.status is not Status.SKIPPED}
            print_finished(lambda name: name in ran)

    def commit_begins(self, description: str, profile: str, series: str) -> None:
        say(f"\n{description}", "bold")
        say(f"Profile {profile}, series {series}")

    def commit_ends(self, results: Sequence[Result], known: int, effort: Effort | None) -> None:
        if effort is None:
            print_tables(results)
        print_legend(results)
        if known:
            say(f"{known} result(s) were stored already. --again measures them anew.")
        if effort:
            print_accounts(effort.results, effort.seconds, effort.installing)
