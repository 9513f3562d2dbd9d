"""The clauses of a family's one-sentence answer: what to use, and whether compiling pays."""

from collections.abc import Container, Mapping

from ...backends.catalogue import BACKENDS
from ...model.units import quantity
from . import wording
from .estimate import Estimate, Sweep
from .model import Axes, WorkloadResults


def _level_with(steady: Mapping[str, Estimate], name: str) -> bool:
    return all(steady[name].over(other).side_of(1) <= 0 for other in steady.values())


def choice(steady: Mapping[str, Estimate], unit: str = "a call") -> str:
    first, *rest = sorted(steady, key=lambda name: steady[name].value)
    time = f"{quantity(steady[first].value)} {unit}"
    if not rest:
        return f"{first} takes {time}"
    if tied := [name for name in rest if _level_with(steady, name)][:2]:
        return f"use {wording.listed([first, *tied], 'or')}, which are level at about {time}"
    lead = wording.against(steady[first], steady[rest[0]], rest[0])
    return f"use {first}, which at {time} is {lead}"


def choice_by_size(sweeps: Mapping[str, Sweep], axis: str) -> str:
    """A choice holds up to the size at which another is surely faster."""
    if len(sweeps) == 1:
        ((name, sweep),) = sweeps.items()
        largest = f"{quantity(sweep[max(sweep)].value)} at {axis} = {wording.size(max(sweep))}"
        return f"only {name} was measured, and it takes {largest}"
    ranges: list[tuple[list[str], float]] = []  # each with the size at which it starts
    sizes = []
    for size in sorted({size for sweep in sweeps.values() for size in sweep}):
        steady = {name: sweep[size] for name, sweep in sweeps.items() if size in sweep}
        best = [n for n in sorted(steady, key=lambda n: steady[n].value) if _level_with(steady, n)]
        chosen = ranges[-1][0] if ranges else []
        if kept := [name for name in chosen if name in best]:
            ranges[-1] = kept, ranges[-1][1]
        elif unmeasured := [name for name in chosen if name not in steady]:
            # Nothing beats a choice at a size where it has no figure.
            ranges[-1] = unmeasured, ranges[-1][1]
            continue
        elif best:
            ranges.append((best, size))
        sizes.append(size)
    (smallest, _), *larger = ((" or ".join(names[:2]), size) for names, size in ranges)
    if not larger:
        span = " to ".join(map(wording.size, dict.fromkeys((sizes[0], sizes[-1]))))
        return f"use {smallest} at every size measured ({axis} = {span})"
    later = [f"{names} from {axis} = {wording.size(size)}" for names, size in larger]
    return f"use {wording.listed([f'{smallest} for the smallest sizes', *later])}"


def sizes_won(own: Sweep, other: Sweep, axis: str) -> str:
    """Completes "it beats the other …"."""
    shared = [size for size in own if size in other]
    won = [size for size in shared if other[size].over(own[size]).side_of(1) > 0]
    if not won:
        return "at no size"
    if won == shared:
        return "at every size"
    if won == shared[-len(won) :]:
        return f"from {axis} = {wording.size(won[0])}"
    return f"only at {axis} = {wording.listed(map(wording.size, won))}"


def compiling(results: WorkloadResults, axes: Axes = (), among: Container[str] = BACKENDS) -> str:
    """For the fastest backend that compiles, against the fastest that does not."""
    steady = results.across("steady", axes)
    ranked = sorted((name for name in steady if name in among), key=lambda n: steady[n].value)
    compiled = [
        n for n in ranked if BACKENDS[n].compiles_functions and results.get("compile", n, axes)
    ]
    plain = [name for name in ranked if not BACKENDS[name].compiles_functions]
    if not (compiled and plain):
        return ""
    costs = [wording.one_time_cost(results, "compile", each[0], axes) for each in (compiled, plain)]
    if not (costs[0] and costs[1]):
        return ""
    pays = wording.payback(costs[0], steady[compiled[0]], costs[1], steady[plain[0]], brief=True)
    return f"against {plain[0]}, {quantity(costs[0].value)} of compiling on {compiled[0]} {pays}"


def joined(*clauses: str) -> str:
    return wording.sentence("; ".join(filter(None, clauses)))
