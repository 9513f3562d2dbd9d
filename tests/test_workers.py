"""Deadlines, crashes, skips, and isolation from the user's environment."""

import os
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest
from support import HERE, ROOT, engine, make_cell, measure, measure_all, measurer, run

from phasebench.engine.group import Group
from phasebench.engine.worker import KEPT_OUTPUT
from phasebench.errors import CellError, Status
from phasebench.model import machine, phases
from phasebench.worker.requests import Load, Validate


def ending(folder, cell, **settings):
    ((result,),) = measurer(folder, **settings).measure({cell: [phases.STEADY]})
    assert not result.ok
    return result.error


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def all_gone(note):
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    pids = [int(word) for word in note.read_text().split()]
    return len(pids) == 2 and eventually(lambda: all(map(gone, pids)))


def test_a_talkative_hang_meets_its_deadline_and_leaves_no_process(tmp_path):
    note = tmp_path / "pids"
    cell = make_cell("sabotage:Doubling", "numpy", fault="hang", note=str(note))
    error = ending(tmp_path, cell, deadline=5)
    assert error.status is Status.TIMEOUT
    assert "deadline of 5 s" in error.reason
    assert all_gone(note)


def test_a_worker_dies_with_a_parent_that_is_killed(tmp_path):
    note = tmp_path / "pids"
    script = (
        "import sys, pathlib, support; from phasebench.model.phases import STEADY;"
        "cell = support.make_cell('sabotage:Doubling', 'numpy', fault='hang', note=sys.argv[2]);"
        "support.measure(pathlib.Path(sys.argv[1]), cell, STEADY)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path, note],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": "tests"},
    ) as parent:
        started = eventually(lambda: note.exists() and note.read_text())
        parent.kill()
    assert started
    assert all_gone(note)


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("segfault", Status.CRASHED, "died of SIGSEGV"),
        ("exits", Status.CRASHED, "exited with status 7"),
        ("raises", Status.FAILED, "KeyError: 'missing key' (sabotage.py:"),
        ("asks", Status.FAILED, "EOFError: EOF when reading a line (sabotage.py:"),
        ("huge", Status.SKIPPED, "GiB of memory"),
    ],
)
def test_each_ending_has_its_status_and_reason(tmp_path, fault, status, reason):
    error = ending(tmp_path, make_cell("sabotage:Doubling", "numpy", fault=fault))
    assert error.status is status
    assert reason in error.reason


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        (make_cell("absent.module:Doubling", "numpy"), "lacks the workload"),
        (make_cell("sabotage:Absent", "numpy"), "lacks the workload"),
        (make_cell("sabotage:Doubling", "numpy", version="2"), "version 1 of the workload, not 2"),
        (make_cell("sabotage:Doubling", "scipy"), "no scipy program"),
    ],
)
def test_what_a_commit_lacks_is_skipped(tmp_path, cell, reason):
    error = ending(tmp_path, cell)
    assert error.status is Status.SKIPPED
    assert reason in error.reason


@pytest.mark.parametrize("backend", ["jax-eager-gpu", "jax-jit-gpu", "nabla-compile-gpu"])
def test_a_gpu_backend_never_falls_back_to_the_cpu(tmp_path, monkeypatch, backend):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    error = ending(tmp_path, make_cell("sabotage:Doubling", backend))
    assert error.status is Status.SKIPPED
    assert "sees no GPU" in error.reason


