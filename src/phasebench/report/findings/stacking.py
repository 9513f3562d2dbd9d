"""Why does stacking many tensors take a minute?"""

from collections.abc import Iterator

from ...units import quantity
from . import wording
from .model import Chart, Finding, WorkloadResults


def _charts(results: WorkloadResults, phase: str, title: str) -> list[Chart]:
    return [
        Chart(f"{title}, {s}", "count", "seconds", results.sweep_curves(phase, "count", strategy=s))
        for s in results.values("strategy")
    ]


def _growth(results: WorkloadResults, phase: str) -> Iterator[Finding]:
    sentences = []
    for backend in results.backends:
        sweeps = {
            s: results.sweep(phase, backend, "count", strategy=s)
            for s in results.values("strategy")
        }
        if not (counts := [count for sweep in sweeps.values() for count in sweep]):
            continue
        parts = []
        for strategy, sweep in sweeps.items():
            if sweep:
                time = f"{quantity(sweep[max(sweep)].value)} for {max(sweep):,}"
                trend = f" and {wording.exponent(sweep, 'count')}" if len(sweep) > 1 else ""
                parts.append(f"{strategy} takes {time}{trend}")
        limit = "" if len(set(counts)) > 1 else " Growth needs a second count."
        sentences.append(f"{phase.capitalize()} time on {backend}: {'; '.join(parts)}.{limit}")
    if sentences:
        title = f"{phase.capitalize()} time"
        yield Finding(f"{title} against count", sentences, _charts(results, phase, title), (phase,))


def _new_length(results: WorkloadResults) -> Iterator[Finding]:
    sentences = []
    for backend in results.backends:
        parts = []
        for strategy in results.values("strategy"):
            if sweep := results.sweep("new_length", backend, "count", strategy=strategy):
                count, cost = max(sweep.items())
                warm = results.sweep("steady", backend, "count", strategy=strategy).get(count)
                versus = f" ({wording.against(cost, warm, 'a warm call')})" if warm else ""
                parts.append(f"{strategy} takes {quantity(cost.value)} after {count:,}{versus}")
        if parts:
            sentences.append(f"With one more vector on {backend}: {'; '.join(parts)}.")
    if sentences:
        charts = _charts(results, "new_length", "First call at a new length")
        yield Finding("The cost of a new length", sentences, charts, ("new_length", "steady"))


def findings(results: WorkloadResults) -> Iterator[Finding]:
    yield from _growth(results, "compile")
    yield from _growth(results, "steady")
    yield from _new_length(results)
