"""asv's own commands, with nothing of phasebench's command line involved."""

import json
import math

import pytest
from support import RECURRENCE, SLOWER, SUITE, exported, run

SCAN = "Recurrence.time_(steady|compile).*jax-jit', 20000, 'scan"


@pytest.fixture(autouse=True)
def machine(checkout):
    assert checkout.asv("machine", "--yes").returncode == 0


def slower_rows(done):
    return [line for line in done.stdout.splitlines() if line.startswith("| +")]


def test_check_run_and_publish(checkout):
    assert checkout.asv("check").returncode == 0
    done = checkout.asv("run", "-b", "Recurrence.time_steady", "-b", "DeepMLP.time_setup.*nabla")
    assert done.returncode == 0, done.stdout
    assert checkout.result("loops.Recurrence.time_steady", "jax-jit", 20000, "scan") > 0
    # One is outside the profile, and this checkout pins no nabla.
    assert math.isnan(checkout.result("loops.Recurrence.time_steady", "jax-jit", 2000, "scan"))
    assert math.isnan(checkout.result("mlp.DeepMLP.time_setup", "nabla-compile"))
    (journal,) = (checkout.path / ".asv/results/journal").iterdir()
    entries = [json.loads(line)["entry"] for line in journal.read_text().splitlines()]
    assert any("jax" in entry["environment"].get("versions", {}) for entry in entries)
    assert any("nabla is not installed" in entry["reason"] for entry in entries)
    assert any("nabla is not installed" in row["reason"] for row in exported(checkout))
    assert checkout.asv("publish").returncode == 0
    index = json.loads((checkout.path / ".asv/html/index.json").read_text())
    assert "loops.Recurrence.time_compile" in index["benchmarks"]


def test_peak_memory_is_the_workers_and_import_is_timed(checkout):
    patterns = ["-b", "Recurrence.peakmem.* 2000, 'fori", "-b", "timeraw_import.*(numpy|jax)"]
    done = checkout.asv("run", "--quick", *patterns, PHASEBENCH_PROFILE="standard")
    assert done.returncode == 0, done.stdout
    numpy, jax = (
        checkout.result("loops.Recurrence.peakmem_process", backend, 2000, "fori_loop")
        for backend in ("numpy", "jax-jit")
    )
    assert jax > numpy + 50 * 2**20
    assert checkout.result("startup.Framework.timeraw_import", "jax-jit") > 0


def test_continuous_names_a_planted_steady_slowdown(checkout):
    checkout.edit(RECURRENCE, *SLOWER)
    checkout.commit("Slower")
    done = checkout.asv("continuous", "HEAD~1", "HEAD", "-b", "Recurrence.time_steady..numpy")
    assert done.returncode == 1, done.stdout
    assert ["time_steady('numpy', 20000" in row for row in slower_rows(done)] == [True]


def test_continuous_names_a_planted_compile_slowdown(checkout):
    start = "        def with_scan(drive: Array) -> Array:\n"
    checkout.edit(RECURRENCE, start, f"{start}            __import__('time').sleep(1)\n")
    checkout.commit("Slower to trace")
    done = checkout.asv("continuous", "HEAD~1", "HEAD", "-b", SCAN, "--factor", "2")
    assert done.returncode == 1, done.stdout
    assert any("time_compile('jax-jit'" in row for row in slower_rows(done))


def test_each_commit_gets_its_own_workloads_and_pins(checkout):
    (checkout.path / RECURRENCE).unlink()
    pins = checkout.path / SUITE / "pins/requirements.txt"
    pins.write_text(pins.read_text() + "six==1.16.0\n")
    checkout.commit("No recurrence, and another pin")
    checkout.git("revert", "--no-edit", "HEAD")

    done = checkout.asv("continuous", "HEAD~1", "HEAD", "-b", SCAN)
    assert done.returncode == 0, done.stdout
    params = ("loops.Recurrence.time_steady", "jax-jit", 20000, "scan")
    assert math.isnan(checkout.result(*params, revision="HEAD~1"))
    assert checkout.result(*params) > 0

    (python,) = (checkout.path / ".asv/env").glob("*/bin/python")
    for revision, pinned in (("HEAD~1^!", True), ("HEAD^!", False)):
        assert checkout.asv("run", revision, "-b", "just-discover").returncode == 0
        assert (run(python, "-c", "import six", cwd=checkout.path).returncode == 0) is pinned


def test_find_bisects_to_the_slow_commit(checkout):
    checkout.commit("Harmless")
    # asv goes by differences, and the noise of a slow computation can exceed the step up to it.
    asleep = "Program(lambda u: __import__('time').sleep(0.2) or _plain_loop(u))"
    checkout.edit(RECURRENCE, "Program(_plain_loop)", asleep)
    slow = checkout.commit("Slower")
    checkout.commit("Harmless too")
    done = checkout.asv("find", "first..HEAD", "Recurrence.time_steady..numpy', 20000, 'fori")
    assert done.returncode == 0, done.stdout
    assert f"Greatest regression found: {slow[:8]}" in done.stdout


def test_profile_sees_the_program(checkout):
    done = checkout.asv(
        "profile", "loops.Recurrence.time_steady\\('numpy', 20000, 'fori_loop'\\)", "HEAD"
    )
    assert done.returncode == 0, done.stdout
    assert "_plain_loop" in done.stdout
