"""The engine's policy, on scripted contenders: what is asked, for how long, and what follows."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import START_SECONDS, Script, ScriptedProcess, Stage, scripted_cell, scripted_target

from phasebench.analysis.bisection import Ending
from phasebench.analysis.questions import SIDES, Bounds, Criteria
from phasebench.analysis.statistics import LOOKS
from phasebench.analysis.verdict import Comparison, Shift, Verdict
from phasebench.asv.pairing import in_pairs
from phasebench.asv.plugin import protocol
from phasebench.engine.measure import Measurer
from phasebench.engine.pairs import Sides
from phasebench.engine.turns import batch_for
from phasebench.errors import (
    Blame,
    CellError,
    Lacking,
    Status,
    Unrunnable,
    Unsupported,
    WrongResult,
)
from phasebench.model.phases import (
    BY_TURNS,
    COMMON,
    COMPILE,
    COMPILE_MEMORY,
    PEAK_MEMORY,
    PLANNED,
    PROGRAM_MEMORY,
    SETUP,
    STEADY,
    WARM_UP,
    default_limits,
    named,
)
from phasebench.report.comparison import remedy
from phasebench.session.accepting import fails_unaccepted, with_acceptance
from phasebench.session.bisect import search
from phasebench.session.pairing import Terms
from phasebench.session.reporter import Reporter
from phasebench.session.session import Uninstallable

pytestmark = pytest.mark.fast
JUDGED = [phase for phase in COMMON if phase.judged and phase not in PLANNED]
USUAL = Script()
NOISY = Script(process_noise=0.06)
CELL = scripted_cell("a.Cell")


def compare(sides, phases=JUDGED, budget=60, seed=0, limits=(), backend="jax-jit", **more):
    """`sides` gives each cell's scripts for the base and the head."""
    stage = Stage({}, seed)
    for name, (base, head) in sides.items():
        stage.scripts |= {("base", name): base, ("head", name): head}
    cells = {scripted_cell(name, backend): phases for name in sides}
    criteria = Criteria(Bounds(limits=default_limits() | dict(limits)))
    found = stage.judge(cells, criteria, budget, **more)
    assert all(process.closed for process in stage.processes)
    return stage, Comparison("base", "head", cells=list(found.values()), budget=budget)


def following_its_remedy(comparison):
    """Return the options that the report asks for."""
    advice = remedy(comparison)
    limits = {name: int(size) / 100 for name, size in re.findall(r"--limit (\w+)=(\d+)", advice)}
    budgets = re.findall(r"--budget (\d+)", advice)
    assert limits or budgets
    return {"limits": limits, "budget": int(budgets[0]) if budgets else comparison.budget}


def changes(comparison):
    return {cell.phase: cell.change for cell in comparison.cells if cell.is_news or cell.doubtful}


