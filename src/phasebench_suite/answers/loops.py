"""`fori_loop` or unrolled?"""

from collections.abc import Iterator

from phasebench.model.units import quantity
from phasebench.report.findings import advice, wording
from phasebench.report.findings.estimate import Sweep
from phasebench.report.findings.model import Advice, Chart, Finding, WorkloadResults

from .picture import MANDELBROT

STYLES = ("rolled", "unrolled", "partial")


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
    for grid in results.values("grid"):
        for backend in results.backends:
            parts = [
                f"{style} {wording.exponent(sweep, 'iterations')}"
                for style in STYLES
                if (
                    sweep := results.sweep("compile", backend, "iterations", grid=grid, style=style)
                )
            ]
            if parts:
                sentences.append(f"Compile time on {backend} at {grid}: {'; '.join(parts)}.")
    if sentences:
        charts = _charts(results, "compile")
        yield Finding("Compile time against iterations", sentences, charts, ("compile",))


def _unrolling(results: WorkloadResults) -> Iterator[Finding]:
    sentences = []
    for grid in results.values("grid"):
        for backend in results.backends:
            sweeps = [
                results.sweep(phase, backend, "iterations", grid=grid, style=style)
                for style in ("unrolled", "rolled")
                for phase in ("compile", "steady")
            ]
            parts = [
                f"for {count:,} iterations it {wording.payback(*(each[count] for each in sweeps))}"
                for count in sweeps[0]
                if all(count in each for each in sweeps)
            ]
            if parts:
                sentences.append(f"Unrolling on {backend} at {grid}: {'; '.join(parts)}.")
    charts = _charts(results, "steady")
    if any(chart.curves for chart in charts):
        missing = ["No backend has both the unrolled and the rolled loop at one count."]
        phases = ("compile", "steady")
        yield Finding(
            "When unrolling wins", sentences or missing, charts, phases, picture=MANDELBROT
        )


def _steady_sweeps(results: WorkloadResults, grid: str, style: str) -> dict[str, Sweep]:
    sweeps = {
        b: results.sweep("steady", b, "iterations", grid=grid, style=style)
        for b in results.backends
    }
    return {backend: sweep for backend, sweep in sweeps.items() if sweep}


def _fastest(results: WorkloadResults) -> Iterator[Finding]:
    sentences = []
    for grid in results.values("grid"):
        if sweeps := _steady_sweeps(results, grid, "rolled"):
            most = max(size for sweep in sweeps.values() for size in sweep)
            pays = advice.compiling(
                results, (("grid", grid), ("iterations", most), ("style", "rolled"))
            )
            choice = f"for the rolled loop at {grid}, {advice.choice_by_size(sweeps, 'iterations')}"
            sentences.append(
                advice.joined(choice, (f"at {most:,} iterations, {pays}" if pays else ""))
            )
    if sentences:
        yield Finding("The fastest backend", sentences, [], ("steady",))


def _unrolling_cost(results: WorkloadResults, grid: str) -> tuple[str, float | None]:
    """At the most iterations that a backend has run both ways, and that count."""
    found = {}
    for backend in reversed(results.backends):
        sweeps = [
            results.sweep(phase, backend, "iterations", grid=grid, style=style)
            for style in ("unrolled", "rolled")
            for phase in ("compile", "steady")
        ]
        for count in (count for count in sweeps[0] if all(count in each for each in sweeps)):
            cost, steady, rolled_cost, rolled = (each[count] for each in sweeps)
            found[count] = (
                f"unrolling {count:,} iterations makes {backend} compile for "
                f"{quantity(cost.value)} in place of {quantity(rolled_cost.value)}, which "
                + wording.payback(cost, steady, rolled_cost, rolled, brief=True)
            )
    return (found[max(found)], max(found)) if found else ("", None)


def answer(results: WorkloadResults) -> Advice | None:
    for grid in results.values("grid"):
        if sweeps := _steady_sweeps(results, grid, "rolled"):
            cost, count = _unrolling_cost(results, grid)
            count = count or max(size for sweep in sweeps.values() for size in sweep)
            pays = advice.compiling(
                results, (("grid", grid), ("iterations", count), ("style", "rolled"))
            )
            choice = f"for the rolled loop, {advice.choice_by_size(sweeps, 'iterations')}"
            charts = (
                _charts(results, p)[results.values("grid").index(grid)]
                for p in ("compile", "steady")
            )
            return Advice(advice.joined(cost, choice, pays), next(c for c in charts if c.curves))
    return None


def findings(results: WorkloadResults) -> Iterator[Finding]:
    yield from _fastest(results)
    yield from _compile_growth(results)
    yield from _unrolling(results)
