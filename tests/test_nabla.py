"""Real nabla on real MAX. Every new graph is a long compile, so the tests share what they can."""

import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from support import HERE, engine, make_cell, measure, measure_all, measurer

from phasebench.backends.nabla import max_has_a_build
from phasebench.engine.group import Group
from phasebench.errors import CellError
from phasebench.model import machine, phases
from phasebench.worker.requests import Compile, Load, Take

pytestmark = pytest.mark.skipif(not max_has_a_build(), reason="MAX has no build for this platform")


@contextmanager
def worker_with(cache, cell):
    with Group(engine()) as group:
        (worker := group.add(HERE, cell, cache)).start()
        worker.ask(Load(machine.available_memory(), str(cache / "peer"), "nabla"))
        yield worker


def doubling(backend="nabla-compile", **axes):
    return make_cell("sabotage:Doubling", backend, **axes)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The results of one compile, and the cache that it filled."""
    folder = tmp_path_factory.mktemp("nabla")
    results = measure_all(folder, doubling(), [*phases.BY_TURNS, phases.CACHED])
    return SimpleNamespace(results=results, cache=measurer(folder).cache(doubling()))


def test_one_compile_serves_every_phase(compiled):
    result = compiled.results[phases.COMPILE]
    assert result.columns["samples"] == [result.first_compiles]
    assert result.environment["supported_upstream"] is False


def test_a_cold_sample_that_hits_the_cache_fails(compiled):
    with (
        worker_with(compiled.cache, doubling()) as worker,
        pytest.raises(CellError, match="from a disk cache"),
    ):
        worker.ask(Compile(cold=True))


def test_the_users_filled_cache_is_neither_read_nor_written(compiled, tmp_path, monkeypatch):
    home = tmp_path / "home"
    for folder in (".modular", ".cache/modular"):
        shutil.copytree(compiled.cache, home / folder)
    before = set(home.rglob("*"))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
    monkeypatch.setenv("MODULAR_CACHE_DIR", str(home / ".modular"))
    monkeypatch.setenv("MODULAR_HOME", str(home / ".modular"))
    with (
        worker_with(tmp_path / "empty", doubling()) as worker,
        pytest.raises(CellError, match="missed the disk cache: it compiled 1"),
    ):
        worker.ask(Take("cached"))
    assert set(home.rglob("*")) == before


def test_a_lazy_output_fails(tmp_path):
    with (
        worker_with(tmp_path, doubling("nabla-eager", fault="outputs unawaited")) as worker,
        pytest.raises(CellError, match="outputs were not ready"),
    ):
        worker.ask(Take("steady"))


def test_a_module_in_a_result_is_waited_for(compiled):
    with worker_with(compiled.cache, doubling("nabla-eager", fault="in a module")) as worker:
        assert worker.ask(Take("steady", 3)).value > 0


def test_a_users_declaration_takes_pytrees_static_arguments_and_donation(compiled):
    with worker_with(compiled.cache, make_cell("own_workloads:OnNabla", "nabla-compile")) as worker:
        assert worker.ask(Take("steady")).value > 0


@pytest.fixture(scope="module")
def mlp_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("mlp")


@pytest.mark.parametrize("backend", ["nabla-compile", "nabla-eager"])
def test_the_deep_mlp_gives_the_published_losses(mlp_cache, backend):
    with worker_with(mlp_cache, make_cell("phasebench_suite.mlp_deep:DeepMLP", backend)) as worker:
        distances = worker.ask(Take("error")).extra
    published = [gap for name, gap in distances.items() if "published" in name]
    assert len(published) == 6
    assert max(distances["loss"], *published) <= 1e-4


def test_the_eager_graph_gives_the_first_losses(mlp_cache):
    """It runs the graph that the other eager mode has compiled, and five times as slowly."""
    cell = make_cell("phasebench_suite.mlp_deep:DeepMLP", "nabla-eager-graph")
    with worker_with(mlp_cache, cell) as worker:
        assert worker.ask(Take("steady")).value > 0


def test_eager_work_under_the_compiled_name_fails(mlp_cache):
    with (
        worker_with(mlp_cache, make_cell("sabotage:UncompiledMLP", "nabla-compile")) as worker,
        pytest.raises(CellError, match="fell back"),
    ):
        worker.ask(Take("steady"))


@pytest.mark.parametrize(
    ("workload", "axes"),
    [
        ("stacking:Stack", {"count": 100, "strategy": "chunked"}),
        ("mandelbrot:Mandelbrot", {"grid": "20x30", "iterations": 50, "style": "rolled"}),
    ],
)
def test_the_other_families_match_their_references(tmp_path, workload, axes):
    cell = make_cell(f"phasebench_suite.{workload}", "nabla-compile", **axes)
    assert measure(tmp_path, cell, phases.ERROR).value < 1e-4
