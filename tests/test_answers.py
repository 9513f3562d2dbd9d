"""An answer advises only as far as its trusted figures go, and names what it lacks."""

import random
from dataclasses import replace

import pytest
from generated import generate, make_repository
from support import make_cell

from phasebench.errors import CellError, Lacking, Status
from phasebench.model import phases
from phasebench.report.findings import print_answers, sections
from phasebench.report.site.tables import Tables
from phasebench.results.result import Result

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


def ended(backend, error, phase=phases.STEADY, **axes):
    """As a worker leaves it."""
    return replace(Result.ended(make_cell("", backend, **axes), phase, error), spent=1)


def test_each_size_has_its_own_row_and_the_sentence_speaks_of_the_largest():
    answer = answer_to(over_sizes(numpy=(1, 1, 1, 1), scipy=(10, 1.05, -5, 0.1)))
    assert answer.fact.sentence == "At n = 10,000, the fastest call takes 100 ms, on scipy."
    assert answer.ranking.headings == ["n", "fastest", "ties with it", "its time", "next"]
    assert answer.ranking.rows == [
        ["10", "numpy", "", "1.00 s", "scipy, 10.0× slower"],
        ["100", "numpy", "scipy", "1.00 s", ""],
        ["1,000", "not known [1]", "", "", ""],
        ["10,000", "scipy", "", "100 ms", "numpy, 10.0× slower"],
    ]
    assert answer.ranking.notes == ["[1] Disturbed: scipy, as busy."]


def test_a_rival_that_is_ahead_of_a_tied_one_ties_too():
    noisy = Result.measured(make_cell("", "jax-jit"), phases.STEADY, [0.6, 1, 1.4, 1.8, 2.2])
    answer = answer_to([measured("scipy", 1), measured("numpy", 1.3), noisy])
    assert answer.ranking.rows == [["scipy", "numpy, jax-jit", "1.00 s"]]


def test_the_slowest_is_not_recommended_because_the_others_were_disturbed():
    fast = measured("jax-jit", 1).as_disturbed("busy")
    answer = answer_to([measured("numpy", 50), measured("scipy", 90), fast])
    assert answer.fact.sentence == "What is fastest is not known."
    assert answer.ranking.rows == [["not known [1]"]]


def test_one_contender_is_not_called_the_fastest():
    sentence = answer_to(over_sizes(numpy=(1, 2))).fact.sentence
    assert sentence == "At n = 100, a call takes 2.00 s on numpy."


def test_a_crash_is_laid_on_its_own_variant():
    crash = ended("jax-jit", CellError(Status.CRASHED, "its process died"), style="scan")
    working = [measured("jax-jit", 1, style="vmap"), measured("numpy", 2, style="vmap")]
    ranking = answer_to([*working, measured("numpy", 3, style="scan"), crash]).ranking
    assert ranking.rows[0][0] == "jax-jit (vmap) [1]"
    assert ranking.notes == ["[1] Crashed: jax-jit (scan), as its process died."]


def test_a_skip_for_memory_is_a_gap_and_a_cell_that_does_not_exist_is_none():
    absent = Result.ended(make_cell("", "scipy"), phases.STEADY, Lacking("it has no program"))
    results = [measured("numpy", 2), absent, ended("jax-jit", Lacking("it needs 90 GiB"))]
    assert answer_to(results).ranking.notes == ["[1] Skipped: jax-jit, as it needs 90 GiB."]


def test_a_second_axis_of_numbers_is_held_and_is_no_rival():
    results = [
        measured(backend, batch * time, n=n, batch=batch)
        for backend, time in (("numpy", 2), ("scipy", 1))
        for n in (1, 2, 3)
        for batch in (8, 64)
    ]
    sentence = answer_to(results).fact.sentence
    assert sentence == "With batch = 64 at n = 3, the fastest call takes 64 s, on scipy."


def test_a_figure_of_another_method_is_set_beside_none():
    old = replace(measured("scipy", 0.1), method_version=2)
    answer = answer_to([measured("numpy", 1), measured("jax-eager", 2), old])
    assert answer.fact.kind == "unknown"
    assert [curve.name for curve in answer.charts[0].curves] == ["numpy", "jax-eager"]


def test_a_figure_from_before_the_benchmark_changed_counts_only_if_its_inputs_are_the_same():
    def stored(backend, n, declared, inputs):
        result = measured(backend, 1, n=n)
        return replace(result, declared=declared, inputs=inputs, measured_at=len(declared))

    results = [stored("numpy", 1, "later", "a"), stored("scipy", 1, "old", "a")]
    results += [stored("numpy", 2, "later", "b"), stored("scipy", 2, "old", "c")]
    results += [stored("numpy", 3, "old", "d"), stored("scipy", 3, "old", "d")]
    answer = answer_to(results)
    assert answer.fact.sentence == "At n = 1, the fastest call takes 1.00 s, on numpy or scipy."
    assert [gap.status for gap in answer.missing] == ["outdated"] * 3


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers") / "p"
    store = generate(folder, make_repository(folder, ["Only"]), profile="quick")
    return list(store.read(store.files()[0]).current.values()), store.catalogue()