ENDINGS = [
    CellError(Status.CRASHED, "it vanished"),
    CellError(Status.CRASHED, "it was killed", Blame.ENVIRONMENT),
    CellError(Status.TIMEOUT, "it ran out of time"),
    CellError(Status.FAILED, "it raised"),
    Unsupported("it skipped"),
    Unrunnable("it cannot be run"),
    Lacking("it lacks memory"),
]
# In which process, at which request, and how.
mishaps = st.dictionaries(
    st.integers(1, 4),
    st.fixed_dictionaries({"fails_at": st.tuples(st.integers(1, 90), st.sampled_from(ENDINGS))}),
    max_size=3,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(mishaps, mishaps, st.sampled_from([0, 3, 60]), st.sampled_from(JUDGED), st.booleans())
def test_a_pass_answers_every_question_whatever_goes_wrong(base, head, budget, phase, is_worse):
    worse = {phase.name: 5 * getattr(USUAL, phase.name) or 1e4} if is_worse else {}
    sides = {"a": (Script(exceptions=base), Script(exceptions=head, **worse)), "b": (USUAL, USUAL)}
    _, comparison = compare(sides, budget=budget)
    own = {each.phase: each for each in comparison.cells if each.cell.startswith("a(")}
    # A cell without a verdict is left to the session, which passes only a skip on purpose.
    if comparison.verdict is not Verdict.PASS or not own:
        return
    if "steady" in own and own["steady"].change is Shift.NEW:
        assert len(own) == 1 and len(base) > 0
        return
    skips = [each["fails_at"][1] for each in (*base.values(), *head.values())]
    if not any(error.status is Status.SKIPPED for error in skips):
        assert own.keys() == {each.name for each in JUDGED}
    for verdict in own.values():
        assert verdict.pairs and verdict.under_limit and verdict.at_most is not None
    assert not is_worse or phase.name not in own


def test_identical_sides_pass_without_spending_the_budget():
    stage, comparison = compare({"a": (USUAL, USUAL)}, budget=1000)
    assert (comparison.verdict, changes(comparison)) == (Verdict.PASS, {})
    assert len(comparison.cells) == len(JUDGED)
    assert stage.now < 30


@pytest.mark.parametrize(
    ("phase", "factor"),
    [
        (STEADY, 1.05),
        (SETUP, 1.25),
        (COMPILE, 1.5),
        (PEAK_MEMORY, 1.2),
        (PROGRAM_MEMORY, 1.2),
        (COMPILE_MEMORY, 1.5),
        (WARM_UP, 3),
    ],
    ids=lambda each: getattr(each, "name", each),
)
def test_a_change_is_found_in_its_own_phase_and_direction(phase, factor):
    changed = replace(USUAL, **{phase.name: getattr(USUAL, phase.name) * factor})
    _, worse = compare({"a": (USUAL, changed)})
    assert (worse.verdict, changes(worse)) == (Verdict.REGRESSION, {phase.name: Shift.SLOWER})
    (verdict,) = [cell for cell in worse.cells if cell.shifted]
    assert verdict.low <= factor * 1.001 and factor <= verdict.high * 1.001
    _, better = compare({"a": (changed, USUAL)})
    assert (better.verdict, changes(better)) == (Verdict.PASS, {phase.name: Shift.FASTER})


@pytest.mark.parametrize("usual", [1e-3, 0.5e-3, 0.02])
def test_a_rare_pause_counts_in_full_even_where_the_usual_call_got_faster(usual):
    base, head = Script(steady=max(usual, 1e-3)), Script(steady=usual, pause=150 * max(usual, 1e-3))
    _, comparison = compare({"a": (base, head)}, [STEADY])
    (verdict,) = comparison.cells
    assert verdict.change is Shift.SLOWER
    assert verdict.ratio == pytest.approx((usual + head.pause / 50) / base.steady, rel=0.35)


def test_the_luck_of_a_heap_neither_drowns_a_slowdown_nor_invents_one():
    def sometimes_unlucky(steady, processes):
        unlucky = {"steady": 1.4 * steady, "faults": 130}
        return Script(steady=steady, exceptions=dict.fromkeys(processes, unlucky))

    base = sometimes_unlucky(1e-3, range(3, 80, 4))
    stage, slower = compare({"a": (base, sometimes_unlucky(1.04e-3, range(1, 80, 4)))}, [STEADY])
    assert slower.cells[0].ratio == pytest.approx(1.04, abs=0.01) and stage.now < 30
    _, same = compare({"a": (base, sometimes_unlucky(1e-3, range(1, 80, 4)))}, [STEADY])
    assert same.verdict is not Verdict.REGRESSION
    _, always = compare({"a": (USUAL, sometimes_unlucky(1e-3, range(80)))}, [STEADY])
    assert always.verdict is Verdict.REGRESSION


def test_a_slower_compile_is_shown_though_slower_calls_fail_the_comparison_first():
    base, head = Script(compile=2.6), Script(compile=3.4, steady=1.03e-3)
    sides = {"a": (base, replace(head, turn_noise=0.005))}
    _, comparison = compare(sides, fails=partial(fails_unaccepted, []), budget=40)
    assert changes(comparison) == {"steady": Shift.SLOWER, "compile": Shift.SLOWER}


def test_a_short_call_with_a_dear_set_up_is_not_made_in_batches():
    dear = Script(steady=5e-5, renewal=1)
    stage, _ = compare({"a": (dear, dear)}, [STEADY], budget=0)
    assert [process.calls for process in stage.processes] == [5, 5]


def test_growth_from_nothing_is_a_regression():
    _, comparison = compare({"a": (USUAL, Script(growth=8000))})
    assert changes(comparison) == {"growth": Shift.SLOWER}


def test_a_first_call_that_only_follows_steady_time_is_not_reported_twice():
    _, comparison = compare({"a": (USUAL, Script(steady=3e-3, warm_up=0.03))})
    assert changes(comparison) == {"steady": Shift.SLOWER}
    _, comparison = compare({"a": (USUAL, Script(steady=1e-4, warm_up=0.5))})
    assert changes(comparison) == {"steady": Shift.FASTER, "warm_up": Shift.SLOWER}


@pytest.mark.parametrize(
    ("steady", "accepted", "verdict"),
    [
        (1e-3, [], Verdict.REGRESSION),
        (1e-3, ["a(jax-jit) result"], Verdict.PASS),
        (1e-3, ["a(jax-jit)"], Verdict.PASS),
        (6e-3, ["a(jax-jit) result"], Verdict.REGRESSION),
        (6e-3, ["a(jax-jit)"], Verdict.REGRESSION),
        (6e-3, ["a(jax-jit) steady"], Verdict.REGRESSION),
        (6e-3, ["a(jax-jit)", "a.time_steady('jax-jit')"], Verdict.PASS),
    ],
)
def test_a_changed_result_is_timed_and_accepting_it_accepts_no_slowdown(steady, accepted, verdict):
    _, comparison = compare({"a": (USUAL, Script(steady=steady, result_change="off"))}, [STEADY])
    comparison.cells = with_acceptance(comparison.cells, scripted_cell("a"), accepted)
    assert comparison.cells[0].ratio == pytest.approx(steady / USUAL.steady, rel=0.02)
    assert comparison.verdict is verdict


def test_a_result_that_the_base_does_not_repeat_either_is_not_blamed_on_the_head():
    varying = Script(result_change="off")
    assert compare({"a": (varying, varying)}, [STEADY])[1].verdict is Verdict.PASS


def test_changes_below_their_thresholds_are_no_regression():
    slightly = replace(USUAL, steady=1.005e-3, setup=1.03e-3, program_memory=2**20 + 2**10)
    _, comparison = compare({"a": (USUAL, slightly)})
    assert (comparison.verdict, changes(comparison)) == (Verdict.PASS, {})


@pytest.mark.parametrize(
    ("base", "head", "change", "verdict"),
    [
        (None, WrongResult("off by 1"), Shift.LOST, Verdict.REGRESSION),
        (None, CellError(Status.TIMEOUT, "slow"), Shift.LOST, Verdict.REGRESSION),
        (Lacking("no such module", Blame.ABSENT), None, Shift.NEW, Verdict.PASS),
        (Lacking("no memory"), None, Shift.UNSURE, Verdict.INCONCLUSIVE),
    ],
)
def test_a_side_that_fails_gives_the_verdict_that_its_cause_calls_for(base, head, change, verdict):
    _, comparison = compare({"a": (Script(error=base), Script(error=head))})
    assert (changes(comparison), comparison.verdict) == ({"steady": change}, verdict)


def test_a_gross_change_needs_one_pair_and_more_memory_needs_three():
    stage, _ = compare({"a": (USUAL, Script(steady=3e-3))}, [STEADY])
    assert stage.launches["head", "a"] == 1
    stage, comparison = compare({"a": (USUAL, Script(peak_memory=2**29))}, [PEAK_MEMORY], budget=0)
    assert (stage.launches["head", "a"], comparison.verdict) == (3, Verdict.REGRESSION)


@pytest.mark.parametrize("backend", ["jax-jit", "nabla-compile", "torch-compile"])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (1.9, "regression")])
def test_one_pair_judges_a_compile_that_the_budget_cannot_repeat(backend, factor, verdict):
    sides = {"a": (Script(compile=20), Script(compile=20 * factor))}
    stage, comparison = compare(sides, [COMPILE], budget=0, backend=backend)
    assert (comparison.verdict, stage.launches["head", "a"]) == (verdict, 1)


