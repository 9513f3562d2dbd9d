"""Sentences computed from one commit's results, each with its charts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata

from rich import box
from rich.table import Table

from ...results.result import Catalogue, Result
from ..terminal import out, plain, say
from . import general, gpus
from .advice import Advice
from .model import Finding, Ranking, WorkloadResults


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
        own = (each.title for each in sorted(self.results.all, key=lambda r: -r.measured_at))
        return self.family.title or next(filter(None, own), "").rstrip(".") or self.results.workload

    @cached_property
    def answer(self) -> Advice | None:
        return self.family.answer(self.results)

    @property
    def gpu_needs(self) -> list[str]:
        return [text for each in gpus.findings(self.results) for text in each.sentences]

    @cached_property
    def findings(self) -> list[Finding]:
        found = [*self.family.findings(self.results), *gpus.findings(self.results)]
        for finding in found:
            finding.charts = [chart for chart in finding.charts if chart.curves]
        return found


def sections(measured: Iterable[Result], catalogue: Catalogue | None = None) -> list[Section]:
    grouped = defaultdict(list)
    for each in measured:
        if each.subject.backend:
            grouped[each.subject.workload].append(each)
    found, known = [], _known_families()
    for workload in [name for name in known if name in grouped] + sorted(grouped.keys() - known):
        results = WorkloadResults(workload, grouped[workload], catalogue)
        family = known.get(workload, Family())
        # A user's class may have one of the suite's names.
        fits = results.axis_names == family.axes
        found.append(Section(family if fits else Family(), results))
    return found


def _print_ranking(ranking: Ranking) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ranking.headings:
        table.add_column(plain(heading), overflow="fold")
    for row in ranking.rows:
        table.add_row(*map(plain, row))
    out.print(table)
    for note in ranking.notes:
        say(note, "yellow")


def print_answers(results: Iterable[Result], catalogue: Catalogue) -> None:
    for section in sections(results, catalogue):
        if section.answer or section.gpu_needs:
            say(f"\n{section.family.question or section.title}", "bold")
        if section.answer:
            say(section.answer.fact.sentence)
            _print_ranking(section.answer.ranking)
            for remark in section.answer.remarks:
                say(remark, "yellow")
        for sentence in section.gpu_needs:
            say(f"- {sentence}")
