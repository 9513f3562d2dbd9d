"""Opt-in backends, plug-ins, and the limits of machines that users have."""

import gzip
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import ROOT, SUITE, exported, make_cell, measurer, repository, run

from phasebench import Inputs, Workload, benchmark
from phasebench.backends.catalogue import BACKENDS
from phasebench.backends.xla.timeline import Timeline
from phasebench.model import cgroups, machine, phases
from phasebench.model.machine import gpu_model
from phasebench.model.settings import PROFILES
from phasebench.project.selection import Selection, cells_of
from phasebench.targets import environments
from phasebench.targets.installer import install
from phasebench.targets.interpreter import Interpreter
from phasebench.targets.recipe import steps_to_add
from phasebench.worker.conversation import as_cell_error

BREAKING = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark(backends=["torch-compile"], fault=["break", "recompile"])
class Faulty(Workload):
    def inputs(self):
        sizes = [4] if self.fault == "break" else [4, 5]
        return Inputs(batches=[(np.ones(size, np.float32),) for size in sizes])

    def torch(self, mode):
        import torch

        def function(x):
            y = x.T if self.fault == "recompile" else x[:2]
            if self.fault == "break":
                torch._dynamo.graph_break()
            return y[:1]

        return mode.compile(function)
"""
BACKWARD = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark(backends=["torch-compile"])
class Backward(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(4, np.float32),))

    def torch(self, mode):
        import torch

        loss = mode.compile(lambda x: x.sin().sum())

        def slope(x):
            x = x.detach().requires_grad_()
            return torch.autograd.grad(loss(x), x)[0]

        return slope
"""
TENSORS = """
import torch, phasebench

mine, model = torch.ones(4), torch.nn.Linear(4, 1)
weights, optimiser = model.weight.clone(), torch.optim.SGD(model.parameters(), lr=0.01)

def step(model, optimiser, x):
    optimiser.zero_grad()
    loss = model(x).square().sum()
    loss.backward()
    optimiser.step()
    return loss

assert phasebench.timeit(lambda x: x.add_(1), mine).steady > 0
assert phasebench.timeit(step, model, optimiser, mine).steady > 0
assert (mine == 1).all() and (model.weight == weights).all()
"""
NUMBA = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

def total(x):
    return (x * x).sum()

@benchmark()
class Squares(Workload):
    def inputs(self):
        return Inputs(args=(np.arange(100.0),))

    def numpy(self, mode):
        return total

    def numba(self, mode):
        return mode.compile(total)
