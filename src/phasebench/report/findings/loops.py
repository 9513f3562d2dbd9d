"""`fori_loop` or unrolled?"""

from collections.abc import Iterator

from . import wording
from .model import Chart, Finding, WorkloadResults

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
        yield Finding("When unrolling wins", sentences or missing, charts, phases, picture=True)


def findings(results: WorkloadResults) -> Iterator[Finding]:
    yield from _compile_growth(results)
    yield from _unrolling(results)
