"""Why does stacking many tensors take a minute?"""

from collections.abc import Iterator
from itertools import product

from phasebench.report.findings import general, wording
from phasebench.report.findings.advice import Advice, Fact
from phasebench.report.findings.contest import Contest, Rival
from phasebench.report.findings.model import Chart, Finding, WorkloadResults


def _charts(results: WorkloadResults, phase: str, title: str) -> list[Chart]:
    return [
        Chart(f"{title}, {s}", "count", "seconds", results.sweep_curves(phase, "count", strategy=s))
        for s in results.values("strategy")
    ]


def _growth(results: WorkloadResults, phase: str) -> Iterator[Finding]:
    sentences = []
    for backend, strategy in product(results.backends, results.values("strategy")):
        if sweep := results.sweep(phase, backend, "count", strategy=strategy):
            trend = wording.exponent(sweep, "count")
            sentences.append(f"On {backend}, the strategy {strategy} {trend}.")
    if sentences:
        title = f"{phase.capitalize()} time"
        yield Finding(f"{title} against count", sentences, _charts(results, phase, title), (phase,))


def _new_length(results: WorkloadResults) -> Iterator[Finding]:
    sentences = []
    for backend, strategy in product(results.backends, results.values("strategy")):
        if sweep := results.sweep("new_length", backend, "count", strategy=strategy):
            count = max(sweep)
            warm = results.sweep("steady", backend, "count", strategy=strategy).get(count)
            versus = (
                f", which is {wording.against(sweep[count], warm, 'a warm call')}" if warm else ""
            )
            sentences.append(
                f"With one more vector than {count:,} on {backend}, {strategy} takes "
                f"{sweep[count].as_time}{versus}."
            )
    if sentences:
        charts = _charts(results, "new_length", "First call at a new length")
        yield Finding("The cost of a new length", sentences, charts, ("new_length", "steady"))


def _dearest_compiles(compiling: Contest) -> list[tuple[str, int]]:
    """Return the slowest backend at the largest count, and the worst one if that is another.

    The worst is the slowest at the count which most backends were measured at.
    """
    counts = [count for count in reversed(compiling.sizes) if compiling.figures[count]]
    if not counts:
        return []
    shared = max(counts, key=lambda count: len(compiling.figures[count]))
    at_largest, worst = ((compiling.ranked(count)[-1], count) for count in (counts[0], shared))
    return [at_largest] if worst[0] == at_largest[0] else [at_largest, worst]


def answer(results: WorkloadResults) -> Advice | None:
    rivals = []
    for backend in results.contenders:
        if not results.traits[backend].transfers:
            # Without a device, the strategies are one program.
            rivals.append(Rival(backend, backend, {"strategy": "device"}))
            continue
        for strategy in ("device", "host", "chunked"):
            if strategy in results.values("strategy"):
                rivals.append(Rival(f"{backend} ({strategy})", backend, {"strategy": strategy}))
    steady = Contest(results, rivals, "count")
    if not steady.sizes:
        return None
    on_device = [Rival(name, name, {"strategy": "device"}) for name in results.contenders]
    compiling = Contest(results, on_device, "count", "compile")
    if not (dearest := _dearest_compiles(compiling)):
        return general.fastest(steady, "One warm stack", "stack")
    costs = [
        {"backend": name, "count": count, "compile": compiling.figures[count][name]}
        for name, count in dearest
    ]
    times = [compiling.figures[count][name].as_time for name, count in dearest]
    (name, count), *worst = dearest
    sentence = f"Stacking {count:,} vectors on the device makes {name} compile for {times[0]}"
    for name, count in worst:
        sentence += f", and {name} needs {times[1]} for {count:,}"
    sentence += "; stacking on the host avoids that."
    cold = compiling.chart("Compiling one stack on the device")
    cold.marks = [
        compiling.mark(name, count, f"{name} takes {time}")
        for (name, count), time in zip(dearest, times, strict=True)
    ]
    fact = Fact("compile", sentence, {"costs": costs})
    return Advice.of(fact, steady, [cold, steady.chart("One warm stack")])


def findings(results: WorkloadResults) -> Iterator[Finding]:
    contests = {
        f"One warm stack, {strategy}": Contest.of_backends(results, "count", strategy=strategy)
        for strategy in results.values("strategy")
    }
    yield from general.rankings("The fastest backend", contests)
    yield from _growth(results, "compile")
    yield from _growth(results, "steady")
    yield from _new_length(results)
