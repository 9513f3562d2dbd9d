"""Why does stacking many tensors take a minute?"""

from collections.abc import Iterator

from phasebench.backends.catalogue import BACKENDS
from phasebench.model.units import quantity
from phasebench.report.findings import advice, wording
from phasebench.report.findings.estimate import Sweep
from phasebench.report.findings.model import Advice, Chart, Finding, WorkloadResults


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
        if not any(sweeps.values()):
            continue
        parts = []
        for strategy, sweep in sweeps.items():
            if sweep:
                time = f"{quantity(sweep[max(sweep)].value)} for {max(sweep):,}"
                trend = (
                    f" and {wording.exponent(sweep, 'count')}"
                    if len(sweep) >= wording.FEWEST_SIZES
                    else ""
                )
                parts.append(f"{strategy} takes {time}{trend}")
        sentences.append(f"{phase.capitalize()} time on {backend}: {'; '.join(parts)}.")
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


def _fastest(results: WorkloadResults) -> Iterator[Finding]:
    sentences = [
        wording.sentence(advice.choice_by_size(sweeps, "count"), f"for the strategy {strategy}")
        for strategy in results.values("strategy")
        if (sweeps := _steady_sweeps(results, strategy))
    ]
    if sentences:
        yield Finding("The fastest backend", sentences, [], ("steady",))


def _steady_sweeps(results: WorkloadResults, strategy: str) -> dict[str, Sweep]:
    sweeps = {b: results.sweep("steady", b, "count", strategy=strategy) for b in results.backends}
    return {backend: sweep for backend, sweep in sweeps.items() if sweep}


def answer(results: WorkloadResults) -> Advice | None:
    sweeps: dict[str, Sweep] = {}
    # Without a device, the first two are one program, and it stands for the backend.
    for strategy in ("device", "host", "chunked"):
        for backend, sweep in _steady_sweeps(results, strategy).items():
            name = f"{backend} ({strategy})" if BACKENDS[backend].transfers else backend
            sweeps.setdefault(name, sweep)
    if not sweeps:
        return None
    curves = results.sweep_curves("compile", "count", strategy="device")
    clauses, title = [advice.choice_by_size(sweeps, "count")], "Compiling one stack on the device"
    if curves:
        cliff = max(curves, key=lambda curve: (curve.x[-1], curve.y[-1]))
        ends = (f"{quantity(cliff.y[n])} at {cliff.x[n]:,}" for n in sorted({0, len(cliff.x) - 1}))
        pays = advice.compiling(results, (("count", cliff.x[-1]), ("strategy", "device")))
        cost = f"makes {cliff.backend} compile for {' and '.join(ends)} vectors"
        clauses[:0] = [f"stacking on the device {cost}", pays]
    else:
        curves, title = results.sweep_curves("steady", "count", strategy="device"), "One warm stack"
    return Advice(advice.joined(*clauses), Chart(title, "vectors", "seconds", curves))


def findings(results: WorkloadResults) -> Iterator[Finding]:
    yield from _fastest(results)
    yield from _growth(results, "compile")
    yield from _growth(results, "steady")
    yield from _new_length(results)
