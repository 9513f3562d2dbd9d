"""`phasebench compare`, with real environments and real pairs of processes."""

import json
import shlex

import pytest
from support import HERE, RECURRENCE, SLOWER, SUITE, make_cell

from phasebench import phases
from phasebench.analysis.verdict import Shift
from phasebench.engine.pairs import PairedCell, Sides
from phasebench.settings import Settings

COARSE = [f"--threshold={phase}=200" for phase in ("steady", "setup", "compile")]


def compare(checkout, *options, commits=("HEAD~1", "HEAD")):
    report = checkout.path / ".git/report.json"
    done = checkout.phasebench("compare", *commits, "--json", report, *options)
    return done, json.loads(report.read_text())


def changes(report):
    return {
        (cell["phase"], *cell["params"].values()): cell["change"]
        for cell in report["cells"]
        if cell["change"] not in ("same", "unsure")
    }


def test_a_slowdown_in_one_program_is_found_there(checkout):
    checkout.edit(RECURRENCE, *SLOWER)
    checkout.commit("Slower")
    done, report = compare(checkout, *COARSE, "--markdown", "report.md")
    assert (done.returncode, report["verdict"]) == (1, "regression"), done.stdout + done.stderr
    assert changes(report) == {("steady", "numpy", 20000, "fori_loop"): "slower"}
    assert {cell["params"]["backend"] for cell in report["cells"]} == {"numpy"}
    cell = report["cells"][0]
    assert cell["benchmark"] == "loops.Recurrence.time_steady"
    assert 1 < cell["low"] < cell["ratio"] < cell["high"]
    assert done.stdout.startswith("regression: 1 slower")
    assert "| slower | `loops.Recurrence(numpy" in (checkout.path / "report.md").read_text()
    assert not (checkout.path / ".asv/results").exists()

    _, _, *again = shlex.split(report["command"])
    again = [word for word in again if not word.startswith("--python")]
    done, report = compare(checkout, *again[2:], "--accept", "steady..numpy", commits=again[:2])
    assert (done.returncode, report["verdict"]) == (0, "pass")
    assert "slower, accepted" in done.stdout


def test_a_compile_slowdown_is_found_under_compile(checkout):
    start = "        def with_scan(drive: Array) -> Array:\n"
    checkout.edit(RECURRENCE, start, f"{start}            __import__('time').sleep(1.5)\n")
    checkout.commit("Slower to trace")
    done, report = compare(checkout, *COARSE, "-b", "time_compile.*20000, 'scan")
    assert done.returncode == 1, done.stdout + done.stderr
    assert changes(report) == {("compile", "jax-jit", 20000, "scan"): "slower"}


def test_lost_new_and_always_broken_cells_are_told_apart(checkout):
    crash = "Program(lambda _: __import__('os').abort())"
    checkout.edit(RECURRENCE, "Program(_plain_loop)", crash)
    checkout.edit(RECURRENCE, '"scan": with_scan', '"other": with_scan')
    checkout.commit("Base")
    checkout.edit(RECURRENCE, '"other": with_scan', '"scan": with_scan')
    checkout.edit(RECURRENCE, ".set(x)", ".set(-x)")
    checkout.commit("Head")
    done, report = compare(checkout, "-b", "Recurrence")
    assert done.returncode == 1, done.stdout + done.stderr
    assert changes(report) == {
        ("steady", "jax-jit", 20000, "fori_loop"): "lost",
        ("steady", "jax-jit", 20000, "scan"): "new",
    }
    assert "wrong: result is off" in done.stdout
    assert "SIGABRT" in report["not_compared"]["loops.Recurrence(numpy, 20000, fori_loop)"]

    done, report = compare(checkout, "-b", "Recurrence", "--backend", "numpy")
    assert (done.returncode, report["verdict"]) == (2, "error")
    assert "Nothing was measured" in report["error"]


def test_a_cell_that_hangs_or_goes_missing_is_lost(checkout):
    checkout.edit(
        RECURRENCE, "Program(_plain_loop)", "Program(lambda _: __import__('time').sleep(99))"
    )
    checkout.edit(RECURRENCE, "def jax(", "def other(")
    checkout.commit("Head")
    done, report = compare(checkout, "-b", "Recurrence.*fori", "--deadline", "12")
    assert done.returncode == 1
    reasons = [(cell["change"], cell["reason"].partition(":")[0]) for cell in report["cells"]]
    assert reasons == [("lost", "timeout"), ("lost", "skipped")]


def test_a_spent_budget_is_inconclusive_and_a_tampered_install_is_repaired(checkout):
    options = ("-b", "Recurrence.time_steady..numpy", "--budget", "0.001")
    compare(checkout, *options, commits=("HEAD", "HEAD"))
    copies = checkout.path.glob(f".asv/targets/*/{RECURRENCE}")
    assert [installed.write_text("raise SystemExit") for installed in copies]
    done, report = compare(checkout, *options, commits=("HEAD", "HEAD"))
    assert (done.returncode, report["verdict"]) == (2, "inconclusive")
    assert [cell["change"] for cell in report["cells"]] == ["unsure"]


def test_a_change_that_affects_no_selected_cell_passes_and_says_so(checkout):
    checkout.edit(f"{SUITE}/mlp_wide.py", "g *= g", "g **= 2")
    checkout.commit("Only a workload of the standard profile")
    done, _ = compare(checkout)
    assert done.returncode == 0
    assert done.stdout.startswith("pass: the change affects no selected cell")
    assert "also affects mlp.WideMLP" in done.stdout
    assert "Installing" not in done.stderr


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--threshold", "warm=2"], "Choose the phase from steady, setup, compile"),
        (["--threshold", "steady=-1"], "a percentage above 0"),
        (["--budget", "soon"], "Give seconds"),
        (["--accept", "("], "not a regular expression"),
        (["--markdown", "no/such/folder.md"], "Name a file in a folder that exists"),
    ],
)
def test_bad_options_are_refused(checkout, options, remedy):
    done = checkout.phasebench("compare", "HEAD", "HEAD", *options)
    assert done.returncode == 2
    assert remedy in done.stderr


def test_a_costly_compile_is_sampled_once(tmp_path):
    sides = Sides({"base": HERE, "head": HERE}, Settings.read(), tmp_path)
    cell = make_cell("sabotage:Doubling", "jax-jit", fault="slow to trace")
    paired = PairedCell(sides, cell, [phases.COMPILE], {"compile": 0.2}, 0.01)
    paired.run_first_pair()
    (verdict,) = paired.verdicts()
    assert (verdict.change, verdict.pairs) == (Shift.SAME, 1)
    assert "judged at a factor of 2" in verdict.reason
    assert not paired.open_tests


def test_a_base_that_breaks_later_leaves_the_cell_unsure_and_not_new(tmp_path):
    sides = Sides({"base": HERE, "head": HERE}, Settings.read(), tmp_path)
    cell = make_cell(
        "sabotage:Doubling", "numpy", fault="base breaks later", note=str(tmp_path / "x")
    )
    paired = PairedCell(sides, cell, [phases.STEADY], {"steady": 0.02}, 0.01)
    paired.run_first_pair()
    (tmp_path / "x").touch()
    paired.run_pair(phases.STEADY)
    (verdict,) = paired.verdicts()
    assert verdict.doubtful
    assert verdict.reason.startswith("on the base, failed: RuntimeError: broken")
