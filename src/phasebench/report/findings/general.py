"""What can be said of any workload: the fastest backend, break-even, crossover and growth."""

from collections.abc import Iterator
from itertools import combinations

from . import advice, wording
from .estimate import Estimate
from .model import Advice, Axes, Chart, Curve, Finding, WorkloadResults, ranking
from .variants import findings as variant_findings

# Past this many, the table says the rest.
MOST_VARIANTS = 6
CALLS = [round(10 ** (power / 2)) for power in range(13)]


def _context(axes: Axes) -> str:
    return f"with {wording.variant(axes)}" if axes else ""


def totals_chart(results: WorkloadResults, axes: Axes = ()) -> Chart:
    curves = []
    for backend, steady in results.across("steady", axes).items():
        if cost := wording.one_time_cost(results, "compile", backend, axes):
            totals = [cost.value + calls * steady.value for calls in CALLS]
            curves.append(Curve(backend, backend, CALLS, totals))
    title = ", ".join(filter(None, ["Cold compile plus all calls", wording.variant(axes)]))
    return Chart(title, "calls", "seconds", curves, "totals")


def break_even(results: WorkloadResults, variants: list[Axes]) -> Iterator[Finding]:
    said = {
        axes: [
            wording.sentence(text, _context(axes))
            for backend in results.backends
            for other in wording.baselines(results, backend, axes)
            if (text := wording.break_even(results, backend, other, axes))
        ]
        for axes in variants
    }
    if charts := [totals_chart(results, axes) for axes in variants if said[axes]]:
        sentences = [text for own in said.values() for text in own]
        yield Finding("When compiling pays", sentences, charts, ("compile", "cached", "steady"))


def _size_axis(results: WorkloadResults) -> str | None:
    for axis, _ in results.variants[0]:
        # Stored results may lack it, as after it was renamed.
        values = {dict(axes).get(axis) for axes in results.variants}
        if len(values) > 1 and all(v and type(v) in (int, float) and v > 0 for v in values):
            return axis
    return None


def _by_size(results: WorkloadResults, axis: str, held: list[Axes]) -> Iterator[Finding]:
    crossovers, growths, charts = [], [], []
    for others in held:
        fixed, context = dict(others), _context(others)
        sweeps = {b: results.sweep("steady", b, axis, **fixed) for b in results.backends}
        for other, backend in combinations(sweeps, 2):
            if text := wording.crossover(backend, sweeps[backend], other, sweeps[other], axis):
                crossovers.append(wording.sentence(text, context))
        for phase in ("steady", "compile"):
            for backend in results.backends:
                if (
                    len(sweep := results.sweep(phase, backend, axis, **fixed))
                    >= wording.FEWEST_SIZES
                ):
                    text = f"{phase} time on {backend} {wording.exponent(sweep, axis)}"
                    growths.append(wording.sentence(text, context))
            title = ", ".join(filter(None, [f"{phase.capitalize()} time", wording.variant(others)]))
            charts.append(Chart(title, axis, "seconds", results.sweep_curves(phase, axis, **fixed)))
    if crossovers or growths:
        title = f"Crossover and growth with {axis}"
        yield Finding(title, crossovers + growths, charts, ("compile", "steady"))


def findings(results: WorkloadResults) -> Iterator[Finding]:
    variants = [axes for axes in results.variants if results.across("steady", axes)]
    if not variants:
        return
    held: list[Axes] = []
    if axis := _size_axis(results):
        # The largest size of each variant speaks for it here, and the sweep for the others.
        largest = {tuple(pair for pair in axes if pair[0] != axis): axes for axes in variants}
        held, variants = list(largest), list(largest.values())
    shown = variants[:MOST_VARIANTS]
    steady = {axes: results.across("steady", axes) for axes in shown}
    sentences = [wording.sentence(wording.leader(steady[axes]), _context(axes)) for axes in shown]
    if len(variants) > len(shown):
        sentences.append(f"{len(variants) - len(shown)} more variants are only in the table.")
    charts = [ranking(wording.variant(a) or "One warm call", "seconds", steady[a]) for a in shown]
    yield Finding("The fastest backend", sentences, charts, ("steady",))
    yield from variant_findings(results, axis)
    yield from break_even(results, shown)
    if axis:
        yield from _by_size(results, axis, held[:MOST_VARIANTS])


def answer(results: WorkloadResults) -> Advice | None:
    if not (variants := [axes for axes in results.variants if results.across("steady", axes)]):
        return None
    axis = _size_axis(results)
    sweeps: dict[str, dict[float, Estimate]] = {}
    curves: dict[str, Curve] = {}
    for axes in variants:
        own = [(a, v) for a, v in axes if a != axis and len(results.values(a)) > 1]
        named = [v if isinstance(v, str) else f"{a} = {v}" for a, v in own]
        suffix = f" ({', '.join(named)})" if named else ""
        for backend, time in results.across("steady", axes).items():
            sweeps.setdefault(backend + suffix, {})[dict(axes)[axis] if axis else 1] = time
            variant = sum(curve.backend == backend for curve in curves.values())
            curves.setdefault(
                backend + suffix, Curve(backend + suffix, backend, [], [], variant=variant)
            )
    compiling = advice.compiling(
        results, min(variants, key=lambda axes: _cost(results, axes, axis))
    )
    if not axis:
        steady = {name: sweep[1] for name, sweep in sweeps.items()}
        chart = ranking("One warm call", "seconds", dict(list(steady.items())[:12]))
        for curve in chart.curves:
            curve.backend = curves[curve.name].backend
        return Advice(advice.joined(advice.choice(steady), compiling), chart)
    for name, sweep in sweeps.items():
        curves[name].x, curves[name].y = sorted(sweep), [sweep[n].value for n in sorted(sweep)]
    chart = Chart("One warm call", axis, "seconds", list(curves.values())[:12])
    largest = f"at the largest size, {compiling}" if compiling else ""
    return Advice(advice.joined(advice.choice_by_size(sweeps, axis), largest), chart)


def _cost(results: WorkloadResults, axes: Axes, size_axis: str | None) -> tuple[float, bool, float]:
    """Lowest for the largest size's fastest variant, of those where compiling can be judged."""
    fastest = min(time.value for time in results.across("steady", axes).values())
    return -dict(axes).get(size_axis or "", 0), not advice.compiling(results, axes), fastest
