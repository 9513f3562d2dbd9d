"""`run`, `compare` and `load`, as a script or a notebook calls them, and how a command ends."""

import inspect
import json
import signal
import subprocess
import sys

import pytest
from support import ROOT, repository, run

import phasebench
from phasebench.cli import main
from phasebench.cli.process import OUR_FAULT

WORKLOAD = """
import os
import numpy as np
from phasebench import Inputs, Workload, benchmark
import helper

os.environ["LEAKED"] = "1"

@benchmark(kind=["", "other"])
class NAME(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(4),))

    def numpy(self, mode):
        return helper.NAME
"""
HELPER = "import time\n\ndef NAME(x):\n    time.sleep(0.0001)\n    return x\n"
SESSION = """
import os, random, signal, sys, threading
import psutil
import phasebench

def state():
    ours = {"benchmarks", "helper", "jax"} & sys.modules.keys()
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    process = psutil.Process()
    return (
        ours, handlers, os.getcwd(), dict(os.environ), list(sys.path), random.getstate(),
        process.cpu_affinity(), process.children(), process.num_fds(),
    )

def use():
    for name in ("First", "Second", "First"):
        measured = phasebench.run(project=name, here=True, bench="steady")
        assert {row["workload"] for row in measured.results} == {f"mine.{name}"}
        assert [row["params"] for row in measured.results] == [{"kind": ""}, {"kind": "other"}]
        assert list(measured.findings) == [f"mine.{name}"]

    comparison = phasebench.compare(
        "HEAD~1", "HEAD", project="Second", bench="steady.*other", threshold={"steady": 50}
    )
    (cell,) = comparison.cells
    assert (comparison.verdict, cell.change, cell.why is None) == ("regression", "slower", False)

    assert phasebench.load("Second") == []
    phasebench.run(project="Second", bench="steady.*other", no_site=True)
    (row,) = phasebench.load("Second")
    assert row["subject"] == "Slower" and min(row["samples"]) >= 0.005
    assert phasebench.load("Second/.asv/results") == [row | {"subject": ""}]
    done.append(True)

before, done = state(), []
# Notebooks and servers call from threads, where no signal handler can be set.
thread = threading.Thread(target=use)
thread.start()
thread.join()
assert done
assert state() == before, [(str(a)[:200], str(b)[:200]) for a, b in zip(before, state()) if a != b]
"""


def project_with(path, name):
    project = repository(path, {"helper.py": HELPER.replace("NAME", name)})
    assert project.phasebench("init").returncode == 0
    (path / "benchmarks/example.py").unlink()
    (path / "benchmarks/mine.py").write_text(WORKLOAD.replace("NAME", name))
    project.commit("Add a benchmark")
    project.edit("helper.py", "0.0001", "0.005")
    project.commit("Slower")
    return project


@pytest.mark.every_python
def test_one_process_uses_two_projects_in_turn_and_is_left_as_it_was(tmp_path, default_mode):
    for name in ("First", "Second"):
        project_with(tmp_path / name, name)
    done = run(sys.executable, "-c", SESSION, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.fast
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: phasebench.run(project="no such folder"), "is not a folder"),
        (lambda: phasebench.run(project=ROOT, threads=0), "Cannot use 0 threads"),
        (lambda: phasebench.run(project=ROOT, budget=-1), "not a usable budget"),
        (lambda: phasebench.compare("HEAD", project=ROOT), "Give either HEAD"),
        (lambda: phasebench.compare("a", "b", project=ROOT, threshold=5), "not a text or a list"),
        (
            lambda: phasebench.compare("a", "b", project=ROOT, threshold={"x": 5}),
            "Choose from: setup",
        ),
        (lambda: phasebench.compare("a", "b", project=ROOT, bench=5), "not a text or a list"),
        (lambda: phasebench.compare("a", "b", project=ROOT, shard=(3, 2)), "'3/2' is not I/N"),
        (lambda: phasebench.compare("a", project=ROOT, bench=None, shard=(1, 2)), "either HEAD"),
        (lambda: phasebench.load(ROOT / "docs"), "not a results folder"),
    ],
)
def test_bad_input_raises_an_error_that_names_its_cause(call, cause):
    with pytest.raises(phasebench.UserError, match=cause):
        call()


@pytest.mark.fast
def test_results_of_a_release_load_with_their_samples():
    rows = phasebench.load(ROOT / "tests/format-2/results")
    exported = json.loads((ROOT / "tests/format-2/export.json").read_text())
    counts = sorted(row["samples"] or 0 for row in exported)
    assert sorted(len(row["samples"]) for row in rows) == counts != [0] * len(counts)


@pytest.mark.fast
def test_the_decorator_shows_its_options_and_keeps_the_order_of_its_axes():
    shown = inspect.signature(phasebench.benchmark).parameters
    assert {"backends", "profile", "exclude", "extra_phases", "agree", "env"} < shown.keys()

    class Mine(phasebench.Workload):
        inputs = numpy = print

    declared = phasebench.benchmark(a=[1], env=["x"], b=[2], profile="full")(Mine)
    assert declared.param_names == ["backend", "a", "env", "b"]


@pytest.mark.fast
def test_a_fault_of_ours_exits_with_2_and_says_whose_it_is(monkeypatch, capsys):
    monkeypatch.setattr("phasebench.cli.process._set_up", lambda: None)
    monkeypatch.setattr("phasebench.cli.compare.compare", lambda *_: {}["lost"])
    assert main(["compare", "a", "b"]) == 2
    said = capsys.readouterr().err
    assert "KeyError: 'lost'" in said and OUR_FAULT in said


def test_an_ascii_terminal_gets_the_same_answer(tmp_path, default_mode):
    project = project_with(tmp_path, "Nap")
    options = ("HEAD~1", "HEAD", "-b", "steady.*other")
    done = project.phasebench("compare", *options, PYTHONIOENCODING="ascii")
    assert done.stdout.startswith("regression: 1 slower") and done.stdout.isascii()
    assert "\\" not in done.stdout


def test_an_interrupted_comparison_leaves_no_earlier_verdict(tmp_path):
    project = project_with(tmp_path, "Nap")
    reports = [tmp_path / "report.json", tmp_path / "report.md"]
    for report in reports:
        report.write_text("pass")
    command = ["compare", "HEAD~1", "HEAD", f"--json={reports[0]}", f"--markdown={reports[1]}"]
    with subprocess.Popen(
        [sys.executable, "-m", "phasebench", *command], cwd=project.path, stderr=subprocess.PIPE
    ) as process:
        assert any(b"Installing" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert b"interrupted" in process.stderr.read()
    assert process.returncode == 2 and not any(report.exists() for report in reports)