def test_a_compile_that_may_be_past_its_limit_does_not_pass_for_want_of_budget():
    sides = {"a": (Script(compile=20), Script(compile=25))}
    _, comparison = compare(sides, [COMPILE], budget=10)
    assert comparison.verdict is Verdict.INCONCLUSIVE
    _, comparison = compare(sides, [COMPILE], **following_its_remedy(comparison))
    assert comparison.verdict is Verdict.REGRESSION


@pytest.mark.parametrize("dissenting", [1, 2, 3])
def test_one_dissenting_pair_neither_hides_more_memory_nor_invents_it(dissenting):
    usual, large = {"peak_memory": USUAL.peak_memory}, {"peak_memory": 2**29}
    for most, one, verdict in ((large, usual, "regression"), (usual, large, "pass")):
        head = Script(**most, exceptions={dissenting: one})
        assert compare({"a": (USUAL, head)}, [PEAK_MEMORY])[1].verdict == verdict


def test_a_workloads_own_method_is_judged_like_steady_time():
    _, comparison = compare({"a": (USUAL, Script(time_own=1.2e-3))}, [STEADY, named("time_own")])
    assert changes(comparison) == {"time_own": Shift.SLOWER}


@pytest.mark.parametrize(("percent", "verdict"), [(10, "pass"), (2, "inconclusive")])
def test_a_pass_states_a_bound_that_is_within_the_limit(percent, verdict):
    sides = dict.fromkeys("ab", (Script(process_noise=0.03),) * 2)
    _, comparison = compare(sides, [STEADY], budget=25, limits={"steady": percent / 100})
    assert comparison.verdict == verdict
    if verdict == "pass":
        (bound,) = re.findall(
            r"^pass: none of 2 benchmarks is more than (\d+)%", comparison.summary
        )
        assert max(cell.at_most for cell in comparison.cells) <= 1 + int(bound) / 100 <= 1.1


