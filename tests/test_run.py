"""`phasebench run`, `check` and `doctor`."""

import html
import math
import signal
import subprocess
import sys

import pytest
from filelock import FileLock
from support import RECURRENCE, SUITE, Checkout, phasebench, run

STEADY = "loops.Recurrence.time_steady"


@pytest.mark.all_cores
def test_run_prints_a_table_keeps_results_and_builds_the_site(checkout):
    checkout.commit("[bold]A subject[/] with \x1b[2J markup")
    checkout.edit(RECURRENCE, "x = DECAY * x + u", "x = DECAY * x - u")
    done = checkout.phasebench("run", "-b", "Recurrence", "-b", "DeepMLP.*nabla-compile")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Uncommitted changes are not measured: {RECURRENCE}" in done.stderr
    assert "left" in done.stderr
    assert "[bold]A subject[/] with  [2J markup" in done.stdout
    for word in ("setup", "compile", "steady", "fori_loop", "overhead", "nabla is not installed"):
        assert word in done.stdout
    assert checkout.result(STEADY, "jax-jit", 2000, "scan") > 0
    entry = checkout.details()[f"{STEADY}('jax-jit', 2000, 'scan')"]
    assert entry["number"] > 1
    assert entry["environment"]["versions"]["jax"] in done.stdout
    assert not list((checkout.path / ".asv/scratch").iterdir())
    (sentence,) = [line for line in done.stdout.splitlines() if "fastest call takes" in line]
    assert "pays" in sentence and "its time" in done.stdout
    assert sentence in html.unescape((checkout.path / ".asv/html/index.html").read_text())


def test_a_smaller_profile_erases_nothing(checkout):
    small = ("run", "-b", "Recurrence.time_steady", "--backend", "numpy", "--no-site")
    assert checkout.phasebench(*small, "--profile", "standard").returncode == 0
    before = [checkout.result(STEADY, "numpy", steps, "fori_loop") for steps in (200, 2000)]
    assert checkout.phasebench(*small, "--again").returncode == 0
    after = [checkout.result(STEADY, "numpy", steps, "fori_loop") for steps in (200, 2000)]
    assert after[0] == before[0] > 0
    assert after[1] != before[1]


@pytest.mark.all_cores
def test_flags_and_threads_start_series_of_their_own(checkout):
    small = ("run", "-b", "Recurrence.time_setup", "--backend", "numpy", "--threads", "1")
    small += ("--no-site",)
    assert checkout.phasebench(*small).returncode == 0
    assert checkout.phasebench(*small, OMP_NUM_THREADS="7").returncode == 0
    assert len(list((checkout.path / ".asv/results").glob("*-1t-*"))) == 1
    assert checkout.phasebench(*small, XLA_FLAGS="--xla_cpu_enable_fast_math=true").returncode == 0
    assert len(list((checkout.path / ".asv/results").glob("*-1t-*"))) == 2


def test_a_wrong_result_and_a_crash_cost_only_their_cells(checkout):
    checkout.edit(RECURRENCE, "x = DECAY * x + u\n", "x = DECAY * x - u\n")
    checkout.edit(RECURRENCE, "Program(_plain_loop)", "Program(lambda _: __import__('os').abort())")
    checkout.commit("Broken")
    done = checkout.phasebench("run", "-b", "Recurrence", "--no-site")
    assert done.returncode == 2
    assert "wrong: loops.Recurrence(jax-jit, 2000, scan): result is off" in done.stdout
    assert "crashed: loops.Recurrence(numpy, 2000, fori_loop)" in done.stdout
    assert checkout.result(STEADY, "jax-jit", 2000, "fori_loop") > 0
    # Its setup was measured before the crash, and is void all the same.
    assert checkout.result("loops.Recurrence.time_setup", "numpy", 2000, "fori_loop") is None
    assert "SIGABRT" in checkout.details()[f"{STEADY}('numpy', 2000, 'fori_loop')"]["reason"]
    assert checkout.phasebench("check", "-b", "Recurrence.*scan").returncode == 2


