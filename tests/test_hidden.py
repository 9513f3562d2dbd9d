"""Changes that special conditions would hide. Each planted one is far beyond any noise."""

import json
import sys
from textwrap import dedent

import pytest
from support import HERE, forking_engine, inquiry_into, make_cell, repository, run

from phasebench.analysis.verdict import Shift
from phasebench.engine.isolation import worker_environment
from phasebench.engine.measure import Measurer
from phasebench.engine.pairs import Sides
from phasebench.errors import Status
from phasebench.model import machine, phases
from phasebench.model.target import Target

WORKLOAD = """
import numpy as np
from phasebench import Inputs, Workload

class Mine(Workload):
    def inputs(self):
        random = np.random.default_rng(0)
        return Inputs({inputs})

    def numpy(self, mode):
        import library
        return library.work

    jax = numpy
"""
PLAIN = "import numpy as np\ndef work(x): return np.sin(x)"


def target_with(folder, library, inputs="args=(random.random(1000, np.float32),)"):
    folder.mkdir()
    (folder / "mine.py").write_text(WORKLOAD.format(inputs=inputs))
    (folder / "library.py").write_text(dedent(library))
    return Target(HERE.python, (*HERE.path, folder))


def paired(folder, base, head, wanted, backend="numpy", **workload):
    targets = {
        side: target_with(folder / side, library, **workload)
        for side, library in (("base", base), ("head", head))
    }
    sides, cell = (
        Sides(targets, forking_engine(), folder / "caches"),
        make_cell("mine:Mine", backend),
    )
    return inquiry_into(sides, cell, wanted, steady=0.3)


def measured(folder, library, wanted, backend="numpy", **workload):
    target = target_with(folder / "target", library, **workload)
    (results,) = Measurer(target, forking_engine(), folder).measure(
        {make_cell("mine:Mine", backend): wanted}
    )
    return results


def test_a_worker_has_the_default_allocator_and_collector_and_the_users_settings(
    tmp_path, monkeypatch
):
    for name, value in {"PYTHONHASHSEED": "7", "MAX_STEPS": "3", "MALLOC_ARENA_MAX": "1"}.items():
        monkeypatch.setenv(name, value)
    seen = run(sys.executable, "-c", "print(hash('a'))", cwd=tmp_path).stdout
    library = f"""
        import gc, os, jax
        def work(x):
            assert [name for name in os.environ if "MALLOC_" in name] == ["MALLOC_ARENA_MAX"]
            assert gc.isenabled() and gc.get_freeze_count() < 10_000
            assert hash("a") == {int(seen)} and os.environ["MAX_STEPS"] == "3"
            assert jax.config.jax_default_matmul_precision is None
            return kernel(x)
        kernel = jax.jit(jax.numpy.sin)
    """
    paired(tmp_path, library, library, [phases.PEAK_MEMORY], "jax-jit")


@pytest.mark.fast
def test_a_worker_loses_only_its_own_frameworks_variables_and_every_cache(tmp_path):
    inherited = {"MAX_STEPS": "3", "JAX_COMPILATION_CACHE_DIR": "/theirs"}
    assert inherited.keys() & worker_environment("numpy", 1, tmp_path, inherited) == {"MAX_STEPS"}
    assert "TORCHINDUCTOR_COMPILE_THREADS" not in worker_environment("torch", 1, tmp_path, {})


def test_a_package_configures_jax_as_it_is_imported_and_its_cache_stays_unwritten(tmp_path):
    library = f"""
        import os
        os.environ["JAX_ENABLE_X64"] = "1"
        import jax
        jax.config.update("jax_num_cpu_devices", 3)
        jax.config.update("jax_compilation_cache_dir", {str(tmp_path / "theirs")!r})
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        table = jax.numpy.arange(4.0) * 2
        assert len(jax.devices()) == 3 and table.dtype == "float64"
        work = jax.jit(jax.numpy.sin)
    """
    results = measured(tmp_path, library, [phases.COMPILE, phases.CACHED], "jax-jit")
    assert [(result.status, result.reason) for result in results if not result.ok] == []
    assert not list(tmp_path.glob("theirs/*"))


NAP = "import time\ndef work(x, *rest):\n    time.sleep(0.001)\n    return x"
PAUSING = """
    import itertools, time
    calls = itertools.count(1)
    def work(x):
        time.sleep(0.251 if next(calls) % 50 == 0 else 0.001)
        return x
"""


def test_a_rare_pause_counts_in_a_comparison_and_in_a_run(tmp_path):
    (verdict,) = paired(tmp_path, NAP, PAUSING, [phases.STEADY]).verdicts()
    assert verdict.change is Shift.SLOWER
    (result,) = measured(tmp_path, PAUSING, [phases.STEADY])
    assert result.value > 0.003