def test_a_long_call_is_not_calibrated_and_takes_its_turns_in_slices():
    slow = Script(steady=0.5)
    stage, comparison = compare({"a": (slow, replace(slow, steady=1.5))}, [STEADY])
    assert (comparison.verdict, stage.launches["head", "a"]) == (Verdict.REGRESSION, 1)
    assert compare({"a": (slow, slow)}, [STEADY], budget=0)[0].now < 2 * START_SECONDS + 4.5


def test_the_same_work_needs_one_pair_unless_everything_is_to_be_measured():
    sides, same = {"a": (NOISY, NOISY)}, ("head", "head")
    stage, comparison = compare({"a": (USUAL, USUAL)}, targets=same)
    assert (comparison.verdict, stage.launches["head", "a"]) == (Verdict.PASS, 2)
    assert {(cell.change, cell.pairs) for cell in comparison.cells} == {(Shift.SAME, 1)}
    stage, comparison = compare(sides, [STEADY], targets=same, shortcuts=False)
    assert comparison.cells[0].pairs >= 3 and not comparison.cells[0].reason


def test_a_clock_that_disagrees_with_the_same_work_opens_the_question_again():
    # Both sides are one target here, so its first process is in the first pair.
    uneven = Script(exceptions={1: {"steady": 1.2e-3}})
    _, comparison = compare({"a": (uneven, uneven)}, [STEADY], targets=("head", "head"))
    assert comparison.cells[0].pairs > 1 and comparison.verdict is Verdict.PASS


