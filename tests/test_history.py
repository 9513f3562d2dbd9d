"""History per commit, and what it keeps."""

import json
import re
import subprocess
import sys
import time
import zipfile

import psutil
from support import RECURRENCE, SLOWER, exported, phasebench

NUMPY = ("-b", "Recurrence.time_steady..numpy., 2000, .fori", "--no-site")


def saved(root):
    done = phasebench("export", "--format=json", cwd=root)
    assert (done.returncode, done.stderr) == (0, "")
    return {
        (row["commit"], row["benchmark"], row["backend"], str(row["params"])): row["value"]
        for row in json.loads(done.stdout)
        if row["status"] == "ok" and not row["superseded"]
    }


def test_a_killed_run_keeps_its_cells_leaves_no_process_and_resumes(checkout):
    options = ["run", "-b", "Eigh.time_steady..jax-jit., (10|30|100),", "--no-site"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    run = psutil.Popen([sys.executable, "-m", "phasebench", *options], cwd=checkout.path, **quiet)
    while run.poll() is None and not list(checkout.path.glob(".asv/results/*/*-*.json")):
        time.sleep(0.05)
    while len(started := run.children(recursive=True)) < 2:
        time.sleep(0.02)
    run.kill()
    run.wait()
    psutil.wait_procs(started, timeout=10)
    assert not [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    before = saved(checkout.path)
    assert 1 <= len(before) < 3
    assert checkout.phasebench(*options).returncode == 0
    after = saved(checkout.path)
    assert len(after) == 3 and before.items() <= after.items()


def test_an_interrupted_run_says_so_and_leaves_no_process(checkout):
    command = [sys.executable, "-m", "phasebench", "run", "-b", "Recurrence", "--no-site"]
    run = psutil.Popen(command, cwd=checkout.path, stderr=subprocess.PIPE, text=True)
    # Three workers that are still importing, each with its watchdog.
    while run.poll() is None and len(started := run.children()) < 6:
        time.sleep(0.02)
    run.terminate()
    said = run.communicate()[1]
    assert (run.returncode, "interrupted" in said, "Traceback" in said) == (2, True, False)
    assert not [child for child in started if child.is_running()]


def test_new_measures_only_what_is_missing_and_damage_and_rebases_are_reported(checkout):
    assert checkout.phasebench("run", *NUMPY).returncode == 0
    first = saved(checkout.path)
    dropped = checkout.commit("Second")
    done = checkout.phasebench("run", "NEW", *NUMPY)
    assert done.stderr.count("Installing") == 1
    assert "1 result(s) were stored already" in done.stdout
    assert first.items() < saved(checkout.path).items()

    checkout.git("commit", "--amend", "--allow-empty", "--message", "Second, rebased")
    (file,) = checkout.path.glob(f".asv/results/*/{checkout.git('rev-parse', 'first')[:8]}*.json")
    file.write_text(file.read_text()[:50])
    done = checkout.phasebench("run", "ALL", *NUMPY)
    assert done.returncode == 0, done.stderr
    assert f"{file.name} is damaged" in done.stderr
    assert f"as after a rebase: {dropped[:8]}" in done.stderr
    assert len({row["commit"] for row in exported(checkout) if row["value"]}) == 3

    assert checkout.asv("publish").returncode == 0
    done = checkout.asv("compare", "--machine", file.parent.name, "HEAD~1", "HEAD")
    assert "time_steady('numpy', 2000, 'fori_loop')" in done.stdout


def test_a_planted_step_is_confirmed_at_its_commit_and_stored(checkout):
    checkout.commit("Harmless")
    checkout.edit(RECURRENCE, *SLOWER)
    slow = checkout.commit("Slower")
    done = checkout.phasebench("run", "ALL", *NUMPY[:2], "--threads=1")
    assert done.returncode == 0, done.stdout + done.stderr
    (line,) = [line for line in done.stdout.splitlines() if line.startswith("confirmed")]
    assert f"slower at {slow[:8]}" in line
    assert 'data-verdict="confirmed"' in (checkout.path / ".asv/html/changes.html").read_text()
    again = checkout.phasebench("run", "ALL", *NUMPY, "--threads=1")
    assert line in again.stdout and "Installing" not in again.stderr


def test_a_wrong_result_voids_what_an_earlier_run_measured(checkout):
    checkout.edit(RECURRENCE, "Program(_plain_loop)", "Program(lambda u: -_plain_loop(u))")
    checkout.commit("Wrong")
    # Setup never calls the program.
    setup = ("run", "-b", "Recurrence.time_setup..numpy", "--no-site")
    assert checkout.phasebench(*setup).returncode == 0
    assert checkout.phasebench("run", *NUMPY).returncode == 2
    rows = {(row["phase"], row["status"], row["superseded"]) for row in exported(checkout)}
    assert {row for row in rows if row[1] != "skipped"} == {
        ("setup", "wrong", False),
        ("steady", "wrong", False),
        ("setup", "ok", True),
    }
    assert "Installing" not in checkout.phasebench("run", *NUMPY).stderr


def test_a_failure_that_proves_nothing_costs_no_number_and_is_tried_again(checkout):
    breaks = "Program(_plain_loop if 'BREAK' not in __import__('os').environ else None)"
    checkout.edit(RECURRENCE, "Program(_plain_loop)", breaks)
    checkout.commit("Depends on its surroundings")
    assert checkout.phasebench("run", *NUMPY, BREAK="1").returncode == 2
    assert checkout.phasebench("run", *NUMPY).returncode == 0
    good = saved(checkout.path)
    done = checkout.phasebench("run", *NUMPY, "--again", BREAK="1")
    assert (done.returncode, "TypeError" in done.stdout) == (2, True)
    assert saved(checkout.path) == good != {}
    assert checkout.phasebench("run", *NUMPY).returncode == 0
    assert [row["status"] for row in exported(checkout) if row["superseded"]] == ["failed"] * 2


def test_a_timeout_is_tried_again_only_with_more_time(checkout):
    assert checkout.phasebench("run", *NUMPY, "--deadline=0.01").returncode == 2
    done = checkout.phasebench("run", *NUMPY, "--deadline=0.01")
    assert (done.returncode, "Installing" in done.stderr) == (2, False)
    assert checkout.phasebench("run", *NUMPY).returncode == 0


def test_releases_are_extended_in_between_and_a_failure_is_a_gap(checkout):
    options = ("-b", NUMPY[1], "--no-confirm")
    # The first has no wheel for any supported Python.
    done = checkout.phasebench("history", "numpy", "1.19.5", "2.2.6", *options, "--no-site")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Gap at 1.19.5: failed: the framework does not install" in done.stdout
    done = checkout.phasebench("history", "numpy", "2.2.5..2.2.6", *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stderr.count("Installing") == 1
    rows = [(row["subject"], row["status"]) for row in exported(checkout)]
    assert rows == [("numpy 1.19.5", "failed"), ("numpy 2.2.5", "ok"), ("numpy 2.2.6", "ok")]
    html = checkout.path / ".asv/html"
    outline = next(html.glob("series/numpy-*/index.js")).read_text()
    assert re.findall(r'"label": "(.*?)"', outline) == ["1.19.5", "2.2.5", "2.2.6"]
    assert "<dd>numpy 2.2.6</dd>" in next(html.glob("series/numpy-*/detail.html")).read_text()
    assert '"versions":{"numpy":"2.2.5"}' in next(html.glob("series/numpy-*/0.js")).read_text()

    checkout.edit(RECURRENCE, *SLOWER)
    checkout.commit("Other workloads")
    done = checkout.phasebench("history", "numpy", "2.2.6", *options, "--no-site")
    assert "The earlier one stays, as numpy.1" in done.stderr
    assert [row["history"] for row in exported(checkout)].count("numpy.1") == 3


def test_a_step_in_memory_is_confirmed_explained_and_its_evidence_is_published(checkout):
    start = "        def with_scan(drive: Array) -> Array:\n"
    wasteful = "drive = jnp.fft.irfft(jnp.fft.rfft(jnp.tile(drive, (160, 1))))[-1]"
    checkout.edit(RECURRENCE, start, f"{start}            {wasteful}\n")
    larger = checkout.commit("Larger")
    done = checkout.phasebench("run", "ALL", "-b", "Recurrence.track_program_memory.*scan")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"larger at {larger[:8]}" in done.stdout and "Why (program): " in done.stdout
    (entry,) = [each for each in checkout.details().values() if each["status"] == "ok"]
    assert entry["extra"]["buffers"]["temporary"] > 160 * 4 * 2000
    assert len(json.dumps(entry["extra"])) < 400
    (archive,) = checkout.path.glob(".asv/html/evidence/*")
    assert b"fft" in zipfile.ZipFile(archive).read("traced.diff")
    page = (checkout.path / ".asv/html/changes.html").read_text()
    assert f"evidence/{archive.name}" in page and "/recurrence.py:55)" in page