def test_a_sample_goes_through_every_batch(tmp_path):
    library = "import time\ndef work(n):\n    time.sleep(0.03 * n)\n    return n"
    (result,) = measured(tmp_path, library, [phases.STEADY], inputs="batches=[(1,), (0,), (0,)]")
    assert result.number % 3 == 0 and min(result.samples) >= 0.01


LEAKING = """
    import numpy as np
    kept = []
    def work(x):
        kept.append(np.ones(1000))
        return np.sin(x)
"""
CACHING = """
    import functools, time, numpy as np
    wait = functools.cache(time.sleep)
    def work(x):
        wait(0.3)
        return np.sin(x)
"""


def test_a_leak_is_judged_by_what_each_call_leaves_behind(tmp_path):
    (verdict,) = paired(tmp_path, PLAIN, LEAKING, [phases.GROWTH]).verdicts()
    assert verdict.change is Shift.SLOWER and verdict.after == pytest.approx(8000, rel=0.1)


def test_a_heap_that_settles_is_no_leak(tmp_path):
    library = """
        import time, numpy as np
        kept = []
        def work(x):
            time.sleep(0.05)
            if len(kept) < 15:
                kept.append(np.ones(50_000))
            return np.sin(x)
    """
    (result,) = measured(tmp_path, library, [phases.GROWTH])
    assert result.value < 512


def test_work_that_only_the_first_call_does_is_judged(tmp_path):
    (verdict,) = paired(tmp_path, PLAIN, CACHING, [phases.WARM_UP]).verdicts()
    assert verdict.change is Shift.SLOWER and verdict.after > 0.3


def test_the_compilers_peak_is_judged_apart_and_hides_no_other(tmp_path):
    library = """
        import jax, numpy as np
        @jax.jit
        def kernel(x):
            np.ones({} * 2**17)
            return x + 1
        def work(x):
            np.ones({} * 2**17)
            return kernel(x)
    """
    wanted = [phases.COMPILE_MEMORY, phases.PEAK_MEMORY]
    found = paired(tmp_path, library.format(600, 0), library.format(600, 100), wanted, "jax-jit")
    (peak,) = (verdict for verdict in found.verdicts() if verdict.phase == "peak_memory")
    assert peak.change is Shift.SLOWER and peak.after < 600 * 2**20
    (folder := tmp_path / "second").mkdir()
    found = paired(folder, library.format(0, 0), library.format(300, 0), wanted, "jax-jit")
    assert [v.phase for v in found.verdicts() if v.change is Shift.SLOWER] == ["compile_memory"]


def test_removed_work_is_caught_through_a_python_wrapper(tmp_path):
    library = """
        import jax
        kernel = jax.jit(lambda x: (x @ x @ x, x[0, 0])[1])
        work = lambda x: kernel(x)
    """
    inputs = "args=(random.random((300, 300), np.float32),)"
    (result,) = measured(tmp_path, library, [phases.STEADY], "jax-jit", inputs=inputs)
    assert result.status is Status.FAILED and "it dropped dot_general" in result.reason


def test_a_proof_that_cannot_run_leaves_a_note(tmp_path):
    library = """
        import jax
        kernel = jax.jit(jax.numpy.sin)
        kernel(jax.device_put(jax.numpy.ones(1000), jax.devices()[0]))
        work = lambda x: kernel(x)
    """
    (result,) = measured(tmp_path, library, [phases.SETUP, phases.GROWTH], "jax-jit")[:1]
    assert "not known whether the compiler removed" in " ".join(result.notes) + result.reason


def test_a_changed_result_is_still_timed(tmp_path):
    base = "import time\ndef work(x):\n    time.sleep(0.001)\n    return x.mean(), 2_000_000_000"
    head = base.replace("0.001", "0.008").replace("return x", "return -x")
    (verdict,) = paired(tmp_path, base, head, [phases.STEADY]).verdicts()
    assert verdict.change is Shift.SLOWER and "result[0] is off by 2" in verdict.result_change


def test_unseeded_inputs_are_named_and_not_blamed_on_the_head(tmp_path):
    found = paired(tmp_path, PLAIN, PLAIN, [phases.PEAK_MEMORY], inputs="args=(np.random.rand(9),)")
    assert not any(verdict.regressed for verdict in found.verdicts())
    assert any("inputs are not seeded" in note for note in found.observations[0].notes)


def test_a_host_callback_costs_a_cell_no_phase_but_its_own(tmp_path):
    library = """
        import jax, numpy as np
        work = jax.jit(lambda x: jax.pure_callback(np.sin, x, x) + 1)
    """
    steady, cached = measured(tmp_path, library, [phases.STEADY, phases.CACHED], "jax-jit")
    assert steady.ok and not cached.status.broken


