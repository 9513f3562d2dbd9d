"""What a workload needs of the GPUs that it was compiled for."""

from collections.abc import Iterator

from ...analysis.gpu_needs import fit_in_words, needs_in_words
from ...model.phases import COMPILE, GPU_MEMORY, PLANNED
from . import wording
from .model import Finding, WorkloadResults

MOST_IN_DETAIL = 4


def findings(results: WorkloadResults) -> Iterator[Finding]:
    planned = [each for each in results.all if each.subject.phase == GPU_MEMORY.name and each.ok]
    planned = [each for each in planned if "fits" in each.extra]
    sentences = []
    for each in sorted(planned, key=lambda each: each.subject.name):
        is_brief = len(planned) > MOST_IN_DETAIL
        said = [fit_in_words(each.extra)] if is_brief else needs_in_words(each.extra)
        place = ", ".join(filter(None, [each.subject.backend, wording.variant(each.subject.axes)]))
        sentences.append(f"{place}: {' '.join(said)}")
    if sentences:
        sentences.append("These figures are the compiler's, without autotuning.")
        phases = [phase.name for phase in (*PLANNED, COMPILE)]
        yield Finding("What it needs of a GPU", sentences, phases=phases)