def test_a_range_goes_on_past_a_commit_that_does_not_install(checkout, default_mode):
    checkout.edit(f"{SUITE}/pins/requirements.txt", "opt-einsum==", "opt-einsum>=")
    checkout.commit("A loose pin")
    checkout.git("revert", "--no-edit", "HEAD")
    checkout.edit(RECURRENCE, 'version = "1"', 'version = "0"')
    checkout.commit("Another task")
    done = checkout.phasebench(
        "run", "first..HEAD", "-b", "Recurrence.time_steady..numpy", "--no-site"
    )
    assert done.returncode == 2
    assert "is not an exact pin" in done.stderr
    assert checkout.result(STEADY, "numpy", 2000, "fori_loop", revision="HEAD~1") > 0
    assert math.isnan(checkout.result(STEADY, "numpy", 2000, "fori_loop"))
    assert "this commit has version 0 of the workload" in done.stdout


def test_check_validates_and_keeps_nothing(checkout, default_mode):
    done = checkout.phasebench("check", "-b", "Recurrence")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 ok, 1 skipped" in done.stdout
    assert not (checkout.path / ".asv/results").exists()


def test_doctor_reports_frameworks_and_remedies(checkout):
    done = checkout.phasebench("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "jax on cpu" in done.stdout
    assert "nabla-compile will skip" in done.stdout
    done = checkout.phasebench("doctor", "--python", "false")
    assert done.returncode == 2
    assert "Give --python the full path" in done.stdout


def test_a_second_run_is_refused_at_once(checkout):
    (checkout.path / ".asv").mkdir(exist_ok=True)
    with FileLock(checkout.path / ".asv/lock"):
        done = checkout.phasebench("run")
    assert done.returncode == 2
    assert "Another phasebench is at work" in done.stderr


def test_an_installed_wheel_runs_in_an_empty_folder(checkout, tmp_path):
    target, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    checkout.pin_numpy_alone()
    source = f"git+{checkout.path.as_uri()}"
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source)
    assert (done := run(*pip, cwd=empty)).returncode == 0, done.stderr
    for _ in range(2):
        done = phasebench("run", "-b", "Recurrence.*numpy", cwd=empty, PYTHONPATH=str(target))
        assert done.returncode == 0, done.stdout + done.stderr
    assert (empty / ".asv/html/index.html").exists()
    assert (empty / ".asv/instrument/phasebench").resolve() == (target / "phasebench").resolve()
    own = tmp_path / "own"
    own.mkdir()
    Checkout.around(own)
    assert phasebench("init", cwd=own, PYTHONPATH=str(target)).returncode == 0
    assert len(list(own.glob(".github/workflows/*"))) == 3
    assert run("git", "rev-list", "--count", "HEAD", cwd=empty / ".asv/suite").stdout == "1\n"


def test_an_interrupted_run_prints_and_builds_what_it_has(checkout):
    checkout.edit(
        f"{SUITE}/mlp_deep.py",
        "Program(_training",
        "__import__('time').sleep(99) or Program(_training",
    )
    checkout.commit("One workload hangs")
    cells = ("-b", "DeepMLP.time_s", "-b", "Recurrence.time_steady", "--backend=numpy")
    command = [sys.executable, "-m", "phasebench", "run", *cells]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=checkout.path, **pipes) as process:
        # The cheaper workload's table comes while the other is still being measured.
        assert any(line.startswith("loops.Recurrence") for line in process.stdout)
        process.send_signal(signal.SIGINT)
        rest, said = process.stdout.read(), process.stderr.read()
    assert (process.returncode, "interrupted" in said, "Traceback" in said) == (2, True, False)
    assert "call takes" in rest
    assert "call takes" in (checkout.path / ".asv/html/index.html").read_text()
