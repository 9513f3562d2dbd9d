"""asv's plain benchmarks, in a project that has never run `init`."""

import json

import pytest
from support import ROOT, Checkout, exported, repository

from phasebench.project.listing import list_package

COPY = "import shutil, site; shutil.copy('mylib.py', site.getsitepackages()[0])"
CONFIG = {
    "version": 1,
    "project": "mylib",
    "repo": "../..",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "matrix": {"req": {"iniconfig": [""]}},
    "build_command": [],
    "install_command": [f'python -c "{COPY}"'],
    "uninstall_command": [],
}
LIBRARY = """import time

STEPS = 10


def work():
    time.sleep(0.0002)
"""
KINDS = """
import os

import iniconfig, mylib
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params


class Shapes:
    params = [[1, 2], [(3, "a(b"), dict]]
    param_names = ["n", "kind"]

    def setup_cache(self):
        open("made", "x").close()
        return "cached"

    def setup(self, cache, n, kind):
        assert cache == "cached" and os.path.exists("made")
        if n == 2:
            raise NotImplementedError

    def time_work(self, cache, n, kind):
        mylib.work()


class UsesUp:
    number = 1

    def setup(self):
        self.data = [1]

    def teardown(self):
        del self.data

    def time_pop(self):
        self.data.pop()


def track_steps():
    return mylib.STEPS


track_steps.unit = "steps"


def mem_list():
    return [0] * 1000 * mylib.STEPS


def peakmem_bytes():
    b"x" * 2**27


def timeraw_import():
    return "import mylib"


def time_skips():
    raise SkipNotImplemented("not today")
"""
HANGS = "import time\n\ndef time_hangs():\n    time.sleep(60)\n\ntime_hangs.timeout = 3\n"


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    files = {
        "mylib.py": LIBRARY,
        "perf/asv/asv.conf.json": json.dumps(CONFIG),
        "perf/asv/benchmarks/__init__.py": "",
        "perf/asv/benchmarks/kinds.py": KINDS,
        ".gitignore": "__pycache__\n/perf/asv/env\n/perf/asv/results\n",
    }
    return repository(tmp_path_factory.mktemp("plain"), files)


@pytest.fixture
def project(shared_project):
    shared_project.reset()
    return shared_project


pytestmark = pytest.mark.xdist_group("plain")


def test_every_kind_is_stored_as_asv_does_and_continues_its_history(project):
    inside = Checkout(project.path / "perf/asv")
    inside.machines = project.path / ".git/machines.json"
    assert inside.asv("machine", "--yes").returncode == 0
    done = inside.asv("run", "HEAD^!", "-b", "track_steps")
    assert done.returncode == 0, done.stdout
    catalogue = inside.path / "results/benchmarks.json"
    of_asv = json.loads(catalogue.read_text())
    catalogue.unlink()
    project.commit("Another")
    done = project.phasebench("run")
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(catalogue.read_text()) == of_asv
    assert "its result is unchecked" in done.stdout

    rows = [row for row in exported(project) if row["subject"] == "Another"]
    values = {(row["phase"], *row["params"].values()): row["value"] for row in rows}
    assert values[("track_steps",)] == 10 and values[("time_skips",)] is None
    assert values["time_work", 1, "<class 'dict'>"] >= 0.0002
    assert values["time_work", 2, "(3, 'a(b')"] is None
    assert values[("mem_list",)] >= 80_000 and values[("peakmem_bytes",)] >= 2**27
    assert values[("time_pop",)] > 0 and values[("timeraw_import",)] > 0
    (series,) = inside.path.glob(".asv/html/series/*/0.js")
    assert (
        '"kinds.track_steps":{"track_steps":{"unit":"steps","entries":[10.0,10.0]'
        in series.read_text()
    )
    assert "Installing" in done.stderr and "stored already" in project.phasebench("run").stdout
    assert inside.asv("publish").returncode == 0


