"""The sentences that several findings share. None says more than its ranges allow."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from ...backends.catalogue import BACKENDS
from ...model.units import quantity, times
from .estimate import NOTHING, Estimate, Sweep, crossing, growth
from .model import Axes, WorkloadResults

# A range that spans more than this factor says too little to be printed.
WIDEST_RANGE = 4
# A law can be drawn through any two points.
FEWEST_SIZES = 3
MISSING = "; a closer figure needs steadier samples, from a larger profile or a quieter machine"


def listed(words: Iterable[object], link: str = "and") -> str:
    *first, last = map(str, words)
    return f"{', '.join(first)} {link} {last}" if first else last


def rounded(number: float, digits: int = 2) -> str:
    number = float(f"{number:.{digits}g}")
    return f"{number:,.0f}" if abs(number) >= 10 else f"{number:g}"


def about(estimate: Estimate) -> str:
    return f"about {rounded(estimate.value)} ({rounded(estimate.low)} to {rounded(estimate.high)})"


def share(fraction: float) -> str:
    return "under 1%" if fraction < 0.005 else "over 99%" if fraction > 0.995 else f"{fraction:.0%}"


def size(number: float) -> str:
    return f"{number:,}"


def variant(axes: Axes) -> str:
    return ", ".join(f"{name} = {size(v) if type(v) is int else v}" for name, v in axes)


def against(time: Estimate, other: Estimate, other_name: str) -> str:
    """Completes "it is …"."""
    ratio = other.over(time)
    if not (side := ratio.side_of(1)):
        return f"within noise of {other_name}"
    return f"{times(ratio.value**side)} {'faster' if side > 0 else 'slower'} than {other_name}"


def leader(steady: Mapping[str, Estimate], kind: str = "backend") -> str:
    first, *rest = sorted(steady, key=lambda backend: steady[backend].value)
    time = quantity(steady[first].value)
    if not rest:
        return f"{first} takes {time} a call"
    if tied := [name for name in rest if not steady[name].over(steady[first]).side_of(1)]:
        return f"no {kind} is clearly fastest: {first} ({time}) is within noise of {listed(tied)}"
    return (
        f"{first} is fastest, at {time} a call, {against(steady[first], steady[rest[0]], rest[0])}"
    )


def exponent(sweep: Sweep, axis: str) -> str:
    """Completes "it …"."""
    sizes = list(sweep)
    if len(sizes) < FEWEST_SIZES:
        times_taken = (f"{quantity(sweep[n].value)} at {axis} = {size(n)}" for n in sizes)
        return f"takes {listed(times_taken)}"
    slope = growth(sweep)
    basis = f"{slope.low:.2f} to {slope.high:.2f}, from {len(sizes)} sizes"
    if not slope.side_of(0):
        return f"shows no trend beyond noise (exponent {basis})"
    return f"goes as {axis}^{slope.value:.2f} ({basis})"


def crossover(name: str, own: Sweep, other_name: str, other: Sweep, axis: str) -> str | None:
    ratios = {n: other[n].over(own[n]) for n in own if n in other}
    if not ratios:
        return None
    sides = {n: side for n, ratio in ratios.items() if (side := ratio.side_of(1))}
    clear = list(sides)
    turns = [(a, b) for a, b in pairwise(clear) if sides[a] != sides[b]]
    if len(turns) == 1:
        winner, loser = (name, other_name) if sides[clear[-1]] > 0 else (other_name, name)
        found, (start, end) = crossing(ratios, *turns[0]), turns[0]
        if found.high > WIDEST_RANGE * found.low:
            return (
                f"{winner} overtakes {loser} between {axis} = {size(start)} and {size(end)}; "
                "they are too close in between to say where, which more sizes might show"
            )
        return f"{winner} overtakes {loser} at {axis} of {about(found)}"
    parts = [
        f"{word} at {axis} = {listed(map(size, sizes))}"
        for word, side in (("faster", 1), ("slower", -1), ("within noise", 0))
        if (sizes := [n for n in ratios if sides.get(n, 0) == side])
    ]
    verdict = "the lead changes more than once" if turns else "no crossover in the measured range"
    return f"{name} against {other_name}: {verdict} ({'; '.join(parts)})"


def payback(
    cost: Estimate, steady: Estimate, other_cost: Estimate, other: Estimate, *, brief: bool = False
) -> str:
    """When a one-time cost has been earned back by faster calls. Completes "it …"."""
    extra, gain = cost.minus(other_cost), other.minus(steady)
    if not gain.side_of(0):
        return "gains nothing beyond noise per call" + (
            ", so no break-even can be named" if not brief else ""
        )
    if gain.side_of(0) < 0:
        return f"never pays, as each call is {times(steady.over(other).value)} slower"
    calls = [extra.value / gain.value, extra.low / gain.high, extra.high / gain.low]
    value, low, high = (math.ceil(max(1, count)) for count in calls)
    if high == 1:
        return "pays from the first call"
    if value == 1:
        return f"pays from the first call, or within {rounded(high)} calls at worst"
    if high > WIDEST_RANGE * low:
        return f"pays within {rounded(high)} calls" + MISSING * (not brief)
    reach = f" ({rounded(low)} to {rounded(high)})"
    return f"pays after about {rounded(value)} calls" + reach * (not brief)


def one_time_cost(
    results: WorkloadResults, phase: str, backend: str, axes: Axes
) -> Estimate | None:
    return results.estimate(phase, backend, axes) if BACKENDS[backend].compiles else NOTHING


def baselines(results: WorkloadResults, backend: str, axes: Axes) -> list[str]:
    """What a compiled backend has to beat: its own eager mode, and NumPy."""
    own = BACKENDS[backend]
    usable = own.compiles_functions and results.get("steady", backend, axes)
    return [
        name for name in (own.baseline, "numpy") if usable and results.get("steady", name, axes)
    ]


def break_even(results: WorkloadResults, backend: str, other: str, axes: Axes = ()) -> str | None:
    steady = results.across("steady", axes)

    def answer(phase: str) -> str | None:
        cost, other_cost = (one_time_cost(results, phase, name, axes) for name in (backend, other))
        return cost and other_cost and payback(cost, steady[backend], other_cost, steady[other])

    if (cold := answer("compile")) is None:
        return None
    text = f"against {other}, compiling {backend} {cold}"
    if (cached := answer("cached")) is None:
        return text
    text += ", cold or cached" if cached == cold else f"; from a disk cache, it {cached}"
    # What is missing is said once, at the end.
    return text.replace(MISSING, "") + MISSING if MISSING in text else text


def sentence(text: str, context: str = "") -> str:
    """Backend names are never capitalised, so a sentence that starts with one keeps it."""
    text = f"{context}, {text}" if context else text
    first = text.partition(" ")[0].removesuffix(":")
    return (text if first in BACKENDS else text[0].upper() + text[1:]) + "."
