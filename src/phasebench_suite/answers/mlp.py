"""What does compiling a training step buy?"""

from collections.abc import Iterator
from statistics import fmean

from phasebench.model.units import quantity, rounded, supported_digits
from phasebench.report.findings import general, wording
from phasebench.report.findings.advice import Advice
from phasebench.report.findings.contest import Contest
from phasebench.report.findings.estimate import Estimate
from phasebench.report.findings.model import Chart, Curve, Finding, WorkloadResults, dot_chart

ONE = Estimate(1, 1, 1)


def _speed(results: WorkloadResults) -> Iterator[Finding]:
    if not (steady := results.across("steady")):
        return
    rates = {backend: ONE.over(time) for backend, time in steady.items()}
    ranked = dict(sorted(rates.items(), key=lambda item: -item[1].value))
    each = wording.listed(
        f"{name} {rounded(rate.value, supported_digits(rate.value, rate[1:3]))}"
        for name, rate in ranked.items()
    )
    sentences = [f"Steps per second: {each}."]
    for backend in steady:
        for eager in wording.baselines(results, backend, ()):
            if eager != "numpy":
                gain = wording.against(steady[backend], steady[eager], eager)
                sentences.append(f"{backend} is {gain}.")
    for old in steady:
        if (new := results.traits[old].successor) in steady:
            change = wording.against(steady[new], steady[old], f"{old}, its older API")
            sentences.append(f"{new} is {change}.")
    chart = dot_chart("Higher is faster", "steps per second", ranked)
    yield Finding("Training speed", sentences, [chart], ("steady",))


def _whole_run(results: WorkloadResults) -> Iterator[Finding]:
    runs = {b: run for b in results.backends if (run := results.get("whole_run", b))}
    sentences, by_step, by_time = [], [], []
    fits: list[Curve] = []
    for backend, run in runs.items():
        # The curves are in the details, which can be lost.
        if not {"loss", "elapsed", "fit"} <= (extra := run.extra).keys():
            continue
        loss, fit = extra["loss"], extra["fit"]
        sentences.append(
            f"{backend} takes {quantity(extra['elapsed'][-1])} for {len(loss)} steps. The last "
            f"{len(loss[-100:])} have a mean loss of {fmean(loss[-100:]):.3f}, the test loss is "
            f"{extra['test_loss']:.3f}, and the fit's correlation {extra['correlation']:.2f}."
        )
        by_step.append(Curve(backend, backend, list(range(1, len(loss) + 1)), loss))
        by_time.append(Curve(backend, backend, extra["elapsed"], loss))
        x = [index / (len(fit) - 1) for index in range(len(fit))]
        if not fits and "target" in extra:
            fits.append(Curve("target", "", x, extra["target"], variant=1))
        fits.append(Curve(backend, backend, x, fit))
    if sentences:
        charts = [
            Chart("Loss against step", "step", "loss", by_step, "decay"),
            Chart("Loss against time", "seconds", "loss", by_time, "decay"),
            Chart("The fitted curve", "x", "y", fits, "plain"),
        ]
        yield Finding("A whole run", sentences, charts, ("whole_run",))


def findings(results: WorkloadResults) -> Iterator[Finding]:
    yield from _speed(results)
    yield from general.break_even(results, [()])
    yield from _whole_run(results)


def answer(results: WorkloadResults) -> Advice | None:
    contest = Contest.of_backends(results)
    title = "One warm training step; further left is faster"
    return general.fastest(contest, title, "step") if contest.sizes else None
