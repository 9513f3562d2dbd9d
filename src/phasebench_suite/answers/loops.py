"""`fori_loop` or unrolled?"""

from collections.abc import Iterator
from itertools import product

from phasebench.report.findings import general, wording
from phasebench.report.findings.advice import Advice, Fact
from phasebench.report.findings.contest import Contest, Rival
from phasebench.report.findings.estimate import Gain
from phasebench.report.findings.model import Chart, Finding, WorkloadResults
from phasebench.report.findings.payback import Payback, Totals

from .picture import MANDELBROT

STYLES = ("rolled", "unrolled", "partial")


def _unrolling_in_words(count: int, payback: Payback, grid: str = "") -> str:
    unrolled, rolled, found = payback.own, payback.other, payback.break_even
    gain, outcome = "makes a call no faster", "so it does not pay"
    if found.gain is Gain.PAYS:
        gain = f"makes a call {rolled.steady.over(unrolled.steady).as_factor} faster"
        outcome = f"which {wording.pays(found)}"
    elif found.gain is Gain.NEVER:
        gain = f"makes a call {unrolled.steady.over(rolled.steady).as_factor} slower"
    return (
        f"On {unrolled.backend}{grid and f' at {grid}'}, unrolling {count:,} iterations {gain} and "
        f"compiles for {unrolled.cost.as_time} in place of {rolled.cost.as_time}, {outcome}."
    )


def _unrollings(results: WorkloadResults, grid: str) -> Iterator[tuple[int, Payback]]:
    """Yield one for each backend and count of iterations that was measured both ways."""
    for backend, count in product(results.backends, sorted(results.values("iterations"))):
        unrolled, rolled = (
            Totals.of(
                results, style, backend, results.axes(grid=grid, iterations=count, style=style)
            )
            for style in ("unrolled", "rolled")
        )
        if unrolled and rolled and unrolled.cost.value and rolled.cost.value:
            yield count, Payback(unrolled, rolled)


def _charts(results: WorkloadResults, phase: str) -> list[Chart]:
    charts = []
    for grid in results.values("grid"):
        curves = [
            curve
            for number, style in enumerate(STYLES)
            for curve in results.sweep_curves(
                phase, "iterations", style, number, grid=grid, style=style
            )
        ]
        charts.append(Chart(f"{phase.capitalize()} time, {grid}", "iterations", "seconds", curves))
    return charts


def _compile_growth(results: WorkloadResults) -> Iterator[Finding]:
    sentences = []
    for grid, backend, style in product(results.values("grid"), results.backends, STYLES):
        if sweep := results.sweep("compile", backend, "iterations", grid=grid, style=style):
            trend = wording.exponent(sweep, "iterations")
            sentences.append(f"On {backend} at {grid}, compiling {style} {trend}.")
    if sentences:
        charts = _charts(results, "compile")
        yield Finding("Compile time against iterations", sentences, charts, ("compile",))


def _unrolling(results: WorkloadResults) -> Iterator[Finding]:
    sentences = [
        _unrolling_in_words(count, payback, grid)
        for grid in results.values("grid")
        for count, payback in _unrollings(results, grid)
    ]
    charts = _charts(results, "steady")
    if any(chart.curves for chart in charts):
        missing = ["No backend has both the unrolled and the rolled loop at one count."]
        phases = ("compile", "steady")
        yield Finding(
            "When unrolling wins", sentences or missing, charts, phases, picture=MANDELBROT
        )


def answer(results: WorkloadResults) -> Advice | None:
    for grid in results.values("grid"):
        rivals = [
            Rival(f"{backend} ({style})", backend, {"grid": grid, "style": style})
            for backend, style in product(results.contenders, ("rolled", "unrolled"))
            if style == "rolled" or results.traits[backend].compiles_functions
        ]
        steady, cold = (Contest(results, rivals, "iterations", p) for p in ("steady", "compile"))
        if not steady.sizes:
            continue
        if not (found := list(_unrollings(results, grid))):
            return general.fastest(steady, f"One warm call, {grid}")
        count, payback = max(found, key=lambda each: each[0])
        numbers = {"iterations": count, "break_even": payback.break_even}
        numbers |= {"unrolled": payback.own, "rolled": payback.other}
        fact = Fact("unrolling", _unrolling_in_words(count, payback), numbers)
        charts = [steady.chart(f"One warm call, {grid}"), cold.chart(f"Compiling, {grid}")]
        return Advice.of(fact, steady, [*charts, payback.chart()])
    return None


def findings(results: WorkloadResults) -> Iterator[Finding]:
    rolled = {
        f"The rolled loop, {grid}": Contest.of_backends(
            results, "iterations", grid=grid, style="rolled"
        )
        for grid in results.values("grid")
    }
    yield from general.rankings("The fastest backend", rolled)
    yield from _compile_growth(results)
    yield from _unrolling(results)
