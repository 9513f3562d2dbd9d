"""From what size does JAX beat NumPy?"""

from collections.abc import Iterator
from itertools import product, takewhile

from phasebench.model.units import quantity
from phasebench.report.findings import general, wording
from phasebench.report.findings.advice import Advice, Fact
from phasebench.report.findings.contest import Contest, Rival
from phasebench.report.findings.model import Axes, Chart, Curve, Finding, WorkloadResults

TRANSFER = {"device": "without transfer", "host": "with transfer"}
PEERS = {"numpy": "NumPy", "scipy": "SciPy"}
ONE_TIME = "compiling and loading"


def _contenders(results: WorkloadResults) -> list[str]:
    """Eager and jitted eigh are the same routine, so the answer names one of them."""
    traits = [results.traits[name] for name in results.contenders]
    compiled = [each.name for each in traits if each.compiles_functions]
    return compiled or [each.name for each in traits if each.compiles]


def _contests(results: WorkloadResults) -> Iterator[tuple[Contest, str]]:
    """Yield one for each precision and place of the data, with the words for those."""
    plain = [name for name in results.contenders if not results.traits[name].compiles]
    for dtype, data in product(results.values("dtype"), results.values("data")):
        held = {"dtype": dtype, "data": data}
        rivals = [Rival(name, name, held) for name in (*plain, *_contenders(results))]
        if (contest := Contest(results, rivals, "n")).sizes:
            yield contest, f"{dtype} {TRANSFER.get(data, data)}"


def _parts(results: WorkloadResults, backend: str, axes: Axes) -> dict[str, float]:
    """From the finer phases where they were measured, and else from the main three."""
    known = ("generate", "transfer", "first_call", "setup", "compile", "steady")
    found = {p: each.value for p in known if (each := results.estimate(p, backend, axes))}
    if {"generate", "transfer", "first_call", "steady"} <= found.keys():
        return {
            "making the matrix": found["generate"],
            "transfer": found["transfer"],
            ONE_TIME: max(0, found["first_call"] - found["steady"]),
            "eigh itself": found["steady"],
        }
    if {"setup", "compile", "steady"} <= found.keys() and results.traits[
        backend
    ].compiles_functions:
        return {
            "making and placing the matrix": found["setup"],
            "compiling": found["compile"],
            "eigh itself": found["steady"],
        }
    return {}


def _naive_timing(results: WorkloadResults) -> Iterator[Finding]:
    sentences, charts = [], []
    for backend in _contenders(results):
        dtype = results.values("dtype")[0]
        sizes = {
            dict(axes)["n"]: parts
            for axes in results.variants
            if axes[1:] == (("dtype", dtype), ("data", "device"))
            and (parts := _parts(results, backend, axes))
        }
        if not sizes:
            continue
        sizes = {n: parts for n, parts in sizes.items() if parts.keys() == sizes[min(sizes)].keys()}
        for n in dict.fromkeys((min(sizes), max(sizes))):
            total = sum(sizes[n].values())
            parts = sizes[n]
            shares = wording.listed(f"{wording.share(parts[p] / total)} {p}" for p in parts)
            sentences.append(
                f"Timed naively, a first call on {backend} at n = {n:,} in {dtype} adds up to "
                f"{quantity(total, within=(total / 2, total * 2))}."
            )
            sentences.append(f"That is {shares}.")
        labels = [f"n = {n:,}" for n in sizes]
        curves = [
            Curve(part, "", [100 * p[part] / sum(p.values()) for p in sizes.values()], labels)
            for part in sizes[min(sizes)]
        ]
        charts.append(Chart(f"A first call on {backend}", "% of the time", "", curves, "parts"))
    if sentences:
        phases = ("setup", "generate", "transfer", "compile", "first_call", "steady")
        yield Finding("What a naive timing measures", sentences, charts, phases)


def findings(results: WorkloadResults) -> Iterator[Finding]:
    contests = {f"One warm call, {words}": contest for contest, words in _contests(results)}
    yield from general.rankings("The crossover size", contests)
    yield from _naive_timing(results)


def _wins(contest: Contest, rival: str, peer: str) -> dict[int, bool]:
    """Return whether the rival is surely the faster, at each size where both have a figure."""
    return {
        size: figures[peer].over(figures[rival]).side_of(1) > 0
        for size, figures in contest.figures.items()
        if rival in figures and peer in figures
    }


def _winning_sizes(contest: Contest, wins: dict[int, bool]) -> list[int]:
    """Return the sizes at which it wins without a break, up to the largest that was compared."""
    downwards = [size for size in reversed(contest.sizes) if size <= max(wins)]
    return sorted(takewhile(wins.get, downwards))


def _clause(contest: Contest, wins: dict[int, bool], peer: str) -> str:
    """Completes "JAX …"."""
    sizes = _winning_sizes(contest, wins)
    if sizes and sizes[-1] == contest.sizes[-1]:
        return f"beats {peer} from n = {sizes[0]:,}"
    if sizes:
        return f"beats {peer} at n = {sizes[-1]:,}"
    if len(wins) == len(contest.sizes) and not any(wins.values()):
        return f"never beats {peer}"
    return f"does not beat {peer} at n = {max(wins):,}"


def answer(results: WorkloadResults) -> Advice | None:
    contest, words = next(_contests(results), (None, ""))
    if contest is None:
        return None
    title = f"One warm call on an n × n matrix, {words}"
    dtype = next(iter(contest.rivals.values())).held["dtype"]
    rival = next((name for name in _contenders(results) if name.startswith("jax")), "")
    wins = {peer: found for peer in PEERS if (found := _wins(contest, rival, peer))}
    if not wins:
        return general.fastest(contest, title, context=f"in {dtype}")
    sizes = {peer: _winning_sizes(contest, own) for peer, own in wins.items()}
    clauses = [_clause(contest, own, PEERS[peer]) for peer, own in wins.items()]
    link = " and " if len(set(map(bool, sizes.values()))) == 1 else " but "
    sentence = f"In {words.removesuffix(' without transfer')}, JAX {link.join(clauses)}"
    if dtype == "float32" and "numpy" in wins:
        sentence += "; NumPy computes in double"
    chart = contest.chart(title)
    chart.marks = [
        contest.mark(rival, own[0], f"{rival} first beats {peer}, at n = {own[0]:,}")
        for peer, own in sizes.items()
        if own
    ]
    return Advice.of(Fact("crossover", f"{sentence}.", {"beats_at": sizes}), contest, [chart])