"""


def statuses(rows):
    return {(row["backend"], row["phase"]): row["status"] for row in rows}


def test_pytorch_runs_in_its_own_environment_with_its_proofs(checkout):
    # PyTorch's CPU build may be at hand for one Python only.
    python = f"--python={Interpreter.search('3.11').path}"
    cell = "Stack.time_(setup|compile|steady).*, 10, 'device"
    backends = ("--backend=torch-eager", "--backend=torch-compile", "--profile=standard")
    done = checkout.phasebench("run", "-b", cell, *backends, python, "--no-site")
    assert done.returncode == 0, done.stdout + done.stderr
    found = {key for key, status in statuses(exported(checkout)).items() if status == "ok"}
    assert len(found) == 5 and ("torch-compile", "compile") in found
    (environment,) = checkout.path.glob(".asv/targets/torchenv-*")
    assert not list(environment.glob("lib/*/site-packages/nvidia*"))

    (checkout.path / "benchmarks/faulty.py").write_text(BREAKING)
    here = ("run", "--here", "-b", "Faulty.time_steady", f"--python={environment}/bin/python")
    said = checkout.phasebench(*here).stdout
    assert re.search(r"note: faulty.Faulty\(torch-compile, break\): it has \d graph break", said)
    assert "failed: faulty.Faulty(torch-compile, recompile): in steady, a steady sample" in said

    (checkout.path / "benchmarks/faulty.py").write_text(BACKWARD)
    options = ("-b", "Backward.time_(cached|steady)", "--profile=standard", here[-1])
    done = checkout.phasebench("run", "--here", *options, "--json=backward.json")
    assert done.returncode == 0, done.stdout + done.stderr
    found = statuses(json.loads((checkout.path / "backward.json").read_text())["results"])
    assert found["torch-compile", "cached"] == found["torch-compile", "steady"] == "ok"

    links = str(checkout.path / ".asv/instrument")
    done = run(environment / "bin/python", "-c", TENSORS, cwd=environment, PYTHONPATH=links)
    assert done.returncode == 0, done.stderr


def test_the_older_nabla_runs_in_its_own_environment(checkout):
    (checkout.path / "benchmarks/old.py").write_text(
        "from phasebench import benchmark\n"
        "@benchmark(workload='phasebench_suite.small:Small', "
        "backends=['nabla25-eager', 'nabla25-jit', 'numpy'])\n"
        "class Small: pass\n"
    )
    (checkout.path / SUITE / "small.py").write_text(
        NUMBA.replace("@benchmark()\n", "")
        .replace("Squares", "Small")
        .replace("def numba", "def nabla25")
        .replace("100.0", "100, dtype='float32'")
    )
    checkout.commit("A small workload")
    both = {"PHASEBENCH_BACKENDS": "nabla25-eager, nabla25-jit"}
    done = checkout.phasebench("run", "-b", "Small.time_(compile|steady)", "--no-site", **both)
    assert done.returncode == 0, done.stdout + done.stderr
    found = {key for key, status in statuses(exported(checkout)).items() if status == "ok"}
    assert {("nabla25-jit", "compile"), ("nabla25-eager", "steady"), ("numpy", "steady")} < found


@pytest.mark.every_python
def test_a_framework_that_does_not_install_costs_only_its_own_cells(checkout):
    for name in ("requirements.txt", "older-python.pins"):
        checkout.edit(f"{SUITE}/pins/{name}", "jaxlib==", "jaxlib==99.")
    checkout.commit("No such wheel")
    done = checkout.phasebench("run", "-b", "Recurrence.time_steady.*fori", "--no-site")
    found = statuses(exported(checkout))
    assert (found["numpy", "steady"], found["jax-jit", "steady"]) == ("ok", "failed")
    assert done.returncode == 2 and "jax does not install" in done.stdout


class Both(Workload):
    def inputs(self):
        return Inputs()

    numpy = torch = lambda self, mode: print


def selected(declared, *backends):
    plans = Selection(PROFILES["quick"], backends=backends).plans([declared.declaration])
    skips = {skip.subject.backend for plan in plans for skip in plan.skips}
    return {cell.backend_name for cell in cells_of(plans)} | skips


def test_an_opt_in_backend_appears_only_where_it_is_asked_for(monkeypatch):
    assert selected(benchmark()(Both)) == {"numpy"}
    assert benchmark()(Both).params == [["numpy"]]
    assert selected(benchmark()(Both), "torch-eager") == {"torch-eager"}
    assert selected(benchmark(backends=["torch-eager"])(Both)) == {"torch-eager"}
    monkeypatch.setenv("PHASEBENCH_BACKENDS", "torch-compile")
    assert benchmark()(Both).params == [["numpy", "torch-compile"]]


def test_the_plug_in_of_the_guide_measures_from_a_separate_package(tmp_path):
    pyproject, module = re.findall(
        r"```(?:toml|python)\n(.*?)```", (ROOT / "docs/backends.md").read_text(), re.S
    )
    repository(tmp_path / "plug", {"pyproject.toml": pyproject, "phasebench_numba.py": module})
    site = tmp_path / "site"
    install(Path(sys.executable), [f"--target={site}", str(tmp_path / "plug")], tmp_path)
    project = repository(tmp_path / "project", {"requirements.txt": "numba\n"})
    assert project.phasebench("init").returncode == 0
    (project.path / "benchmarks/example.py").write_text(NUMBA)
    project.commit("A benchmark")
    done = project.phasebench("run", "--json=out.json", PYTHONPATH=str(site))
    assert done.returncode == 0, done.stdout + done.stderr
    found = statuses(json.loads((project.path / "out.json").read_text())["results"])
    assert found["numba-jit", "compile"] == found["numba-jit", "steady"] == "ok"
    assert "the fastest call takes" in done.stdout.lower()

    # It is a hard link into the installer's cache.
    (site / "phasebench_numba.py").unlink()
    (site / "phasebench_numba.py").write_text("raise ImportError('broken')")
    done = project.phasebench("run", "--again", PYTHONPATH=str(site))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "phasebench_numba:NUMBA does not load" in done.stderr


def test_where_a_process_remembers_its_tuning_each_cold_compile_has_its_own(tmp_path, monkeypatch):
    assert BACKENDS["jax-jit-gpu"].tunes and BACKENDS["jax-eager-gpu"].tunes
    monkeypatch.setitem(BACKENDS, "jax-jit", replace(BACKENDS["jax-jit"], tunes=True))
    cell = make_cell("sabotage:Doubling", "jax-jit", fault="notes", note=str(tmp_path / "pids"))
    profile = replace(PROFILES["quick"], processes=2)
    ((result,),) = measurer(tmp_path, profile=profile).measure({cell: [phases.COMPILE]})
    pids = (tmp_path / "pids").read_text().split()
    assert result.sample_count == 2 and len(pids) == len(set(pids)) >= 2


@pytest.mark.parametrize(
    ("version", "present", "is_asked", "installed"),
    [
        ("0.11.0", "", False, None),
        ("0.11.0", "", True, "jax[cuda13]==0.11.0"),
        ("0.7.1", "", True, "jax[cuda12]==0.7.1"),
        ("0.7.1", "jax-cuda13-plugin", False, "jax[cuda12]==0.7.1"),
        ("0.11.0", "jax-cuda12-plugin", False, "jax[cuda12]==0.11.0"),
    ],
)
def test_a_release_of_jax_gets_one_cuda_plug_in_of_its_own_version(
    tmp_path, monkeypatch, version, present, is_asked, installed
):
    for name in filter(None, ["jax", present]):
        about = tmp_path / f"lib/python/site-packages/{name.replace('-', '_')}-1.dist-info"
        about.mkdir(parents=True)
        (about / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    done = []
    monkeypatch.setenv("PHASEBENCH_GPU", str(int(is_asked)))
    for name in ("install", "uninstall"):
        monkeypatch.setattr(environments, name, lambda python, words, *_: done.extend(words))
    step = steps_to_add([f"jax=={version}"])[-1]
    environments.Environments(tmp_path, tmp_path, "3.12").fill(tmp_path, [step])
    assert done == list(filter(None, [present, installed]))


def test_the_series_is_named_after_the_gpu_that_cuda_would_use(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\necho '0, GPU-aa, Small'; echo '1, GPU-bb, Big'"
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for visible, name in {"0": "Small", "1,0": "Big", "GPU-b": "Big", "": "", "-1": ""}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert gpu_model() == name


def test_the_gaps_between_a_calls_kernels_are_the_programs(tmp_path):
    kernel = {"name": "k", "tid": 2, "dur": 10, "args": {"hlo_op": "k"}}
    call = {"name": "PjitFunction(f)", "tid": 1, "dur": 5}
    events = [call | {"ts": 0}, kernel | {"ts": 10}, kernel | {"ts": 50}]
    events += [call | {"ts": 100}, kernel | {"ts": 110}]
    (file := tmp_path / "t.gz").write_bytes(
        gzip.compress(json.dumps({"traceEvents": events}).encode())
    )
    assert Timeline(file).running == pytest.approx(60e-6)


def test_a_lack_of_device_memory_is_not_blamed_on_the_program():
    with pytest.raises(RuntimeError) as caught:
        raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4 bytes.")
    assert as_cell_error(caught.value, None).blame == "environment"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/box",
            {
                "pod/cpu.max": "150000 100000",
                "pod/box/cpu.max": "max 100000",
                "pod/memory.max": "1000",
                "pod/memory.current": "700",
                "pod/memory.stat": "anon 600\ninactive_file 100",
                "pod/box/memory.max": "max",
                "pod/box/memory.current": "10",
            },
        ),
        (
            "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "150000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000",
                "memory/memory.usage_in_bytes": "600",
            },
        ),
    ],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    assert (cgroups.cpu_quota(), len(machine.usable_cores()), machine.available_memory()) == (
        1.5,
        1,
        400,
    )


def test_windows_is_told_to_use_wsl(tmp_path):
    script = (
        "import sys, phasebench.cli as c; sys.platform = 'win32'; sys.exit(c.main(['run', '-h']))"
    )
    done = run(sys.executable, "-c", script, cwd=tmp_path)
    assert done.returncode == 2 and "WSL" in done.stderr and len(done.stderr.splitlines()) == 1
