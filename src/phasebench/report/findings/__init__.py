"""Sentences computed from one commit's results, each with its charts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...results.result import Result
from ..terminal import say
from . import eigh, general, loops, mlp, stacking
from .model import Finding, WorkloadResults

# In the order of the page: each workload's title, its axes, and what is said about it.
SUITE: dict[str, tuple[str, tuple[str, ...], Callable[[WorkloadResults], Iterator[Finding]]]] = {
    "mlp.DeepMLP": ("Training a deep MLP", (), mlp.findings),
    "mlp.WideMLP": ("Training a wide MLP", (), mlp.findings),
    "eigh.Eigh": ("Eigendecomposition", ("n", "dtype", "data"), eigh.findings),
    "stacking.Stack": ("Stacking vectors", ("count", "strategy"), stacking.findings),
    "loops.Mandelbrot": ("Loops: Mandelbrot", ("grid", "iterations", "style"), loops.findings),
    "loops.Recurrence": ("Loops: a recurrence", ("steps", "style"), general.findings),
    "startup.Framework": ("Starting a framework", (), general.findings),
}


@dataclass
class Section:
    title: str
    results: WorkloadResults
    findings: list[Finding]


def sections(measured: Iterable[Result]) -> list[Section]:
    grouped = defaultdict(list)
    for each in measured:
        if each.subject.backend:
            grouped[each.subject.workload].append(each)
    found = []
    for workload in [name for name in SUITE if name in grouped] + sorted(grouped.keys() - SUITE):
        results = WorkloadResults(workload, grouped[workload])
        title, axes, explain = SUITE.get(workload, (workload, (), general.findings))
        # A user's class may have one of the suite's names.
        if any(tuple(dict(variant)) != axes for variant in results.variants):
            title, explain = workload, general.findings
        findings = list(explain(results))
        for finding in findings:
            finding.charts = [chart for chart in finding.charts if chart.curves]
        found.append(Section(title, results, findings))
    return found


def print_findings(results: Iterable[Result]) -> None:
    for section in sections(results):
        if section.findings:
            say(f"\n{section.title}", "bold")
        for finding in section.findings:
            for sentence in finding.sentences:
                say(f"- {sentence}")
