"""The engine's policy, on scripted contenders: what is asked, for how long, and what follows."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import START_SECONDS, Script, ScriptedProcess, Stage, scripted_cell, scripted_target

from calibration.simulation import false_alarms
from phasebench.analysis.bisection import Ending
from phasebench.analysis.statistics import ERROR_RATE, LOOKS
from phasebench.analysis.verdict import Comparison, Shift, Verdict
from phasebench.engine.measure import Measurer
from phasebench.engine.schedule import divide_error_rate
from phasebench.engine.turns import batch_for
from phasebench.errors import Blame, CellError, Lacking, Status, WrongResult
from phasebench.model.phases import (
    COMMON,
    COMPILE,
    COMPILE_MEMORY,
    PEAK_MEMORY,
    PLANNED,
    PROGRAM_MEMORY,
    SETUP,
    STEADY,
    WARM_UP,
    default_thresholds,
)
from phasebench.session.accepting import with_acceptance
from phasebench.session.bisect import search
from phasebench.session.pairing import Terms
from phasebench.session.reporter import Reporter
from phasebench.session.session import Uninstallable

pytestmark = pytest.mark.fast
JUDGED = [phase for phase in COMMON if phase.judged and phase not in PLANNED]
USUAL = Script()
NOISY = Script(process_noise=0.06)
CELL = scripted_cell("a.Cell")


def compare(
    sides, phases=JUDGED, budget=60, seed=0, error_rate=ERROR_RATE, thresholds=None, **more
):
    """`sides` gives each cell's scripts for the base and the head."""
    stage = Stage({}, seed)
    for name, (base, head) in sides.items():
        stage.scripts |= {("base", name): base, ("head", name): head}
    cells = {scripted_cell(name): phases for name in sides}
    found = stage.judge(cells, thresholds or default_thresholds(), error_rate, budget, **more)
    assert all(process.closed for process in stage.processes)
    return stage, Comparison("base", "head", cells=list(found.values()))


def changes(comparison):
    return {cell.phase: cell.change for cell in comparison.cells if cell.change is not Shift.SAME}


def test_overtime_goes_only_to_a_verdict_that_is_in_doubt():
    def verdict_and_seconds(script, **more):
        stage, comparison = compare({"a": (script, script)}, [STEADY], **more)
        return comparison.verdict, stage.now

    assert verdict_and_seconds(USUAL, budget=0)[0] == "inconclusive"
    verdict, seconds = verdict_and_seconds(USUAL, budget=0, overtime=1000)
    assert verdict == "pass" and seconds <= verdict_and_seconds(USUAL, budget=1000)[1]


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


def test_a_compile_that_the_budget_cannot_repeat_is_judged_by_one_sample():
    stage, comparison = compare({"a": (Script(compile=20), Script(compile=60))}, [COMPILE])
    assert (changes(comparison), comparison.cells[0].pairs) == ({"compile": Shift.SLOWER}, 1)
    assert stage.launches["head", "a"] == 1


def test_the_budget_goes_to_a_slow_compile_only_if_its_program_changed():
    base = Script(compile=3, program="old")
    _, comparison = compare({"a": (base, Script(compile=3.9, program="new"))})
    assert changes(comparison) == {"compile": Shift.SLOWER}
    stage, comparison = compare({"a": (base, base)}, [COMPILE])
    assert (comparison.verdict, stage.launches["head", "a"]) == (Verdict.PASS, 1)


def test_another_program_that_seems_slower_to_compile_does_not_pass_for_want_of_budget():
    sides = {"a": (Script(compile=20, program="old"), Script(compile=28, program="new"))}
    _, comparison = compare(sides, [COMPILE])
    assert comparison.verdict is Verdict.INCONCLUSIVE
    (more,) = re.findall(r"Add about (\d+) s to --budget", comparison.cells[0].reason)
    _, comparison = compare(sides, [COMPILE], budget=60 + 2 * int(more))
    assert comparison.verdict is Verdict.REGRESSION


BARE = Script(program="one", call="its arguments")


def test_the_same_call_needs_one_pair_unless_everything_is_to_be_measured():
    stage, comparison = compare({"a": (BARE, BARE)})
    assert (comparison.verdict, stage.launches["head", "a"]) == (Verdict.PASS, 1)
    assert comparison.cells[0].change is Shift.SAME and comparison.cells[0].program.same
    assert not any("--budget" in cell.reason for cell in comparison.cells)
    stage, comparison = compare({"a": (BARE, BARE)}, shortcuts=False)
    assert stage.launches["head", "a"] >= 3 and not comparison.cells[0].reason


@pytest.mark.parametrize(
    "head",
    [
        replace(BARE, steady=1.04e-3, call=""),
        replace(BARE, steady=1.04e-3, call="other arguments"),
        replace(BARE, steady=1.04e-3, program="another"),
        replace(BARE, steady=1.04e-3, program=""),
        replace(BARE, steady=1.10e-3),
    ],
)
def test_the_same_program_clears_nothing_that_could_still_differ(head):
    assert changes(compare({"a": (BARE, head)}, [STEADY])[1]) == {"steady": Shift.SLOWER}