BENCHMARK = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark(backends=["numpy"], size=[4]{options})
class {name}(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(self.size),))

    def numpy(self, mode):
        import library
        return library.{function}
"""
LIBRARY = """
import os, time

def work(x):
    time.sleep(0.0005)
    return x * len(os.sched_getaffinity(0))
"""


def write_benchmark(project, name, function="work", options=""):
    text = BENCHMARK.format(name=name, function=function, options=options)
    (project.path / f"benchmarks/{name.lower()}.py").write_text(text)


@pytest.fixture
def project(tmp_path):
    project = repository(tmp_path / "p", {"library.py": LIBRARY})
    assert project.phasebench("init").returncode == 0
    (project.path / "benchmarks/example.py").unlink()
    write_benchmark(project, "Usual")
    project.commit("Add a benchmark")
    return project


def compare(project, *options):
    return project.reported("compare", *options)


def test_renamed_broken_and_deleted_benchmarks_each_get_their_due(project):
    project.edit("library.py", "def work", "old = lambda x: work(x)\n\ndef work")
    for name, function in (("Renamed", "old"), ("Typo", "work"), ("Deleted", "work")):
        write_benchmark(project, name, function)
    project.commit("More benchmarks")
    project.edit("library.py", "old = lambda x: ", "new = lambda x: time.sleep(0.005) or ")
    write_benchmark(project, "Renamed", "new")
    write_benchmark(project, "Typo", "wrok")
    (project.path / "benchmarks/deleted.py").unlink()
    project.commit("Rename")
    names = ("-b", "renamed.Renamed(numpy, 4) steady", "-b", "typo.Typo.time_steady('numpy', 4)")
    done, report = compare(project, "HEAD~1", "HEAD", *names, "--accept=typo.Typo(numpy, 4)")
    found = [(cell["benchmark"], cell["change"], cell["accepted"]) for cell in report["cells"]]
    assert found == [
        ("renamed.Renamed.time_steady", "slower", False),
        ("typo.Typo.time_steady", "lost", True),
    ]
    assert done.returncode == 1 and "Removed: deleted.Deleted(numpy, 4)" in done.stdout

    done, report = compare(project, "HEAD~1", "HEAD", "--accept=Ususal")
    assert (done.returncode, report["verdict"]) == (2, "error") and "matches no" in report["error"]


def test_what_could_not_be_judged_keeps_a_comparison_from_passing(project):
    write_benchmark(project, "Usual", "absent")
    write_benchmark(project, "Large", options=', profile="full"')
    project.commit("Neither runs")
    project.edit("library.py", "0.0005", "0.0006")
    project.commit("An edit")
    done, report = compare(project, "HEAD~1", "HEAD")
    assert (done.returncode, report["verdict"]) == (2, "inconclusive")
    assert sorted(report["unjudged"]) == ["large.Large", "usual.Usual(numpy, 4)"]
    assert "Add --profile full" in done.stdout


@pytest.mark.all_cores
def test_a_branch_is_judged_from_where_it_forked_on_all_cores(project):
    fork = project.git("rev-parse", "HEAD")
    project.edit("library.py", "0.0005", "0")
    tip = project.commit("Faster on main")
    project.git("checkout", "-b", "topic", fork)
    project.edit("library.py", "import os", "# A comment\nimport os")
    project.commit("A comment")
    done, report = compare(project, "main", "HEAD", "-b", "peakmem")
    assert (done.returncode, report["base"]) == (0, fork)
    assert f"{len(machine.usable_cores())} thread(s)" in done.stdout
    assert compare(project, "main", "HEAD", "-b", "peakmem", "--tips")[1]["base"] == tip
    assert compare(project, "HEAD", "HEAD~1", "-b", "peakmem")[1]["base"] != fork


def test_bisect_keeps_to_the_good_ends_descendants_and_finds_a_crash(project):
    project.git("checkout", "-b", "release")
    good = project.commit("A release")
    project.git("checkout", "main")
    project.commit("Not after the release")
    project.git("merge", "--no-ff", "--message=Merge the release", "release")
    project.edit("library.py", "time.sleep(0.0005)", "os.abort()")
    culprit = project.commit("Crash")
    project.commit("Later")
    report = project.path / ".git/report.json"
    done = project.phasebench("bisect", good, "HEAD", "-b", "steady", f"--json={report}")
    assert (done.returncode, json.loads(report.read_text())["commit"]) == (0, culprit)
    assert "The first broken commit is" in done.stdout
    assert "Not after the release" not in done.stdout + done.stderr