def test_a_large_suite_shortens_its_first_pairs_but_not_below_the_calls_that_clear_a_cell():
    names = [f"cell{n}" for n in range(400)]
    stage, _ = compare(dict.fromkeys(names, (Script(steady=4e-4),) * 2), [STEADY], budget=0)
    assert stage.now / len(names) - 2 * START_SECONDS < 0.5
    assert min(process.calls for process in stage.processes) >= 250


def test_a_suspect_goes_first_and_a_failed_verdict_seeks_no_bounds():
    sides = {"a": (USUAL, USUAL), "b": (USUAL, Script(steady=1.1e-3)), "c": (USUAL, USUAL)}
    stage, _ = compare(sides, [STEADY], fails=lambda _, found: any(v.regressed for v in found))
    started = [process.requests[0].cell.benchmark for process in stage.processes[::2]]
    assert started[:4] == ["a", "b", "c", "b"] and set(started[4:]) == {"b"}


def test_one_lucky_compile_is_no_change():
    lucky = Script(compile=2.5, exceptions={0: {"compile": 1.7}})
    _, comparison = compare({"a": (Script(compile=2.5), lucky)}, [COMPILE])
    assert not any(each.shifted for each in comparison.cells)


def test_a_far_slower_compile_does_not_pass_for_want_of_budget():
    _, comparison = compare({"a": (Script(compile=0.7), Script(compile=9))}, [COMPILE], budget=0)
    assert changes(comparison) == {"compile": Shift.SLOWER}
    _, comparison = compare({"a": (Script(compile=1.5), Script(compile=4))}, [COMPILE], budget=0)
    assert comparison.verdict is not Verdict.PASS


@pytest.mark.parametrize(("steady", "number"), [(1e-3, 500), (0.3, 1)])
def test_a_turn_holds_whole_cycles_of_batches_unless_one_is_too_long(steady, number):
    process = ScriptedProcess(Stage({}), Script(steady=steady), seed=0)
    assert batch_for(process, STEADY, 0.02, cycle=500).number == number


def test_every_cell_gets_a_pair_whatever_the_budget_and_doubt_does_not_pass():
    stage, comparison = compare(dict.fromkeys("abc", (USUAL, USUAL)), [STEADY], budget=0)
    assert set(stage.launches.values()) == {1} and len(stage.launches) == 6
    assert comparison.verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize("budget", [10, 40])
def test_the_budget_is_used_and_not_overrun(budget):
    sides, limits = dict.fromkeys("ab", (NOISY, NOISY)), {"steady": 0.02}
    first_pairs, _ = compare(sides, [STEADY], budget=0)
    stage, _ = compare(sides, [STEADY], budget=budget, limits=limits)
    assert budget / 2 < stage.now - first_pairs.now < budget + START_SECONDS


def test_the_budget_goes_to_the_cell_that_is_in_doubt():
    sides = {"quiet": (USUAL, USUAL), "noisy": (NOISY, NOISY)}
    stage, _ = compare(sides, [STEADY], budget=60)
    assert stage.launches["head", "quiet"] == LOOKS[0] < stage.launches["head", "noisy"]


def test_a_cell_that_no_budget_decides_does_not_starve_one_that_shows_a_change():
    wild, base = Script(process_noise=0.12), Script(process_noise=0.01)
    sides = {"a": (base, replace(base, steady=1.04e-3)), "b": (wild, wild), "c": (wild, wild)}
    assert compare(sides, [STEADY], budget=80)[1].cells[0].change is Shift.SLOWER


def test_a_short_budget_goes_to_steady_time_before_compiling():
    _, comparison = compare({"a": (NOISY, NOISY)}, [STEADY, COMPILE], budget=10)
    pairs = {cell.phase: cell.pairs for cell in comparison.cells}
    assert pairs["compile"] < 3 < pairs["steady"]


