"""The sentences that several findings share. None says more than its ranges allow."""

from collections.abc import Iterable

from ...model.units import rounded
from .estimate import BreakEven, Estimate, Gain, Sweep, growth, local_slopes
from .model import Axes, WorkloadResults

# A law can be drawn through any two points.
FEWEST_SIZES = 3


def listed(words: Iterable[object], link: str = "and") -> str:
    *first, last = map(str, words)
    return f"{', '.join(first)} {link} {last}" if first else last


def share(fraction: float) -> str:
    return "under 1%" if fraction < 0.005 else "over 99%" if fraction > 0.995 else f"{fraction:.0%}"


def size(number: float) -> str:
    return f"{number:,}"


def variant(axes: Axes) -> str:
    return ", ".join(f"{name} = {size(v) if type(v) is int else v}" for name, v in axes)


def against(time: Estimate, other: Estimate, other_name: str) -> str:
    """Completes "it is …"."""
    side = other.over(time).side_of(1)
    if not side:
        return f"within noise of {other_name}"
    if side > 0:
        return f"{other.over(time).as_factor} faster than {other_name}"
    return f"{time.over(other).as_factor} slower than {other_name}"


def exponent(sweep: Sweep, axis: str) -> str:
    """Completes "it …"."""
    sizes = list(sweep)
    if len(sizes) < FEWEST_SIZES:
        return f"takes {listed(f'{sweep[n].as_time} at {axis} = {size(n)}' for n in sizes)}"
    slopes = local_slopes(sweep)
    if max(slope.low for slope in slopes) > min(slope.high for slope in slopes):
        least, *_, most = sorted(slope.value for slope in slopes)
        return f"follows no one power of {axis}: the exponent runs from {least:.1f} to {most:.1f}"
    slope = growth(sweep)
    if not slope.side_of(0):
        return "shows no trend beyond noise"
    return f"goes as {axis}^{slope.value:.1f} ({slope.low:.1f} to {slope.high:.1f})"


def pays(found: BreakEven, unit: str = "call") -> str:
    """Completes "it …", for a cost that is earned back."""
    if found.most == 1:
        return f"pays from the first {unit}"
    return f"pays after about {count(found.calls)} {unit}{'s' if found.calls > 1 else ''}"


def count(number: int) -> str:
    return str(number) if number < 10 else rounded(number)


def payback(cost: Estimate, steady: Estimate, other_cost: Estimate, other: Estimate) -> str:
    """Completes "it …", and says when a one-time cost has been earned back by faster calls."""
    found = BreakEven.of(cost, steady, other_cost, other)
    if found.gain is Gain.LEVEL:
        return "gains nothing beyond noise per call"
    if found.gain is Gain.NEVER:
        return f"never pays, as each call is {steady.over(other).as_factor} slower"
    if found.most == 1:
        return pays(found)
    if found.is_vague:
        return f"{pays(found)} ({count(found.most)} at worst)"
    return f"{pays(found)} ({count(found.fewest)} to {count(found.most)})"


def baselines(results: WorkloadResults, backend: str, axes: Axes) -> list[str]:
    """What a compiled backend has to beat: its own eager mode, and NumPy."""
    own = results.traits[backend]
    usable = own.compiles_functions and results.get("steady", backend, axes)
    return [
        name for name in (own.baseline, "numpy") if usable and results.get("steady", name, axes)
    ]


def sentence(text: str, context: str = "") -> str:
    text = f"{context}, {text}" if context else text
    return f"{text[0].upper()}{text[1:]}."
