"""Sentences computed from one commit's results, each with its charts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata

from ...results.result import Result
from ..terminal import say
from . import general
from .model import Advice, Finding, WorkloadResults


@dataclass(frozen=True)
class Family:
    title: str = ""
    question: str = ""
    axes: tuple[str, ...] = ()
    findings: Callable[[WorkloadResults], Iterator[Finding]] = general.findings
    answer: Callable[[WorkloadResults], Advice | None] = general.answer
    terms: str = ""  # what its axes mean


def _known_families() -> dict[str, Family]:
    """A package of workloads, such as the suite, registers the answers that are about them."""
    entries = sorted(metadata.entry_points(group="phasebench.answers"), key=lambda each: each.name)
    return {name: family for entry in entries for name, family in entry.load().items()}


@dataclass
class Section:
    family: Family
    results: WorkloadResults

    @property
    def title(self) -> str:
        return self.family.title or self.results.workload

    @cached_property
    def answer(self) -> Advice | None:
        return self.family.answer(self.results)

    @cached_property
    def findings(self) -> list[Finding]:
        found = list(self.family.findings(self.results))
        for finding in found:
            finding.charts = [chart for chart in finding.charts if chart.curves]
        return found


def sections(measured: Iterable[Result]) -> list[Section]:
    grouped = defaultdict(list)
    for each in measured:
        if each.subject.backend:
            grouped[each.subject.workload].append(each)
    found, known = [], _known_families()
    for workload in [name for name in known if name in grouped] + sorted(grouped.keys() - known):
        results = WorkloadResults(workload, grouped[workload])
        family = known.get(workload, Family())
        # A user's class may have one of the suite's names.
        fits = all(tuple(dict(variant)) == family.axes for variant in results.variants)
        found.append(Section(family if fits else Family(), results))
    return found


def print_findings(results: Iterable[Result]) -> None:
    """Print the suite's few answers, and all that is known of a user's own workload."""
    for section in sections(results):
        if section.family.question and section.answer:
            say(f"\n{section.family.question}", "bold")
            say(section.answer.sentence)
        elif section.findings:
            say(f"\n{section.title}", "bold")
            for sentence in (text for each in section.findings for text in each.sentences):
                say(f"- {sentence}")
