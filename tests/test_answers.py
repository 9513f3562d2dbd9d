"""An answer advises only as far as its trusted figures go, and names what it lacks."""

import random
from dataclasses import replace

import pytest
from support import make_cell

from calibration.generated import generate, make_repository
from phasebench.model import phases
from phasebench.report.findings import sections
from phasebench.report.findings.claims import Choice, Leads, Payback
from phasebench.report.site.tables import Tables
from phasebench.results.result import Result
from phasebench_suite.answers.stacking import Cliff

pytestmark = pytest.mark.fast


def measured(backend, value, phase=phases.STEADY, **axes):
    samples = [value * (1 + step / 150) for step in range(-4, 5)]
    return Result.measured(make_cell("", backend, **axes), phase, samples)


def answer_to(results):
    (section,) = sections(results)
    return section.answer


def over_sizes(**sweeps):
    """A negative time is a disturbed one."""
    results = []
    for backend, sweep in sweeps.items():
        for power, value in enumerate(sweep, 1):
            result = measured(backend, abs(value), n=10**power)
            results.append(result.as_disturbed("busy") if value < 0 else result)
    return results


@pytest.mark.parametrize(
    ("scipy", "expected"),
    [
        ((10, 10, 0.1), "Use scipy at n = 1,000, and numpy for n = 10 to 100."),
        ((0.1, 0.1, 0.5), "Use scipy for n = 10 to 1,000."),
        ((1, 1, 1), "Use numpy or scipy for n = 10 to 1,000: they tie."),
        ((0.1, 1, 1), "Use numpy or scipy from n = 100, where they tie, and scipy at n = 10."),
        ((0.1, -5, 0.1), "Use scipy at n = 1,000, and scipy at n = 10."),
        ((0.1, 0.1), "Use scipy for n = 10 to 100."),
        ((-5, -5, -5), "Nothing can be recommended yet, for want of a trusted figure for scipy."),
    ],
)
def test_what_to_use_from_what_size(scipy, expected):
    assert answer_to(over_sizes(numpy=(1, 1, 1), scipy=scipy)).sentences == [expected]


def test_the_slowest_is_not_recommended_because_the_others_were_disturbed():
    fast = measured("jax-jit", 1).as_disturbed("busy")
    answer = answer_to([measured("numpy", 50), measured("scipy", 90), fast])
    assert "use" not in answer.sentences[0].lower() and not answer.charts[0].marks
    assert answer.caveats == ["Disturbed: jax-jit's steady time."]


def test_one_contender_is_no_recommendation():
    (sentence,) = answer_to(over_sizes(numpy=(1, 2))).sentences
    assert sentence.startswith("numpy takes 2.00 s a call at n = 100, and no rival")


def test_a_second_axis_of_numbers_is_held_and_is_no_rival():
    results = [
        measured(backend, batch * time, n=n, batch=batch)
        for backend, time in (("numpy", 2), ("scipy", 1))
        for n in (1, 2, 3)
        for batch in (8, 64)
    ]
    assert answer_to(results).sentences == ["With batch = 64, use scipy for n = 1 to 3."]


def test_a_figure_of_another_method_is_set_beside_none():
    old = replace(measured("scipy", 0.1), method_version=2)
    answer = answer_to([measured("numpy", 1), measured("jax-eager", 2), old])
    assert answer.sentences[0].startswith("Nothing can be recommended")
    assert [curve.name for curve in answer.charts[0].curves] == ["numpy", "jax-eager"]


def test_a_figure_from_before_the_benchmark_changed_counts_only_if_its_inputs_are_the_same():
    def stored(backend, n, declared, inputs):
        result = measured(backend, 1, n=n)
        return replace(result, declared=declared, inputs=inputs, measured_at=len(declared))

    results = [stored("numpy", 1, "later", "a"), stored("scipy", 1, "old", "a")]
    results += [stored("numpy", 2, "later", "b"), stored("scipy", 2, "old", "c")]
    results += [stored("numpy", 3, "old", "d"), stored("scipy", 3, "old", "d")]
    answer = answer_to(results)
    assert answer.sentences[0].startswith("Use numpy or scipy at n = 1:")
    assert [gap.status for gap in answer.missing] == ["outdated"] * 3


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers") / "p"
    store = generate(folder, make_repository(folder, ["Only"]), profile="quick")
    return list(store.read(store.files()[0]).current.values()), store.catalogue()


def answers(results, catalogue):
    found = sections(results, catalogue)
    return {each.results.workload: each.answer for each in found if each.answer}


