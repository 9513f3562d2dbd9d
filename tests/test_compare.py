"""`phasebench compare`, with real environments and real pairs of processes."""

import re
import shlex

import pytest
from support import RECURRENCE, SLOWER, SUITE

from phasebench.analysis.verdict import UNTOUCHED

COARSE = [f"--threshold={phase}=200" for phase in ("steady", "setup", "compile")]


def compare(checkout, *options, commits=("HEAD~1", "HEAD")):
    return checkout.reported("compare", *commits, *options)


def changes(report):
    return {
        (cell["phase"], *cell["params"].values()): cell["change"]
        for cell in report["cells"]
        if cell["change"] not in ("same", "unsure")
    }


def test_a_slowdown_in_one_program_is_found_there(checkout):
    checkout.edit(RECURRENCE, *SLOWER)
    checkout.commit("Slower")
    done, report = compare(checkout, *COARSE, "--backend=numpy", "--markdown", "report.md")
    assert (done.returncode, report["verdict"]) == (1, "regression"), done.stdout + done.stderr
    assert changes(report) == {("steady", "numpy", 2000, "fori_loop"): "slower"}
    untouched = [cell for cell in report["cells"] if "Recurrence" not in cell["benchmark"]]
    assert {(cell["change"], cell["pairs"], cell["reason"]) for cell in untouched} == {
        ("same", 0, UNTOUCHED)
    }
    cell = next(cell for cell in report["cells"] if cell["change"] == "slower")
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
    done, report = compare(checkout, *COARSE, "-b", "time_compile.*2000, 'scan")
    assert done.returncode == 1, done.stdout + done.stderr
    assert changes(report) == {("compile", "jax-jit", 2000, "scan"): "slower"}
    (cell,) = report["cells"]
    before, after = cell["parts"]["tracing"]
    assert after > before + 1 and cell["program"]["same"]
    assert "scan): tracing " in done.stdout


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
        ("steady", "jax-jit", 2000, "fori_loop"): "lost",
        ("steady", "jax-jit", 2000, "scan"): "new",
    }
    assert "wrong: result is off" in done.stdout
    assert "SIGABRT" in report["not_compared"]["loops.Recurrence(numpy, 2000, fori_loop)"]

    done, report = compare(checkout, "-b", "Recurrence", "--backend", "numpy")
    assert (done.returncode, report["verdict"]) == (2, "inconclusive")
    assert done.stdout.startswith("inconclusive: 1 ran on neither side")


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


def test_a_framework_that_neither_side_has_keeps_the_verdict_from_passing(checkout):
    checkout.pin_numpy_alone()
    options = ("-b", "Recurrence.time_steady.*fori", *COARSE)
    done, report = compare(checkout, *options, commits=("HEAD", "HEAD"))
    assert (done.returncode, report["verdict"]) == (2, "inconclusive")
    assert (
        "1 of 2 benchmarks could not be judged" in done.stdout
        and "jax is not installed" in done.stdout
    )

    done, report = compare(checkout, *options, commits=("HEAD", "HEAD~1"))
    assert (done.returncode, changes(report)) == (
        0,
        {("steady", "jax-jit", 2000, "fori_loop"): "new"},
    )


def test_a_base_whose_framework_does_not_start_makes_no_cell_new(checkout):
    checkout.edit(f"{SUITE}/pins/requirements.txt", "ml-dtypes==", "# ml-dtypes==")
    checkout.commit("JAX lacks a dependency")
    done, report = compare(
        checkout, "-b", "Recurrence.time_steady.*scan", commits=("HEAD", "HEAD~1")
    )
    assert (done.returncode, report["verdict"]) == (2, "inconclusive")
    assert "on the base, failed: ModuleNotFoundError" in report["cells"][0]["reason"]


def test_a_spent_budget_is_inconclusive_and_a_tampered_install_is_repaired(checkout):
    options = ("-b", "Recurrence.time_steady..numpy", "--budget", "0.001", "--all")
    compare(checkout, *options, commits=("HEAD", "HEAD"))
    copies = checkout.path.glob(f".asv/targets/*/{RECURRENCE}")
    assert [installed.write_text("raise SystemExit") for installed in copies]
    done, report = compare(checkout, *options, commits=("HEAD", "HEAD"))
    assert (done.returncode, report["verdict"]) == (2, "inconclusive")
    assert [cell["change"] for cell in report["cells"]] == ["unsure"]
    assert re.search(r"compare again with --budget \d+|kept the machine busy", done.stdout)