def answers(results, catalogue):
    found = sections(results, catalogue)
    return {each.results.workload: each.answer for each in found if each.answer}


def test_quick_alone_answers_the_five_questions_in_a_sentence_each(quick):
    found = answers(*quick)
    for workload, (words, marked) in {
        "mlp.DeepMLP": ("pays after about 2,000 steps against numpy.", 2000),
        "mlp.WideMLP": ("The fastest step takes 500 µs, on jax-jit, whose compile of 1.00 s", 2000),
        "eigh.Eigh": ("JAX beats NumPy from n = 300 and beats SciPy from n = 300; NumPy", 300),
        "stacking.Stack": ("3,000 vectors on the device makes jax-jit compile for 22,000 s,", 3000),
        "loops.Mandelbrot": ("2.0× faster and compiles for 25 s in place of 1.00 s, which", 96_000),
    }.items():
        sentence = found[workload].fact.sentence
        assert words in sentence and ". " not in sentence and len(sentence.split()) <= 28
        marks = [mark["x"] for chart in found[workload].charts for mark in chart.marks]
        assert pytest.approx(marked, rel=0.01) in marks
    (note,) = found["mlp.WideMLP"].ranking.notes
    assert note.startswith("[1] Not measured: jax-eager, nabla-eager")


def test_the_terminal_shows_the_sentence_the_table_and_its_notes(quick, capsys):
    print_answers(*quick)
    printed = " ".join(capsys.readouterr().out.split())
    for answer in answers(*quick).values():
        rows = [" ".join(filter(None, row)) for row in answer.ranking.rows]
        assert all(text in printed for text in (answer.fact.sentence, *rows, *answer.ranking.notes))


def altered(quick, workload, change):
    return answers([change(r) for r in quick[0] if r.subject.workload == workload], quick[1])[
        workload
    ]


def with_value(result, value):
    return replace(result, columns={"result": value, "stats_repeat": 9}) if result.ok else result


def test_eigh_keeps_numpy_in_a_tie_that_it_leads_at_some_sizes(quick):
    def tied(result):
        is_ahead = result.subject.backend == "numpy" and dict(result.subject.axes)["n"] <= 100
        return with_value(result, 0.98 if is_ahead else 1 + (result.subject.backend == "numpy"))

    answer = altered(quick, "eigh.Eigh", tied)
    assert [row[1:3] for row in answer.ranking.rows[1:4]] == [
        *[["numpy", "scipy, jax-jit"]] * 2,
        ["scipy", "jax-jit"],
    ]
    assert "JAX beats NumPy from n = 300 but never beats SciPy;" in answer.fact.sentence


def test_stacking_names_the_worst_backend_and_marks_the_compiles_that_gave_no_figure(quick):
    def slow(result):
        subject = result.subject
        if subject.phase != "compile" or not result.ok:
            return result
        if dict(subject.axes)["count"] > 300:
            return result.as_disturbed("busy")
        return with_value(result, 30 if subject.backend == "nabla-compile" else 0.2)

    answer = altered(quick, "stacking.Stack", slow)
    assert "compile for 200 ms, and nabla-compile needs 30 s for 100;" in answer.fact.sentence
    (note,) = [note for note in answer.ranking.notes if "Disturbed in compile: jax-jit" in note]
    assert [note[:3] in row[1] for row in answer.ranking.rows] == [False, False, True, True]


def test_no_two_curves_of_an_answer_look_alike(quick):
    charts = [chart for answer in answers(*quick).values() for chart in answer.charts]
    looks = [[(curve.backend, curve.variant) for curve in chart.curves] for chart in charts]
    assert len(looks) > 6 and all(len(set(each)) == len(each) for each in looks)


def test_where_jax_never_wins_no_answer_recommends_it(tmp_path):
    def slow_jax(_, cell, phase):
        return 100 if cell.backend.compiles else 1

    store = generate(tmp_path / "p", make_repository(tmp_path / "p", ["Only"]), slow_jax)
    found = answers(store.read(store.files()[0]).current.values(), store.catalogue())
    assert "JAX never beats NumPy and never beats SciPy" in found["eigh.Eigh"].fact.sentence
    assert {row.fastest for row in found["stacking.Stack"].steady.rows} == {"numpy"}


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


def assert_follows(answer, whole):
    """`whole` is the answer from the complete run."""
    rows = {row.size: row for row in whole.steady.rows}
    for row in (each for each in answer.steady.rows if each.fastest):
        best = {rows[row.size].fastest, *rows[row.size].ties}
        # It names one of the best, or else marks that it lacks them all.
        assert row.fastest in best or best <= row.gaps.keys()
    if answer.fact.kind == "crossover":
        for peer, sizes in answer.fact.numbers["beats_at"].items():
            assert set(sizes) <= set(whole.fact.numbers["beats_at"][peer])
        assert "never" not in answer.fact.sentence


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
    complete = answers(whole, catalogue)
    for workload, answer in answers(left, catalogue).items():
        assert answer.to_json()["advice"] and all(result.ok for result in answer.figures)
        assert_follows(answer, complete[workload])
    for section in sections(left, catalogue):
        assert all(text.endswith(".") for each in section.findings for text in each.sentences)