def test_quick_alone_answers_the_five_questions_briefly_and_each_chart_marks_its_claim(quick):
    found = answers(*quick)
    for workload, (words, marked) in {
        "mlp.DeepMLP": ("pays after about 2,000 steps against numpy", (2000, "break-even")),
        "mlp.WideMLP": (
            "Of those measured, use jax-jit: at 500 µs a step, it is 2.0×",
            (2000, "break-even"),
        ),
        "eigh.Eigh": ("jax-jit beats numpy from n = 300, and beats scipy", (300, "beats numpy")),
        "stacking.Stack": ("jax-jit compile for over a second from 100 vectors", (100, "cliff")),
        "loops.Mandelbrot": (
            "Unrolled, it compiles for 25 s in place of 1.00 s",
            (96_000, "break-even"),
        ),
    }.items():
        answer = found[workload]
        assert words in " ".join(answer.sentences)
        assert len(answer.sentences) <= 3 and all(len(s.split()) <= 26 for s in answer.sentences)
        marks = [(mark["x"], mark["text"]) for chart in answer.charts for mark in chart.marks]
        assert (pytest.approx(marked[0], rel=0.01), marked[1]) in marks
    assert found["mlp.WideMLP"].caveats[0].startswith("Not measured: jax-eager, nabla-eager")


def test_no_two_curves_of_an_answer_look_alike(quick):
    charts = [chart for answer in answers(*quick).values() for chart in answer.charts]
    looks = [[(curve.backend, curve.variant) for curve in chart.curves] for chart in charts]
    assert len(looks) > 6 and all(len(set(each)) == len(each) for each in looks)


def test_where_jax_never_wins_no_answer_recommends_it(tmp_path):
    def slow_jax(_, cell, phase):
        return 100 if cell.backend.compiles else 1

    store = generate(tmp_path / "p", make_repository(tmp_path / "p", ["Only"]), slow_jax)
    found = answers(store.read(store.files()[0]).current.values(), store.catalogue())
    assert found["eigh.Eigh"].sentences[:2] == [
        "In float32, use numpy or scipy for n = 10 to 1,000: they tie.",
        "jax-jit loses to numpy for n = 10 to 1,000, and loses to scipy for n = 10 to 1,000.",
    ]
    assert "use numpy for count = 10 to" in found["stacking.Stack"].sentences[0]


def test_every_blank_in_a_table_has_a_reason_of_its_own_phase(quick):
    results = [
        r.as_disturbed("busy") if r.ok and r.subject.phase == "compile" else r for r in quick[0]
    ]
    for section in sections(results, quick[1]):
        table = Tables(section.results).rest()
        reasons = list(table.reasons)
        for _, _, entries in table.rows:
            for phase, entry in zip(table.phases, entries, strict=True):
                assert (entry.why is not None) is (entry.text[0] in "–!")
                if entry.why is not None:
                    assert reasons[entry.why].lower().startswith(phase.replace("_", " "))


def assert_follows(claim, answer, results, workload):
    """`results` are the complete run's, by their names."""
    lacking = {gap.backend for gap in answer.missing}
    (whole,) = sections([r for r in results if r.subject.workload == workload])
    if isinstance(claim, Choice):
        (full,) = [each for each in whole.answer.claims if isinstance(each, Choice)]
        best = {size: set(each.rivals) for each in full.stretches for size in each.sizes}
        for stretch in claim.stretches:
            for size in best.keys() & set(stretch.sizes):
                if best[size].isdisjoint(stretch.rivals):
                    assert claim.is_limited and "of those measured" in claim.sentence.lower()
                    assert {name.split()[0] for name in best[size]} <= lacking
    elif isinstance(claim, Leads):
        for lead in claim.leads:
            held = {"dtype": "float32", "data": "device"}
            own, other = (
                whole.results.sweep("steady", n, "n", **held) for n in (lead.rival, lead.other)
            )
            assert {other[n].over(own[n]).side_of(1) for n in lead.sizes} == {lead.side}
    elif isinstance(claim, Cliff):
        sweep = whole.results.sweep("compile", claim.backend, "count", strategy="device")
        assert all(sweep[count].value > 1 for count in claim.counts)
        assert bool(claim.counts) is (sweep[claim.largest].value > 1)
    elif isinstance(claim, Payback):
        sources = [claim.own.cost.source, claim.own.steady.source, claim.other.steady.source]
        assert all(source in results for source in sources)


@pytest.mark.parametrize("seed", range(25))
def test_whichever_results_are_disturbed_or_missing_no_answer_contradicts_the_whole(quick, seed):
    (whole, catalogue), chance = quick, random.Random(seed)
    disturbed, missing, left = chance.random() / 3, chance.random() / 3, []
    for result in whole:
        draw = chance.random() if result.ok else 1
        if draw < disturbed:
            wrong = replace(result, columns={"result": result.value * 100 ** chance.random()})
            left.append(wrong.as_disturbed("busy"))
        elif draw > disturbed + missing:
            left.append(result)
    for workload, answer in answers(left, catalogue).items():
        assert answer.to_json()["advice"] and all(result.ok for result in answer.figures)
        for claim in answer.claims:
            assert_follows(claim, answer, whole, workload)
    for section in sections(left, catalogue):
        assert all(text.endswith(".") for each in section.findings for text in each.sentences)