def test_a_slowdown_is_found_with_its_line_and_bisected(project):
    project.commit("Harmless")
    project.edit("mylib.py", "0.0002", "0.005")
    slow = project.commit("Slower")
    options = ("-b", r"time_work\(1, <", "--threshold=steady=100")
    done = project.phasebench("bisect", "first", "HEAD", *options)
    assert slow[:8] in done.stdout and "work (mylib.py:7)" in done.stdout, done.stdout + done.stderr
    done = project.phasebench("explain", *options[:2])
    assert done.returncode == 0 and "mylib.py:7" in done.stdout, done.stdout + done.stderr


def compared(project, *options):
    _, report = project.reported("compare", "HEAD~1", "HEAD", *options)
    return report


def test_a_metric_is_always_shown_and_fails_only_by_a_rule(project):
    project.edit("mylib.py", "STEPS = 10", "STEPS = 12")
    project.commit("More steps")
    report = compared(project, "-b", "track_steps")
    (steps,) = report["cells"]
    assert (report["verdict"], steps["change"], steps["after"]) == ("pass", "changed", 12)

    rule = '[tool.phasebench.metrics]\nsteps = { threshold = 10, better = "lower" }\n'
    (project.path / "pyproject.toml").write_text(rule)
    report = compared(project, "-b", "track_steps", "-b", "mem_list")
    changes = {cell["phase"]: cell["change"] for cell in report["cells"]}
    assert changes == {"object_size": "slower", "track_steps": "slower"}


def test_a_file_that_does_not_import_or_a_hang_never_passes(project):
    (project.path / "perf/asv/benchmarks/broken.py").write_text("import absent_package\n")
    (project.path / "perf/asv/benchmarks/hangs.py").write_text(HANGS)
    config = CONFIG | {"environment_type": "conda", "pythons": ["3.7"]}
    (project.path / "perf/asv/asv.conf.json").write_text(json.dumps(config))
    project.commit("Broken")
    report = compared(project, "-b", "time_hangs")
    assert report["verdict"] == "inconclusive"
    assert "absent_package" in report["unjudged"]["benchmarks/broken.py"]
    assert "timeout of 3 s" in report["not_compared"]["hangs.time_hangs"]
    assert all(words in " ".join(report["notes"]) for words in ("for conda", "for Python 3.7"))


WITH_JAX = """
import jax, jax.numpy as jnp


def heavy(x):
    return x @ x @ x


class Calls:
    def setup(self):
        self.x, self.f = jnp.ones((630, 630)), jax.jit(heavy)

    def time_returned(self):
        return self.f(self.x)

    def time_dropped(self):
        self.f(self.x)

    def time_recompiles(self):
        jax.jit(lambda x: x + 1)(1.0).block_until_ready()
"""


@pytest.mark.every_python
def test_under_jax_compiling_is_apart_and_the_usual_slips_are_named(tmp_path):
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/j.py": WITH_JAX}
    project = repository(tmp_path, files)
    done = project.phasebench("run", "--here", "--json=rows.json")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = {
        row["benchmark"]: row for row in json.loads((tmp_path / "rows.json").read_text())["results"]
    }
    returned = rows["j.Calls.time_returned"]
    # No machine does a billion operations in the time of a dispatch.
    assert returned["value"] > 0.0005 and rows["j.Calls.time_returned.first_compile"]["value"] > 0
    assert "leaves work" not in returned["notes"] and "compiles again" not in returned["notes"]
    assert "leaves work running" in rows["j.Calls.time_dropped"]["notes"]
    assert "compiles again in every call" in rows["j.Calls.time_recompiles"]["notes"]


ADDRESSED = """
import functools

def track_it(call):
    return call()

track_it.params = [functools.partial(lambda: 1), functools.partial(lambda: 2)]
"""


def test_parameters_that_print_with_an_address_are_found_again(tmp_path):
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/a.py": ADDRESSED}
    repository(tmp_path, files).phasebench("run", "--here", "--json=rows.json")
    rows = json.loads((tmp_path / "rows.json").read_text())["results"]
    assert [row["value"] for row in rows] == [1, 2]


def test_init_writes_no_example_beside_them(project):
    assert "run as they are" in project.phasebench("init").stdout
    assert not list(project.path.glob("perf/asv/benchmarks/**/example.py"))


def test_workloads_alone_are_listed_without_a_target():
    assert list_package(
        ROOT / "benchmarks", [], 60, lambda: pytest.fail("it installs")
    ).declarations
