"""asv's own commands, with nothing of phasebench's command line involved."""

import json
import math

import pytest
from support import RECURRENCE, SLOWER, SUITE, exported, run

from phasebench.results.files import ResultFile

NUMPY = ("-b", "Recurrence.time_steady..numpy")


@pytest.fixture(autouse=True)
def machine(checkout):
    assert checkout.asv("machine", "--yes").returncode == 0


def slower_rows(done):
    return [line for line in done.stdout.splitlines() if line.startswith("| +")]


def test_check_run_and_publish(checkout):
    assert checkout.asv("check").returncode == 0
    done = checkout.asv("run", "-b", "Recurrence.time_steady", "-b", "DeepMLP.time_setup.*nabla")
    assert done.returncode == 0, done.stdout
    assert "Set PHASEBENCH_PROFILE" in done.stdout
    assert checkout.result("loops.Recurrence.time_steady", "jax-jit", 2000, "scan") > 0
    # One is outside the profile, and this checkout pins no nabla.
    assert math.isnan(checkout.result("loops.Recurrence.time_steady", "jax-jit", 200, "scan"))
    assert math.isnan(checkout.result("mlp.DeepMLP.time_setup", "nabla-compile"))
    (journal,) = (checkout.path / ".asv/results/journal").iterdir()
    entries = [json.loads(line)["entry"] for line in journal.read_text().splitlines()]
    assert any("jax" in entry["environment"].get("versions", {}) for entry in entries)
    assert any("nabla is not installed" in entry["reason"] for entry in entries)
    assert any("nabla is not installed" in row["reason"] for row in exported(checkout))
    assert checkout.asv("publish").returncode == 0
    shown = json.loads((checkout.path / ".asv/asv-html/index.json").read_text())["benchmarks"]
    assert "time_setup: drawing the numbers" in shown["loops.Recurrence.time_steady"]["code"]
    listed = json.loads((checkout.path / ".asv/results/benchmarks.json").read_text())
    assert listed["eigh.Eigh.time_steady"]["params"][0] == [
        repr(name) for name in ("numpy", "scipy", "jax-eager", "jax-jit")
    ]


def test_a_smaller_profile_erases_nothing_and_both_commands_make_one_history(checkout):
    checkout.edit("asv.conf.json", '".asv/results"', '"results"')
    checkout.commit("Results where asv puts them")
    method = "loops.Recurrence.time_steady"
    # Only the standard profile has this cell, and the pattern finds nothing in a smaller one.
    assert checkout.asv("run", "-b", "Recurrence.time_steady..numpy., 200,").returncode == 0
    larger = {row["params"]["steps"]: row["value"] for row in exported(checkout)}
    assert checkout.asv("run", *NUMPY).returncode == 0
    rows = {row["params"]["steps"]: row for row in exported(checkout)}
    assert larger.keys() == {200} and rows[200]["value"] == larger[200] < rows[2000]["value"]
    assert all(row["inputs"] for row in rows.values()) and not list(
        checkout.path.glob(".asv/results/*/*")
    )

    checkout.commit("Second")
    assert checkout.asv("run", *NUMPY).returncode == 0
    table = checkout.asv("compare", "HEAD~1", "HEAD").stdout
    assert len([row for row in table.splitlines() if method in row and "±" in row]) == 2
    assert checkout.asv("publish").returncode == 0
    checkout.commit("Third")
    assert checkout.phasebench("run", *NUMPY).returncode == 0
    (series,) = checkout.path.glob(".asv/html/series/*")
    assert (series / "index.js").read_text().count('"hash"') == 3
    assert checkout.asv("publish").returncode == 0
    assert (series / "index.js").exists() and (checkout.path / ".asv/asv-html/asv.js").exists()


def test_a_framework_is_installed_only_for_its_own_cells(checkout):
    (checkout.path / SUITE / "pins/requirements-nabla.txt").write_text("nabla-ml==0.0.0.1\n")
    checkout.commit("A pin that cannot be installed")
    assert checkout.asv("run", "--quick", "-b", "DeepMLP.time_setup..numpy").returncode == 0
    assert not list(checkout.path.glob(".asv/env/*/phasebench-target-nabla.json"))
    done = checkout.asv("run", "--quick", "-b", "DeepMLP.time_setup..nabla-compile")
    assert done.returncode == 2 and "nabla does not install" in done.stdout


