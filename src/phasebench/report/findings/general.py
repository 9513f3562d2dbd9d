"""What can be said of any workload: the fastest backend and variant, break-even and growth."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from ...model.units import quantity
from . import wording
from .advice import Advice, Fact
from .contest import Contest, Rival
from .estimate import Gain
from .model import Axes, Chart, Finding, WorkloadResults
from .payback import Payback, Totals, calls_up_to
from .ranking import ranking_of

# Past this many, the table says the rest.
MOST_VARIANTS = 6
MOST_CALLS = 10**6
# An error is worth a caveat if it is this many times another, and more than rounding in float32.
LESS_EXACT, ROUNDING = 10, 1e-7


def _context(held: Mapping[str, Any] | Axes) -> str:
    return f"with {wording.variant(tuple(dict(held).items()))}" if held else ""


def _titled(title: str, held: Mapping[str, Any] | Axes) -> str:
    return ", ".join(filter(None, [title, wording.variant(tuple(dict(held).items()))]))


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def size_axis(results: WorkloadResults) -> str | None:
    """Return the axis of positive numbers that has the most values, if any has several."""
    sizes = {axis: results.values(axis) for axis in results.axis_names}
    usable = [
        a for a, own in sizes.items() if len(own) > 1 and all(_is_number(v) and v > 0 for v in own)
    ]
    return max(usable, key=lambda axis: len(sizes[axis]), default=None)


def _held(results: WorkloadResults, *free: str | None) -> list[dict[str, Any]]:
    """Return each combination of the other axes that was tried."""
    held = (tuple(pair for pair in axes if pair[0] not in free) for axes in results.tried)
    return [dict(each) for each in dict.fromkeys(held)]


def fastest(contest: Contest, title: str, unit: str = "call", context: str = "") -> Advice:
    """Say what is fastest at the largest size where that is known, and when its compile pays."""
    chart = contest.chart(title)
    row = next((each for each in reversed(contest.rows) if each.time), None)
    if row is None or row.time is None:
        unknown = Fact("unknown", wording.sentence("what is fastest is not known", context))
        return Advice.of(unknown, contest, [chart])
    best = [row.fastest, *row.ties]
    names = wording.listed(best, "or") if len(best) <= 3 else f"any of {len(best)} that tie"
    text = f"the fastest {unit} takes {row.time.as_time}, on {names}"
    if not (row.ties or row.next):
        text = f"a {unit} takes {row.time.as_time} on {row.fastest}"
    payback = next(filter(None, (Payback.of(contest, name, row.size) for name in best)), None)
    if payback:
        found, whose = payback.break_even, f"and {payback.own.backend}'s" if row.ties else "whose"
        outcome = wording.pays(found, unit) if found.gain is Gain.PAYS else "does not pay"
        cost = payback.own.cost.as_time
        text += f", {whose} compile of {cost} {outcome} against {payback.other.name}"
    place = f"at {contest.axis} = {wording.size(row.size)}" if contest.axis else ""
    sentence = wording.sentence(text, " ".join(filter(None, [context, place])))
    numbers = {"size": row.size, "fastest": row.fastest, "ties": row.ties, "time": row.time}
    numbers["break_even"] = payback.break_even if payback else None
    charts = [chart, payback.chart(unit) if payback else None]
    return Advice.of(Fact("fastest", sentence, numbers), contest, charts)


def rankings(title: str, contests: Mapping[str, Contest]) -> Iterator[Finding]:
    """Yield a finding with a table and a chart for each contest. They come by their titles."""
    shown = [(name, each) for name, each in contests.items() if each.sizes][:MOST_VARIANTS]
    if shown:
        charts = [each.chart(name) for name, each in shown]
        tables = [ranking_of(each, name) for name, each in shown]
        yield Finding(title, [], charts, ("steady",), rankings=tables)


def _paybacks(results: WorkloadResults, axes: Axes) -> Iterator[Payback]:
    for backend in results.backends:
        for name in wording.baselines(results, backend, axes):
            own, other = (Totals.of(results, each, each, axes) for each in (backend, name))
            if own and other and own.cost.value:
                yield Payback(own, other)


def break_even(results: WorkloadResults, variants: list[Axes]) -> Iterator[Finding]:
    sentences, charts = [], []
    for axes in variants:
        paybacks = list(_paybacks(results, axes))
        for each in paybacks:
            own, other = each.own, each.other
            cold = wording.payback(own.cost, own.steady, other.cost, other.steady)
            text = f"against {other.name}, compiling {own.name} {cold}"
            sentences.append(wording.sentence(text, _context(axes)))
            cached, theirs = (results.estimate("cached", t.backend, axes) for t in (own, other))
            if cached and each.mark and (theirs or not other.cost.value):
                warm = wording.payback(cached, own.steady, theirs or other.cost, other.steady)
                sentences.append(f"From a disk cache, it {warm}.")
        marks = [each.mark for each in paybacks if each.mark]
        calls = calls_up_to(max([MOST_CALLS, *(10 * mark["x"] for mark in marks)]))
        shown = {t.name: t for each in paybacks for t in (each.own, each.other)}
        curves = [totals.curve(calls) for totals in shown.values()]
        title = _titled("Compiling plus all calls", axes)
        charts.append(Chart(title, "calls", "seconds", curves, "totals", marks=marks))
    if sentences:
        yield Finding("When compiling pays", sentences, charts, ("compile", "cached", "steady"))


def _named(axis: str, value: object) -> str:
    return value if isinstance(value, str) else f"{axis} = {value}"


def _errors_in_words(contest: Contest, names: Iterable[str]) -> str:
    errors, figures = contest.errors(), contest.figures[contest.sizes[-1]]
    parts = [
        f"{name} takes {figures[name].as_time} with an error of {quantity(errors[name], 'error')}"
        for name in list(names)[:MOST_VARIANTS]
    ]
    return wording.listed(parts)


def _inexactness(contest: Contest) -> list[str]:
    errors = contest.errors()
    if len(errors) < 2:
        return []
    fastest, closest = next(iter(errors)), min(errors, key=lambda name: errors[name])
    if errors[fastest] <= LESS_EXACT * max(errors[closest], ROUNDING):
        return []
    return [f"The fastest is less exact: {_errors_in_words(contest, [fastest, closest])}."]


def _fastest_variants(results: WorkloadResults, sized: str | None) -> Iterator[Finding]:
    for axis in results.axis_names:
        values = results.values(axis)
        if len(values) < 2 or _is_number(values[0]):
            continue
        contests, sentences = {}, []
        for backend, held in product(results.backends, _held(results, axis, sized)):
            rivals = [Rival(_named(axis, v), backend, held | {axis: v}) for v in values]
            contest, title = Contest(results, rivals, sized), _titled(f"On {backend}", held)
            if contest.has_rivals:
                contests[title] = contest
                if len(errors := contest.errors()) > 1:
                    sentences.append(f"{title}, {_errors_in_words(contest, errors)}.")
        for finding in rankings(f"The fastest {axis}", contests):
            yield replace(finding, sentences=sentences[:MOST_VARIANTS])


def _growth(results: WorkloadResults, axis: str, helds: list[dict[str, Any]]) -> Iterator[Finding]:
    sentences, charts = [], []
    for held, phase in product(helds, ("steady", "compile")):
        for backend in results.backends:
            sweep = results.sweep(phase, backend, axis, **held)
            if len(sweep) >= wording.FEWEST_SIZES:
                text = f"{phase} time on {backend} {wording.exponent(sweep, axis)}"
                sentences.append(wording.sentence(text, _context(held)))
        curves = results.sweep_curves(phase, axis, **held)
        charts.append(Chart(_titled(f"{phase.capitalize()} time", held), axis, "seconds", curves))
    if sentences:
        yield Finding(f"Growth with {axis}", sentences, charts, ("compile", "steady"))


def findings(results: WorkloadResults) -> Iterator[Finding]:
    axis = size_axis(results)
    helds = _held(results, axis)
    contests = {
        _titled("One warm call", held): contest
        for held in helds
        if (contest := Contest.of_backends(results, axis, **held)).has_rivals
    }
    yield from rankings("The fastest backend", contests)
    yield from _fastest_variants(results, axis)
    # The largest size of each variant speaks for it.
    largest = {tuple(pair for pair in axes if pair[0] != axis): axes for axes in results.variants}
    yield from break_even(results, list(largest.values())[:MOST_VARIANTS])
    if axis:
        yield from _growth(results, axis, helds[:MOST_VARIANTS])


def answer(results: WorkloadResults) -> Advice | None:
    """Named variants are rivals. Other axes of numbers are not, and keep their largest values."""
    axis = size_axis(results)
    named = [
        a for a in results.axis_names if a != axis and not all(map(_is_number, results.values(a)))
    ]
    for held in reversed(_held(results, axis, *named)):
        variants = [each for each in _held(results, axis) if each.items() >= held.items()]
        varying = [name for name in named if len({each[name] for each in variants}) > 1]
        rivals = []
        for variant, backend in product(variants, results.contenders):
            suffix = ", ".join(_named(name, variant[name]) for name in varying)
            rivals.append(Rival(f"{backend} ({suffix})" if suffix else backend, backend, variant))
        contest = Contest(results, rivals, axis)
        if contest.sizes:
            shown = {name: value for name, value in held.items() if len(results.values(name)) > 1}
            found = fastest(contest, _titled("One warm call", shown), context=_context(shown))
            return replace(found, remarks=_inexactness(contest))
    return None