def test_the_error_rate_is_divided_among_all_tests_with_most_for_steady_time():
    cells = {scripted_cell("a"): JUDGED, scripted_cell("b"): [STEADY, SETUP], CELL: [PEAK_MEMORY]}
    questions = Criteria(error_rate=0.01).plan(cells)
    rates = {question.phase: question.error_rate for question in questions}
    assert sum(question.error_rate for question in questions) == pytest.approx(0.01)
    assert rates[STEADY] == pytest.approx(8 * rates[SETUP]) and rates[SETUP] == rates[COMPILE]
    assert rates[PEAK_MEMORY] == 0


def test_more_cells_widen_each_interval():
    def width(count):
        sides = {f"cell{n}": (USUAL, Script(steady=1.3e-3, turn_noise=0)) for n in range(count)}
        first = compare(sides, [STEADY])[1].cells[0]
        assert first.pairs == 3
        return first.high / first.low

    assert width(1) < width(2)


def test_false_alarms_stay_within_the_error_rate_of_the_whole_comparison():
    # Slow calls make few turns, and so a quick simulation.
    varying = Script(steady=0.1, setup=0.02, compile=0.3, process_noise=0.04, turn_noise=0.03)
    scripts = {(side, name): varying for side in SIDES for name in "ab"}
    cells, criteria = {scripted_cell(name): BY_TURNS for name in "ab"}, Criteria(error_rate=0.3)
    comparisons = [Stage(scripts, seed).judge(cells, criteria, 200) for seed in range(30)]
    alarms = sum(any(each.shifted for each in found.values()) for found in comparisons)
    assert 0 < alarms <= 0.3 * 30


@pytest.mark.parametrize(("noise", "flag"), [(0.04, "--budget"), (0.1, "--limit")])
def test_the_one_remedy_of_an_open_verdict_is_enough(noise, flag):
    sides = dict.fromkeys("ab", (Script(process_noise=noise, steady=0.05),) * 2)
    limits = {"steady": 0.02} if flag == "--limit" else {}
    _, short = compare(sides, [STEADY], budget=30, seed=5, limits=limits)
    assert short.verdict is Verdict.INCONCLUSIVE and flag in remedy(short)
    _, longer = compare(sides, [STEADY], seed=2, **following_its_remedy(short))
    assert longer.verdict is Verdict.PASS


def test_pairs_that_other_work_disturbed_earn_no_pass():
    _, comparison = compare({"a": (Script(lost=0.6),) * 2}, [STEADY], budget=20)
    assert comparison.verdict is Verdict.INCONCLUSIVE
    assert remedy(comparison).startswith("Other work kept the machine busy")


@pytest.mark.parametrize(("lost", "doubt"), [(0, ""), (0.6, "other work kept the machine busy")])
def test_plain_asv_is_told_of_a_cell_whose_pairs_were_disturbed(lost, doubt, monkeypatch, tmp_path):
    (answers := tmp_path / "answers").touch()
    for name, value in {
        protocol.FACTOR: 1.1,
        protocol.FIGURES: 1,
        protocol.ANSWERS: answers,
    }.items():
        monkeypatch.setenv(name, str(value))
    stage = Stage({(side, CELL.benchmark): Script(lost=lost) for side in SIDES})
    in_pairs(Sides({s: scripted_target(s) for s in SIDES}, stage.engine, tmp_path), CELL, [STEADY])
    assert [each.doubt.partition(".")[0] for each in protocol.answers()] == [doubt]


