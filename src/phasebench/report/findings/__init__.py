"""Sentences computed from one commit's results, each with its charts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...results.result import Result
from ..terminal import say
from . import eigh, general, loops, mlp, stacking
from .model import Advice, Finding, WorkloadResults


@dataclass(frozen=True)
class Family:
    title: str = ""
    question: str = ""
    axes: tuple[str, ...] = ()
    findings: Callable[[WorkloadResults], Iterator[Finding]] = general.findings
    answer: Callable[[WorkloadResults], Advice | None] = general.answer
    terms: str = ""  # what its axes mean


# In the order of the page.
SUITE = {
    "mlp.DeepMLP": Family(
        "Training a deep MLP",
        "What trains a small, deep MLP fastest?",
        (),
        mlp.findings,
        mlp.answer,
        "A call is one step of gradient descent on 17,793 parameters.",
    ),
    "mlp.WideMLP": Family(
        "Training a wide MLP",
        "What trains a wide MLP fastest?",
        (),
        mlp.findings,
        mlp.answer,
        "A call is one step of AdamW on 8.9 million parameters.",
    ),
    "eigh.Eigh": Family(
        "Eigendecomposition",
        "From what size does JAX's eigh win?",
        ("n", "dtype", "data"),
        eigh.findings,
        eigh.answer,
        "The matrix has n rows. With the data “device” it is on the backend's device already, and "
        "with “host” each call sends it there and fetches the result.",
    ),
    "stacking.Stack": Family(
        "Stacking vectors",
        "Where does stacking fall off its cliff?",
        ("count", "strategy"),
        stacking.findings,
        stacking.answer,
        "The count is the number of vectors, each of 1,024 numbers. The strategy “device” stacks "
        "them with the framework, and “host” stacks them with NumPy and then sends the result. "
        "“chunked” stacks 50 at a time, and “concatenate” joins them into one row.",
    ),
    "loops.Mandelbrot": Family(
        "Loops: Mandelbrot",
        "What does unrolling a loop cost?",
        ("grid", "iterations", "style"),
        loops.findings,
        loops.answer,
        "The grid is the picture's size. The style “rolled” is the framework's own loop, such as "
        "fori_loop. “unrolled” is a Python loop that is traced in full, and “partial” unrolls ten "
        "iterations at a time.",
    ),
    "loops.Recurrence": Family(
        "Loops: a recurrence",
        "What runs a loop that writes a buffer fastest?",
        ("steps", "style"),
        terms="Each step writes one number into a buffer, with JAX's fori_loop or its scan. NumPy "
        "has one plain loop, which is listed as fori_loop.",
    ),
    "startup.Framework": Family("Starting a framework"),
}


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
    found = []
    for workload in [name for name in SUITE if name in grouped] + sorted(grouped.keys() - SUITE):
        results, family = (
            WorkloadResults(workload, grouped[workload]),
            SUITE.get(workload, Family()),
        )
        # A user's class may have one of the suite's names.
        fits = all(tuple(dict(variant)) == family.axes for variant in results.variants)
        found.append(Section(family if fits else Family(), results))
    return found


def print_findings(results: Iterable[Result]) -> None:
    """The suite's few answers, and all that is known of a user's own workload."""
    for section in sections(results):
        if section.family.question and section.answer:
            say(f"\n{section.family.question}", "bold")
            say(section.answer.sentence)
        elif section.findings:
            say(f"\n{section.title}", "bold")
            for sentence in (text for each in section.findings for text in each.sentences):
                say(f"- {sentence}")
