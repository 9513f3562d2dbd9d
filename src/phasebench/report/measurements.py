"""What a run measured, for programs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..results.rows import Record, row
from ..session.recording import Recorded
from .findings import sections
from .terminal import say


@dataclass(frozen=True)
class Measurements:
    """What `phasebench.run` returns, and `run --json` writes."""

    results: list[Record]  # a row for each phase of each cell of each commit
    findings: dict[str, list[str]]  # by workload, the sentences about the last commit
    answers: dict[str, dict[str, Any]]  # by workload: its `advice`, `table` and more

    @classmethod
    def of(cls, recorded: Recorded, as_row: Callable[..., Record] = row) -> "Measurements":
        results = [
            as_row(result, commit=commit or None)
            for commit, own in recorded.results.items()
            for result in own
        ]
        findings, answers = {}, {}
        for section in sections(recorded.latest, recorded.catalogue):
            name, answer = section.results.workload, section.answer
            sentences = [text for each in section.findings for text in each.sentences]
            findings[name] = [answer.fact.sentence, *sentences] if answer else sentences
            if answer:
                answers[name] = answer.to_json()
        return cls(results, findings, answers)


def print_if_idle(recorded: Recorded) -> None:
    if not (recorded.results or recorded.uninstallable):
        say("This shard has no share of the work: the others hold it all.")