def test_cells_take_their_pairs_in_rounds_so_that_they_can_share_a_parent():
    stage, _ = compare(dict.fromkeys("ab", (USUAL, USUAL)), [STEADY])
    started = [process.requests[0].cell.benchmark for process in stage.processes[::2]]
    assert [sorted(started[n : n + 2]) for n in (0, 2, 4)] == [["a", "b"]] * 3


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
    first_pairs, _ = compare(dict.fromkeys("ab", (NOISY, NOISY)), [STEADY], budget=0)
    stage, _ = compare(dict.fromkeys("ab", (NOISY, NOISY)), [STEADY], budget=budget)
    assert budget / 2 < stage.now - first_pairs.now < budget + START_SECONDS


def test_the_budget_goes_to_the_cell_that_is_in_doubt_and_only_to_whole_looks():
    sides = {"quiet": (USUAL, USUAL), "noisy": (Script(process_noise=0.04),) * 2}
    stage, _ = compare(sides, [STEADY], budget=40)
    assert stage.launches["head", "quiet"] <= 5 < stage.launches["head", "noisy"]
    assert stage.launches["head", "noisy"] in LOOKS


def test_a_cell_that_no_budget_decides_does_not_starve_one_that_shows_a_change():
    wild, base = Script(process_noise=0.12), Script(process_noise=0.01)
    sides = {"a": (base, replace(base, steady=1.04e-3)), "b": (wild, wild), "c": (wild, wild)}
    assert compare(sides, [STEADY], budget=40)[1].cells[0].change is Shift.SLOWER


def test_a_short_budget_goes_to_steady_time_before_compiling():
    _, comparison = compare({"a": (NOISY, NOISY)}, [STEADY, COMPILE], budget=10)
    pairs = {cell.phase: cell.pairs for cell in comparison.cells}
    assert pairs["compile"] < 3 < pairs["steady"]


def test_the_error_rate_is_divided_among_all_tests_with_most_for_steady_time():
    cells = {scripted_cell("a"): JUDGED, scripted_cell("b"): [STEADY, SETUP], CELL: [PEAK_MEMORY]}
    rates = divide_error_rate(0.01, cells)
    assert sum(rates.get(p, 0) for phases in cells.values() for p in phases) == pytest.approx(0.01)
    assert rates[STEADY] == pytest.approx(8 * rates[SETUP]) and rates[SETUP] == rates[COMPILE]
    assert divide_error_rate(0.01, {CELL: [PEAK_MEMORY]}) == {}


def test_more_cells_widen_each_interval():
    def width(count):
        sides = {f"cell{n}": (USUAL, Script(steady=1.2e-3)) for n in range(count)}
        first = compare(sides, [STEADY])[1].cells[0]
        assert first.pairs == 3
        return first.high / first.low

    assert width(1) < width(2)


def test_false_alarms_stay_within_the_error_rate_of_the_whole_comparison():
    assert 0 < false_alarms(30, error_rate=0.3) <= 0.3 * 30


def test_an_undecided_verdict_names_a_budget_that_decides_it():
    sides = {"a": (Script(process_noise=0.025),) * 2}
    _, short = compare(sides, [STEADY], budget=5)
    (more,) = re.findall(r"Add about (\d+) s to --budget", short.cells[0].reason)
    _, longer = compare(sides, [STEADY], budget=5 + int(more) + START_SECONDS)
    assert (short.verdict, longer.verdict) == (Verdict.INCONCLUSIVE, Verdict.PASS)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (Script(process_noise=0.3, lost=0.6), "other work kept the machine busy in 3 of 3"),
        (Script(process_noise=0.3), "disagree too much for any budget"),
    ],
)
def test_an_undecided_verdict_says_when_no_budget_is_the_remedy(script, reason):
    _, comparison = compare({"a": (script, script)}, [STEADY], budget=5, seed=1)
    assert comparison.verdict is Verdict.INCONCLUSIVE and reason in comparison.cells[0].reason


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
        return stage.judge(cells, terms.thresholds, terms.error_rate, terms.budget, (base, head))

    terms = Terms(default_thresholds(), 60, None)
    return search(judge, commits, {CELL: [phase]}, terms, None, Reporter()), asked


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
        ([Script(process_noise=0.05)] * 3, Ending.UNSURE, [], []),
    ],
)
def test_bisection_claims_no_more_than_it_has_seen(levels, ending, suspects, skipped):
    found, _ = bisect(levels)
    assert (found.ending, found.suspects, sorted(found.skipped)) == (ending, suspects, skipped)


def test_bisection_follows_memory_that_starts_at_nothing():
    levels = [Script(program_memory=size) for size in (0, 0, 0, 2**22, 2**22)]
    found, _ = bisect(levels, PROGRAM_MEMORY)
    assert (found.ending, found.suspects, found.skipped) == (Ending.FOUND, ["c3"], {})