def test_peak_memory_is_the_workers_and_import_is_timed(checkout):
    patterns = ["-b", "Recurrence.peakmem.* 200, 'fori", "-b", "timeraw_import..numpy'"]
    done = checkout.asv("run", "--quick", *patterns, PHASEBENCH_PROFILE="standard")
    assert done.returncode == 0, done.stdout
    numpy, jax = (
        checkout.result("loops.Recurrence.peakmem_process", backend, 200, "fori_loop")
        for backend in ("numpy", "jax-jit")
    )
    assert jax > numpy + 50 * 2**20
    assert checkout.result("startup.Framework.timeraw_import", "numpy") > 0


def test_continuous_names_a_planted_steady_slowdown(checkout):
    checkout.edit(RECURRENCE, *SLOWER)
    checkout.commit("Slower")
    done = checkout.asv("continuous", "HEAD~1", "HEAD", *NUMPY)
    assert done.returncode == 1, done.stdout
    assert ["time_steady('numpy', 2000" in row for row in slower_rows(done)] == [True]
    for revision in ("HEAD~1", "HEAD"):
        (file,) = checkout.path.glob(
            f".asv/results/*/{checkout.git('rev-parse', revision)[:8]}*.json"
        )
        (cell,) = ResultFile.read(file).rows["loops.Recurrence.time_steady"].cells.values()
        assert cell["samples"]


def test_continuous_names_a_planted_compile_slowdown(checkout):
    start = "        def with_scan(drive: Array) -> Array:\n"
    checkout.edit(RECURRENCE, start, f"{start}            __import__('time').sleep(0.4)\n")
    checkout.commit("Slower to trace")
    scan = "Recurrence.time_compile.*jax-jit', 2000, 'scan"
    done = checkout.asv("continuous", "HEAD~1", "HEAD", "-b", scan, "--factor", "2")
    assert done.returncode == 1, done.stdout
    assert any("time_compile('jax-jit'" in row for row in slower_rows(done))


def test_each_commit_gets_its_own_workloads_and_pins(checkout):
    checkout.pin_numpy_alone()
    (checkout.path / RECURRENCE).unlink()
    pins = checkout.path / SUITE / "pins/requirements.txt"
    pins.write_text(pins.read_text() + "six==1.16.0\n")
    checkout.commit("No recurrence, and another pin")
    checkout.git("revert", "--no-edit", "HEAD")

    done = checkout.asv("continuous", "HEAD~1", "HEAD", *NUMPY)
    assert done.returncode == 0, done.stdout
    params = ("loops.Recurrence.time_steady", "numpy", 2000, "fori_loop")
    assert math.isnan(checkout.result(*params, revision="HEAD~1"))
    assert checkout.result(*params) > 0

    done = checkout.asv("continuous", "HEAD", "HEAD~1", *NUMPY)
    assert done.returncode == 2 and "Not judged: loops.Recurrence" in done.stdout, done.stdout

    (python,) = (checkout.path / ".asv/env").glob("*/bin/python")
    for revision, pinned in (("HEAD~1^!", True), ("HEAD^!", False)):
        assert checkout.asv("run", revision, "-b", "just-discover").returncode == 0
        assert (run(python, "-c", "import six", cwd=checkout.path).returncode == 0) is pinned


def test_find_bisects_to_the_slow_commit(checkout):
    checkout.commit("Harmless")
    # asv goes by differences, and the noise of a slow computation can exceed the step up to it.
    asleep = "Program(lambda u: __import__('time').sleep(0.01) or _plain_loop(u))"
    checkout.edit(RECURRENCE, "Program(_plain_loop)", asleep)
    slow = checkout.commit("Slower")
    checkout.commit("Harmless too")
    done = checkout.asv("find", "first..HEAD", "Recurrence.time_steady..numpy', 2000, 'fori")
    assert done.returncode == 0, done.stdout
    assert f"Greatest regression found: {slow[:8]}" in done.stdout


def test_profile_sees_the_program(checkout):
    done = checkout.asv(
        "profile", "loops.Recurrence.time_steady\\('numpy', 2000, 'fori_loop'\\)", "HEAD"
    )
    assert done.returncode == 0, done.stdout
    assert "_plain_loop" in done.stdout
