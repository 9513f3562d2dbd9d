"""From what size does JAX beat NumPy?"""

from collections.abc import Iterator, Mapping

from phasebench.backends.catalogue import BACKENDS
from phasebench.model.units import quantity
from phasebench.report.findings import advice, wording
from phasebench.report.findings.estimate import Sweep
from phasebench.report.findings.model import Advice, Axes, Chart, Curve, Finding, WorkloadResults

TRANSFER = {"device": "without transfer", "host": "with transfer"}
PEERS = ("numpy", "scipy")
ONE_TIME = "compiling and loading"


def _contenders(results: WorkloadResults) -> list[str]:
    """Eager and jitted eigh are the same routine, so the sentences name one of them."""
    compiled = [name for name in results.backends if BACKENDS[name].compiles_functions]
    return compiled or [name for name in results.backends if BACKENDS[name].compiles]


def _crossovers(results: WorkloadResults) -> Iterator[Finding]:
    sentences, charts = [], []
    for dtype in results.values("dtype"):
        curves: list[Curve] = []
        for number, (data, label) in enumerate(TRANSFER.items()):
            own = results.sweep_curves("steady", "n", label, number, dtype=dtype, data=data)
            # On the host there is nothing to transfer, so a second curve would say nothing.
            drawn = {curve.backend for curve in curves}
            for curve in own:
                if not BACKENDS[curve.backend].transfers:
                    curve.name = curve.backend
                if BACKENDS[curve.backend].transfers or curve.backend not in drawn:
                    curves.append(curve)
            for backend in _contenders(results):
                for peer in PEERS:
                    ours, theirs = (
                        results.sweep("steady", name, "n", dtype=dtype, data=data)
                        for name in (backend, peer)
                    )
                    if text := wording.crossover(backend, ours, peer, theirs, "n"):
                        sentences.append(wording.sentence(text, f"in {dtype} {label}"))
        charts.append(Chart(f"One warm call, {dtype}", "n", "seconds", curves))
    if not any(chart.curves for chart in charts):
        return
    if not sentences:
        sentences.append("No crossover can be named without JAX and NumPy at the same sizes.")
    elif "float32" in results.values("dtype") and "numpy" in results.backends:
        sentences.append("NumPy computes float32 eigh in double, so SciPy is the fair peer there.")
    yield Finding("The crossover size", sentences, charts, ("steady",))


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
    if {"setup", "compile", "steady"} <= found.keys() and BACKENDS[backend].compiles_functions:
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
                f"{quantity(total)}: {shares}."
            )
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
    yield from _crossovers(results)
    yield from _naive_timing(results)


def _wins(sweeps: Mapping[str, Sweep], contenders: list[str]) -> Iterator[str]:
    for name in filter(sweeps.__contains__, contenders):
        if parts := [
            f"{peer} {advice.sizes_won(sweeps[name], sweeps[peer], 'n')}"
            for peer in PEERS
            if sweeps[name].keys() & sweeps.get(peer, {})
        ]:
            yield f"{name} clearly beats {', and '.join(parts)}"


def answer(results: WorkloadResults) -> Advice | None:
    for dtype, data in dict.fromkeys((dict(a)["dtype"], dict(a)["data"]) for a in results.variants):
        fixed = {"dtype": dtype, "data": data}
        names = [
            n for n in results.backends if not BACKENDS[n].compiles or n in _contenders(results)
        ]
        sweeps = {n: sweep for n in names if (sweep := results.sweep("steady", n, "n", **fixed))}
        if sweeps:
            largest = max(size for sweep in sweeps.values() for size in sweep)
            compiling = advice.compiling(results, (("n", largest), *fixed.items()), sweeps)
            first, *rest = *_wins(sweeps, _contenders(results)), advice.choice_by_size(sweeps, "n")
            sentence = advice.joined(
                f"in {dtype}, {first}",
                *rest,
                (f"at n = {largest:,}, {compiling}" if compiling else ""),
            )
            curves = [
                c for c in results.sweep_curves("steady", "n", **fixed) if c.backend in sweeps
            ]
            title = f"One warm call on an n × n matrix, {dtype}, {TRANSFER[data]}"
            return Advice(sentence, Chart(title, "n", "seconds", curves))
    return None
