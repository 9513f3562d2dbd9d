"""A finding says what the data says, and no more."""

import re
from dataclasses import replace
from itertools import product

import pytest
from generated import generate, make_repository
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_cell

from phasebench.errors import Status
from phasebench.model import phases
from phasebench.model.units import interval, times
from phasebench.report.findings import sections, wording
from phasebench.report.findings.estimate import NOTHING, Estimate, growth
from phasebench.report.site import places
from phasebench.report.site.tables import Tables
from phasebench.results.result import Result

pytestmark = pytest.mark.fast


def near(value):
    return Estimate(value, value / 1.1, value * 1.1)


def sweep(*values):
    return {10**power: near(value) for power, value in enumerate(values, 1)}


@pytest.mark.parametrize(
    ("cost", "steady", "expected"),
    [
        (50, 0.5, "pays after about 100 calls (71 to 150)"),
        (0.1, 0.5, "pays from the first call"),
        (50, 0.9, "gains nothing beyond noise"),
        (50, 2, "never pays, as each call is 2.0× slower"),
    ],
)
def test_payback(cost, steady, expected):
    assert expected in wording.payback(near(cost), near(steady), NOTHING, near(1))


def took_turns(group, factor):
    """Its samples swing threefold with the machine, and stay in step with those of its group."""
    samples = [factor * swing for swing in (1, 3, 2, 1, 3, 1, 2, 3, 1, 2)]
    cell, turns = make_cell("", "numpy"), list(range(10))
    return Estimate.of(Result.measured(cell, phases.STEADY, samples, group=group, turns=turns))


def test_cells_that_took_turns_are_ranked_by_those_turns():
    fast, slow, apart = took_turns("a", 1), took_turns("a", 1.2), took_turns("b", 1.2)
    assert wording.against(fast, slow, "b") == "1.20× faster than b"
    assert 1.2 / 1.1 < slow.over(fast).low < slow.over(fast).high < 1.2 * 1.1
    assert wording.against(fast, apart, "b") == "within noise of b"


def test_the_shared_turns_name_no_winner_that_the_figures_contradict():
    cell, turns = make_cell("", "numpy"), list(range(11))
    spiky = Result.measured(cell, phases.STEADY, [1] * 10 + [100], 1, 10, group="a", turns=turns)
    level = Result.measured(cell, phases.STEADY, [2] * 10, 1, 2, group="a", turns=turns[:10])
    assert Estimate.of(spiky).over(Estimate.of(level)).side_of(1) == 0


def test_a_range_that_says_nothing_gives_way_to_its_worst_case():
    assert (
        wording.payback(near(50), near(0.8), NOTHING, near(1))
        == "pays after about 250 calls (1,900 at worst)"
    )


def test_growth():
    slope = growth(sweep(1, 100, 10_000))
    assert slope.low < slope.value == pytest.approx(2) and slope.high < 2.1
    assert "no trend beyond noise" in wording.exponent(sweep(1, 1.1, 1.15), "n")
    assert wording.exponent(sweep(1, 9), "n") == "takes 1.00 s at n = 10 and 9.0 s at n = 100"
    bending = wording.exponent(sweep(1, 2.5, 100, 100_000), "n")
    assert bending == "follows no one power of n: the exponent runs from 0.4 to 3.0"


@pytest.mark.parametrize(
    ("ratio", "low", "high", "expected"),
    [
        (38.207, 30.1, 48.5, "38× (30 to 48)"),
        (167.5, 84.302, 333, "170× (84 to 330)"),
        (85_600, 11, 539_286, "86,000× (11 to 540,000)"),
        (1.0523, 1.031, 1.074, "1.05× (1.03 to 1.07)"),
        (1.0523, 1.049, 1.056, "1.052× (1.049 to 1.056)"),
    ],
)
def test_a_ratio_has_the_digits_that_its_interval_supports(ratio, low, high, expected):
    assert f"{times(ratio, (low, high))} ({interval(low, high)})" == expected


def test_the_suites_findings_recover_what_was_put_into_the_data(tmp_path):
    (commit,) = make_repository(tmp_path / "p", ["Only"])
    store = generate(tmp_path / "p", [commit], profile="full")
    records = store.read(store.files()[0]).current.values()
    found = sections(records)
    text = "\n".join(s for section in found for each in section.findings for s in each.sentences)
    for expected in (
        "Steps per second: jax-jit 2,000",
        "jax-jit is 20× faster than jax-eager.",
        "Against jax-eager, compiling jax-jit pays after about 95 calls",
        "From a disk cache, it pays after about 10 calls",
        "for 500 steps. The last 100 have a mean loss of 0.002",
        "compiling and loading",
        "goes as count^2.0",
        "With one more vector than 10,000 on jax-jit",
        "rolled shows no trend beyond noise",
        "unrolled goes as iterations^2.0",
        "On jax-jit at 200x300, unrolling 100 iterations makes a call 2.0× faster",
    ):
        assert expected in text
    assert max(text.splitlines(), key=lambda line: len(line.split())).count(" ") < 32
    tables = {t.title: t for section in found for each in section.findings for t in each.rankings}
    fastest = [row[:2] for row in tables["One warm call, float64 with transfer"].rows]
    assert fastest[2:4] == [["100", "numpy"], ["300", "jax-jit"]]


def test_a_skip_names_the_variants_and_phases_that_it_covers(tmp_path):
    (commit,) = make_repository(tmp_path / "p", ["Only"])
    store = generate(tmp_path / "p", [commit], profile="full")
    records = store.read(store.files()[0]).current
    for name in [name for name in records if re.search(r"Stack.time_compile.*jit'.*host", name)]:
        records[name] = replace(records[name], status=Status.SKIPPED, reason="it compiles nothing")
    found = sections(records.values())
    skips = {section.results.workload: Tables(section.results).skips() for section in found}
    place = skips["stacking.Stack"]["it compiles nothing"]
    assert place == "jax-jit (strategy host; phase compile)"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["skipped", "measured", "undeclared"]), min_size=18, max_size=18))
def test_a_note_takes_in_its_cells_and_none_that_has_a_figure(fates):
    facets = product(("numpy", "jax-jit"), (1, 2, 3), ("setup", "compile", "steady"))
    points = [tuple(zip(("backend", "n", "phase"), each, strict=True)) for each in facets]
    some, others = (
        [point for point, fate in zip(points, fates, strict=True) if fate == wanted]
        for wanted in ("skipped", "measured")
    )
    boxes = list(places._boxes(some, others)) if some else []
    named = {point for point in some + others if any(places._holds(box, point) for box in boxes)}
    assert named == set(some)
