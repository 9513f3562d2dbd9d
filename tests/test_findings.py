"""A finding says what the data says, and no more."""

import re
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_cell

from calibration.generated import generate, make_repository
from phasebench.errors import Status
from phasebench.model import phases
from phasebench.report.findings import advice, sections, wording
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
    ("ours", "expected"),
    [
        ((10, 10, 0.1), "a overtakes b at n of about 320 (290 to 350)"),
        ((0.1, 1, 10), "b overtakes a at n of about 100 (83 to 120)"),
        ((2, 3, 4), "no crossover in the measured range (slower at n = 10, 100 and 1,000)"),
        ((1.1, 0.9, 0.5), "range (faster at n = 1,000; within noise at n = 10 and 100)"),
        ((2, 0.5, 2), "the lead changes more than once"),
    ],
)
def test_crossover(ours, expected):
    assert expected in wording.crossover("a", sweep(*ours), "b", sweep(1, 1, 1), "n")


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


def test_a_range_that_says_nothing_gives_way_to_what_is_missing():
    assert "a closer figure needs" in wording.payback(near(50), near(0.8), NOTHING, near(1))
    close = wording.crossover("a", sweep(2, 1.05, 0.95, 0.5), "b", sweep(1, 1, 1, 1), "n")
    assert "between n = 10 and 10,000; they are too close" in close


def test_growth():
    slope = growth(sweep(1, 100, 10_000))
    assert slope.low < slope.value == pytest.approx(2) and slope.high < 2.1
    assert "no trend beyond noise" in wording.exponent(sweep(1, 1.1, 1.15), "n")
    assert wording.exponent(sweep(1, 9), "n") == "takes 1.00 s at n = 10 and 9.00 s at n = 100"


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
        "from a disk cache, it pays after about 10 calls",
        "for 500 steps. The last 100 have a mean loss of 0.002",
        "In float64 with transfer, jax-jit overtakes scipy at n of about 200 (",
        "compiling and loading",
        "and goes as count^2.00",
        "With one more vector on jax-jit",
        "rolled shows no trend beyond noise",
        "unrolled goes as iterations^2.00",
        "for 20 iterations it pays from the first call",
        "for 100 iterations it pays after about 96,000 calls",
    ):
        assert expected in text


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


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ((10, 1, 0.1), "use b for the smallest sizes and a from n = 1,000"),
        ((0.1, 0.1, 0.5), "use a at every size measured (n = 10 to 1,000)"),
        ((1, 1, 1), "use a or b at every size measured (n = 10 to 1,000)"),
        ((0.1, 0.1), "use a at every size measured (n = 10 to 100)"),
    ],
)
def test_what_to_use_from_what_size(ours, expected):
    assert advice.choice_by_size({"a": sweep(*ours), "b": sweep(1, 1, 1)}, "n") == expected


def test_one_contender_is_no_recommendation():
    found = advice.choice_by_size({"a": sweep(1, 2)}, "n")
    assert found == "only a was measured, and it takes 2.00 s at n = 100"


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ((1, 1, 2), "at no size"),
        ((0.5, 0.5), "at every size"),
        ((1, 0.5, 0.5), "from n = 100"),
        ((0.5, 1, 0.5), "only at n = 10 and 1,000"),
    ],
)
def test_the_sizes_at_which_one_clearly_wins(ours, expected):
    assert advice.sizes_won(sweep(*ours), sweep(1, 1, 1), "n") == expected


def test_quick_alone_answers_the_five_questions(tmp_path):
    store = generate(tmp_path / "p", make_repository(tmp_path / "p", ["Only"]), profile="quick")
    found = sections(store.read(store.files()[0]).current.values())
    answers = {each.results.workload: each.answer for each in found}
    for workload, words in {
        "mlp.DeepMLP": "against numpy, 1.00 s of compiling on jax-jit pays after about 2,000 calls",
        "mlp.WideMLP": "Use jax-jit, which at 500 µs a step is 2.0× faster than numpy",
        "eigh.Eigh": "for the smallest sizes and jax-jit from n = 300",
        "stacking.Stack": "jax-jit compile for 25.0 s at 100 and 22,500 s at 3,000 vectors",
        "loops.Mandelbrot": "Unrolling 100 iterations makes jax-jit compile for 25.0 s in place of",
    }.items():
        assert words in answers[workload].sentence
        assert "use " in answers[workload].sentence.lower() and answers[workload].chart.curves


def test_no_two_curves_of_an_answer_look_alike(tmp_path):
    store = generate(tmp_path / "p", make_repository(tmp_path / "p", ["Only"]))
    found = sections(store.read(store.files()[0]).current.values())
    charts = [each.answer.chart for each in found if each.answer]
    looks = [[(c.backend, c.variant) for c in chart.curves] for chart in charts]
    assert len(looks) == 6 and all(len(set(each)) == len(each) for each in looks)


def test_where_jax_never_wins_no_answer_recommends_it(tmp_path):
    def slow_jax(_, cell, phase):
        return 100 if cell.backend.compiles else 1

    store = generate(tmp_path / "p", make_repository(tmp_path / "p", ["Only"]), slow_jax)
    found = sections(store.read(store.files()[0]).current.values())
    answers = {each.results.workload: each.answer.sentence for each in found if each.answer}
    assert answers["eigh.Eigh"].startswith(
        "In float32, jax-jit clearly beats numpy at no size, and scipy at no size; use numpy"
    )
    assert "eager" not in answers["eigh.Eigh"]
    assert "use numpy at every size measured (count = 10 to 3,000)" in answers["stacking.Stack"]
