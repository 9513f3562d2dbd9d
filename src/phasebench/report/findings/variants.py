"""Which of an axis's named variants wins on each backend, by how much, and from what size."""

from collections.abc import Iterator

from . import wording
from .model import Axes, Chart, Curve, Finding, WorkloadResults

MOST_SENTENCES = 12


def _contests(results: WorkloadResults, axis: str, size_axis: str | None) -> list[Axes]:
    """The values of the other axes. Of the sizes, a contest takes in all."""
    held = (tuple(p for p in axes if p[0] not in (axis, size_axis)) for axes in results.variants)
    return list(dict.fromkeys(held))


def _at_one_size(
    results: WorkloadResults, backend: str, axis: str, held: Axes
) -> tuple[str, str] | None:
    """The fastest variant, and a sentence about it."""
    steady = {
        _named(axis, dict(axes)[axis]): found
        for axes in results.variants
        if set(held) <= set(axes) and (found := results.estimate("steady", backend, axes))
    }
    if len(steady) < 2:
        return None
    context = f"on {backend}" + (f", with {wording.variant(held)}" if held else "")
    fastest = min(steady, key=lambda name: steady[name].value)
    return fastest, wording.sentence(wording.leader(steady, f"one {axis}"), context)


def _named(axis: str, value: object) -> str:
    return value if isinstance(value, str) else f"{axis} = {value}"


def _over_sizes(
    results: WorkloadResults, backend: str, axis: str, held: Axes, size_axis: str
) -> Iterator[str]:
    sweeps = {
        _named(axis, value): sweep
        for value in results.values(axis)
        if (sweep := results.sweep("steady", backend, size_axis, **dict(held), **{axis: value}))
    }
    for size in sorted({size for sweep in sweeps.values() for size in sweep}, reverse=True):
        if found := _at_one_size(results, backend, axis, (*held, (size_axis, size))):
            best, sentence = found
            yield sentence
            for other in (name for name in sweeps if name != best):
                if len(sweeps[best].keys() & sweeps[other].keys()) > 1:
                    text = wording.crossover(best, sweeps[best], other, sweeps[other], size_axis)
                    yield wording.sentence(text or "", f"on {backend}")
            return


def _chart(results: WorkloadResults, axis: str, held: Axes, size_axis: str) -> Chart:
    curves: list[Curve] = []
    for index, value in enumerate(results.values(axis)):
        fixed = dict(held) | {axis: value}
        curves += results.sweep_curves("steady", size_axis, _named(axis, value), index, **fixed)
    title = ", ".join(filter(None, [f"Steady time by {axis}", wording.variant(held)]))
    return Chart(title, size_axis, "seconds", curves)


def findings(results: WorkloadResults, size_axis: str | None) -> Iterator[Finding]:
    for axis, value in results.variants[0]:
        if not isinstance(value, str | bool):
            continue
        sentences, contests = list[str](), _contests(results, axis, size_axis)
        for backend in results.backends:
            for held in contests:
                if size_axis:
                    sentences += _over_sizes(results, backend, axis, held, size_axis)
                elif found := _at_one_size(results, backend, axis, held):
                    sentences.append(found[1])
        if (more := len(sentences) - MOST_SENTENCES) > 0:
            sentences[MOST_SENTENCES:] = [f"{more} more comparisons are only in the table."]
        if sentences:
            charts = [_chart(results, axis, h, size_axis) for h in contests[:2] if size_axis]
            yield Finding(f"The fastest {axis}", sentences, charts, ("steady",))