def test_a_change_that_affects_only_cells_outside_the_profile_does_not_pass(checkout):
    checkout.edit(f"{SUITE}/mlp_wide.py", "def nabla(", "def other(")
    checkout.commit("Only a program of the standard profile")
    done, _ = compare(checkout, "--backend=nabla-compile")
    assert done.returncode == 2 and "Not measured: mlp.WideMLP" in done.stdout
    assert "Add --profile standard" in done.stdout and "Installing" not in done.stderr

    done, _ = compare(checkout, "--backend=scipy")
    assert done.stdout.startswith("pass: the change affects no selected cell")
    assert "also affects mlp.WideMLP" in done.stdout


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--threshold", "warm=2"], "Did you mean warm_up?"),
        (["--threshold", "steady=-1"], "Give a number above 0"),
        (["--limit", "stedy=5"], "Did you mean steady?"),
        (["--budget", "soon"], "Give seconds"),
        (["--accept", "("], "not a regular expression"),
        (["--markdown", "no/such/folder.md"], "Name a file in a folder that exists"),
    ],
)
def test_bad_options_are_refused(checkout, options, remedy):
    done = checkout.phasebench("compare", "HEAD", "HEAD", *options)
    assert done.returncode == 2
    assert remedy in done.stderr


def test_a_commit_that_holds_more_memory_fails_and_is_explained(checkout):
    checkout.edit(RECURRENCE, "DECAY = 0.9\n", "DECAY = 0.9\nTABLE = np.ones(50_000_000)\n")
    checkout.commit("Holds 400 MB")
    options = ("-b", "Recurrence.peakmem_process..numpy., 2000", "--markdown", "report.md")
    done, report = compare(checkout, *options)
    (cell,) = report["cells"]
    assert (done.returncode, cell["change"]) == (1, "slower")
    assert done.stdout.startswith("regression: 1 larger")
    summary = cell["why"]["summary"]
    assert f"({RECURRENCE}:13)" in summary and summary in done.stdout
    assert "recurrence.py:13" in (checkout.path / "report.md").read_text()
    assert compare(checkout, *options, "--accept=peakmem")[0].returncode == 0


def test_sides_may_differ_by_a_variable_alone(checkout, default_mode):
    slower = f"{SLOWER[1]} if __import__('os').environ.get('SLOW') else {SLOWER[0]}"
    checkout.edit(RECURRENCE, SLOWER[0], slower)
    options = ("--head-env", "SLOW=a b", "-b", "Recurrence.time_steady..numpy., 2000", *COARSE)
    done, report = compare(checkout, *options, commits=["--here"])
    (cell,) = report["cells"]
    assert (done.returncode, cell["change"]) == (1, "slower")
    assert report["base"] == report["head"] and report["settings"] == {
        "head": ["SLOW=sha256:c8687a08"]
    }
    assert "The head has SLOW=sha256:" in done.stdout
    assert report["command"].endswith('--head-env=SLOW="$SLOW"')
    assert (checkout.path / cell["why"]["files"] / "head-steady.prof").exists()


@pytest.mark.every_python
def test_sides_may_differ_by_a_package_alone(checkout):
    checkout.pin_numpy_alone()
    options = ("--base-with=numpy==2.3.5", "-b", "Recurrence.peakmem_process..numpy., 2000")
    done, report = compare(checkout, *options, commits=["HEAD"])
    assert done.returncode == 0, done.stdout + done.stderr
    assert [(pin["package"], pin["before"]) for pin in report["pins"]] == [("numpy", "2.3.5")]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--head-env=XLA_FLAGS=--xla_no_such_flag", "xla_no_such_flag"),
        ("--head-env=XLA_FLAGS=--xla_cpu_enable_fast_math=maybe", "xla_cpu_enable_fast_math"),
        ("--head-env=XLA_FLAGS", "is not NAME=VALUE"),
        ("--base-env=JAX_COMPILATION_CACHE_DIR=/x", "cannot set JAX_COMPILATION_CACHE_DIR"),
        ("--head-with=opt-einsum==99", "could not be installed with opt-einsum==99"),
        ("--head-with=jax=1", "is not a requirement"),
    ],
)
def test_a_setting_that_cannot_work_is_an_error_and_no_regression(checkout, option, cause):
    done, report = compare(checkout, option, "-b", "Recurrence.*scan", commits=["HEAD"])
    assert (done.returncode, report["verdict"]) == (2, "error")
    assert cause in report["error"]