def test_a_run_takes_each_cell_through_its_life_and_a_failure_costs_only_its_own():
    cells = [replace(CELL, backend_name=name) for name in ("jax-jit", "jax-eager")]
    broken = scripted_cell("b.Broken")
    stage = Stage({("t", "a.Cell"): USUAL, ("t", "b.Broken"): Script(error=WrongResult("off"))})
    measurer = Measurer(scripted_target("t"), stage.engine, Path("/nonexistent"))
    *working, failed = measurer.measure(dict.fromkeys([*cells, broken], JUDGED))
    assert {result.status for result in failed} == {Status.WRONG}
    for results in working:
        expected = [getattr(USUAL, phase.name) for phase in JUDGED]
        assert [result.value for result in results] == pytest.approx(expected, rel=0.02)
    first, second = (results[JUDGED.index(STEADY)] for results in working)
    assert first.group == second.group != "" and first.turns[:8] == second.turns[:8]
    asked = [getattr(each, "phase", type(each).__name__) for each in stage.processes[1].requests]
    assert list(dict.fromkeys(asked)) == [
        *("Start", "Load", "Compile", "warm_up", "compile_memory", "peak_memory", "program_memory"),
        *("Validate", "compile", "steady", "setup", "growth", "Identify"),
    ]


def bisect(levels, phase=STEADY):
    """Each level is a commit's steady time, or a script, or None if it does not install."""
    commits = [f"c{number}" for number in range(len(levels))]
    scripts = {
        (commit, CELL.benchmark): level
        if isinstance(level, Script)
        else Script(steady=level / 1000)
        for commit, level in zip(commits, levels, strict=True)
        if level is not None
    }
    stage, asked = Stage(scripts), []

    def judge(base, head, cells, terms):
        asked.append((base, head))
        if (head, CELL.benchmark) not in scripts:
            raise Uninstallable("no such wheel")
        return stage.judge(cells, terms.criteria, terms.budget, (base, head))

    terms = Terms(Criteria(), 60, None)
    return search(judge, commits, {CELL: [phase]}, terms, Reporter()), asked


@pytest.mark.parametrize("culprit", [1, 7, 16])
def test_bisection_finds_the_commit_in_a_logarithm_of_pairings(culprit):
    found, asked = bisect([1] * culprit + [1.2] * (17 - culprit))
    assert (found.ending, found.suspects) == (Ending.FOUND, [f"c{culprit}"])
    assert len(asked) == 1 + 4 + 1


BROKEN = Script(error=WrongResult("off"))
CHANGED = Script(result_change="off by 1")


@pytest.mark.parametrize(
    ("levels", "ending", "suspects", "skipped"),
    [
        ([1, 1, 1, None, BROKEN, 1, 1.2, 1.2, 1.2], Ending.FOUND, ["c6"], ["c3", "c4"]),
        ([1, 1, None, BROKEN, 1.2, 1.2], Ending.AMONG_SKIPPED, ["c2", "c3", "c4"], ["c2", "c3"]),
        ([1, 1.1, 1.2, 1.33, 1.46, 1.6], Ending.SPREAD, ["c3"], []),
        ([1, 1.5, 1], Ending.NO_DIFFERENCE, [], []),
        ([1, 1, 1.5, BROKEN, BROKEN], Ending.FOUND, ["c3"], []),
        ([1, None, BROKEN], Ending.AMONG_SKIPPED, ["c1", "c2"], ["c1"]),
        ([1, 1, CHANGED, CHANGED, CHANGED], Ending.FOUND, ["c2"], []),
        ([BROKEN, 1, 1], Ending.UNSURE, [], []),
        ([Script(lost=0.6)] * 3, Ending.UNSURE, [], []),
    ],
)
def test_bisection_claims_no_more_than_it_has_seen(levels, ending, suspects, skipped):
    found, _ = bisect(levels)
    assert (found.ending, found.suspects, sorted(found.skipped)) == (ending, suspects, skipped)


def test_bisection_follows_memory_that_starts_at_nothing():
    levels = [Script(program_memory=size) for size in (0, 0, 0, 2**22, 2**22)]
    found, _ = bisect(levels, PROGRAM_MEMORY)
    assert (found.ending, found.suspects, found.skipped) == (Ending.FOUND, ["c3"], {})