@pytest.mark.all_cores
def test_inherited_variables_and_a_filled_cache_change_nothing(tmp_path, monkeypatch):
    user_cache = tmp_path / "user-cache"
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(user_cache))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    fill = "import jax, numpy; jax.jit(lambda x: x + x)(numpy.arange(64, dtype='float32'))"
    assert run(sys.executable, "-c", fill, cwd=tmp_path).returncode == 0
    filled = {path: path.stat().st_mtime_ns for path in user_cache.iterdir()}
    assert filled
    monkeypatch.setenv("JAX_DISABLE_JIT", "1")
    monkeypatch.setenv("JAX_ENABLE_COMPILATION_CACHE", "false")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv(
        "XLA_FLAGS", "--xla_gpu_kernel_cache_file=x --xla_cpu_enable_fast_math=false"
    )

    cell, wanted = make_cell("sabotage:Doubling", "jax-jit"), [*phases.BY_TURNS, phases.CACHED]
    recorded = measure_all(tmp_path, cell, wanted, threads=2)[phases.STEADY].environment
    assert recorded["blas_threads"] == [recorded["threads"]] == [len(machine.usable_cores()[:2])]
    assert recorded["flags"]["XLA_FLAGS"] == "--xla_cpu_enable_fast_math=false"
    assert {"jax", "jaxlib", "numpy"} <= recorded["versions"].keys()
    assert {path: path.stat().st_mtime_ns for path in user_cache.iterdir()} == filled


@pytest.mark.all_cores
def test_one_thread_means_one(tmp_path):
    result = measure(tmp_path, make_cell("sabotage:Doubling", "numpy"), phases.SETUP, threads=1)
    assert result.environment["blas_threads"] == [1]


def test_what_a_workload_prints_is_not_taken_for_a_reply(tmp_path):
    cell = make_cell("sabotage:Doubling", "numpy", fault="talks")
    assert measure(tmp_path, cell, phases.STEADY).value > 0


def test_only_the_end_of_a_flood_of_output_is_kept(tmp_path):
    with Group(engine(deadline=4)) as group:
        worker = group.add(HERE, make_cell("sabotage:Doubling", "numpy", fault="floods"), tmp_path)
        worker.start()
        worker.ask(Load(2**40, "", ""))
        with pytest.raises(CellError, match="deadline"):
            worker.ask(Validate())
    assert len(worker.process.output) == KEPT_OUTPUT
    assert not list(tmp_path.iterdir())


FORKING = """
import pathlib, subprocess, sys
from phasebench import Inputs, Workload

class Forking(Workload):
    def inputs(self):
        return Inputs()

    def numpy(self, mode):
        child = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        pathlib.Path("child").write_text(str(child.pid))
        return lambda: 1.0
"""


def test_a_waiting_worker_does_not_run(tmp_path):
    with Group(engine()) as group:
        group.add(HERE, make_cell("sabotage:Doubling", "numpy"), tmp_path).start()
        children = psutil.Process().children
        assert eventually(lambda: psutil.STATUS_STOPPED in [c.status() for c in children()])


def test_a_waiting_workers_children_do_not_run_either(tmp_path):
    (tmp_path / "forking.py").write_text(FORKING)
    target = replace(HERE, path=(tmp_path,))
    with Group(engine()) as group:
        life = group.add(target, make_cell("forking:Forking", "numpy"), tmp_path)
        life.start()
        life.load(tmp_path / "peer", "")
        child = psutil.Process(int((tmp_path / "child").read_text()))
        assert eventually(lambda: child.status() == psutil.STATUS_STOPPED)
    assert eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_cells_that_do_not_fit_in_memory_together_are_measured_apart(tmp_path, monkeypatch):
    def less_with_each_worker():
        children = psutil.Process().children()
        alive = [c for c in children if c.name() != "sh" and "worker.serve" in str(c.cmdline())]
        return 2**61 if len(alive) < 2 else 2**40

    monkeypatch.setattr(machine, "available_memory", less_with_each_worker)
    cells = [make_cell("sabotage:Doubling", "numpy", fault=fault) for fault in ("", "huge")]
    measured = measurer(tmp_path).measure({cell: [phases.STEADY] for cell in cells})
    assert [result.status for (result,) in measured] == [Status.OK] * 2


def test_a_first_call_that_compiles_is_not_counted_as_timed_work_too(tmp_path):
    compiling = measure(tmp_path, make_cell("sabotage:Doubling", "jax-eager"), phases.WARM_UP)
    assert compiling.first_compiles > 0 and compiling.clocked == 0
    assert measure(tmp_path, make_cell("sabotage:Doubling", "numpy"), phases.WARM_UP).clocked > 0
