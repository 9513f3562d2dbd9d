"""Tests that use the fixture of pytest-benchmark or pytest-codspeed, run as they are."""

import json

import pytest
from support import exported, repository

PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "mylib"
version = "1"
description = ""

[dependency-groups]
docs = ["does-not-exist"]
bench = ["pytest-benchmark", "pytest-codspeed"]
tests = ["pytest-xdist"]

[tool.pytest.ini_options]
addopts = "--benchmark-skip --benchmark-min-rounds 3 -n 2 --strict-markers"
pythonpath = ["."]
filterwarnings = ["error"]
"""
LIBRARY = """import time


def solve(n):
    time.sleep(0.0002)
    return n, 10
"""
CONFTEST = """
import os, pathlib, pytest

with open(pathlib.Path(__file__).parents[1] / ".git/imports", "a") as log:
    log.write("x")

@pytest.fixture
def size():
    yield 3

def pytest_benchmark_update_json(config, benchmarks, output_json):
    pass
"""
TESTS = """
import pytest, unittest
import mylib


@pytest.mark.parametrize("factor", [1.5, "a(b"])
def test_solve(benchmark, size, factor):
    value, steps = benchmark(mylib.solve, size)
    assert value == 3
    benchmark.extra_info.update({"no. of steps": steps, "name": "text"})
    assert benchmark.stats.stats.mean == benchmark.stats["mean"] > 0


class TestMore:
    def test_pedantic(self, benchmark):
        assert benchmark.pedantic(list.pop, setup=lambda: (([7],), {}), rounds=2) == 7

    def test_codspeed(self, codspeed_benchmark):
        codspeed_benchmark(sum, range(100))


@pytest.mark.benchmark
def test_whole(size):
    sum(range(size))


class TestCase(unittest.TestCase):
    def setUp(self):
        self.size = 3

    @pytest.mark.benchmark
    def test_method(self):
        sum(range(self.size))


@pytest.mark.skip(reason="marked")
def test_marked(benchmark):
    raise SystemExit


def test_skips_itself(benchmark):
    pytest.skip("inside")


def test_ordinary():
    raise SystemExit
"""
FILES = {
    "pyproject.toml": PYPROJECT,
    "mylib/__init__.py": LIBRARY,
    "perf/__init__.py": "",
    "perf/conftest.py": CONFTEST,
    "perf/test_speed.py": TESTS,
    ".gitignore": "__pycache__\n",
}
pytestmark = pytest.mark.xdist_group("pytest")


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("tests"), FILES)


@pytest.fixture
def project(shared_project):
    shared_project.reset()
    (shared_project.path / ".git/imports").write_text("")
    return shared_project


def test_each_kind_of_test_is_a_cell_and_one_worker_serves_them_all(project):
    done = project.phasebench("run", "--pytest", "perf")
    assert done.returncode == 0, done.stdout + done.stderr
    # One lists them, and one measures them.
    assert (project.path / ".git/imports").read_text() == "xx"
    rows = {row["benchmark"].removeprefix("perf/test_speed.py::"): row for row in exported(project)}
    timed = {name.removesuffix(".steady") for name, row in rows.items() if row["samples"]}
    assert timed == {
        *("test_solve[1.5]", "test_solve[a(b]", "test_whole"),
        *("TestMore::test_pedantic", "TestMore::test_codspeed", "TestCase::test_method"),
    }
    assert rows["test_solve[1.5].track_no_ of steps"]["value"] == 10 and len(rows) == 10
    assert rows["test_marked.steady"]["reason"] == "pytest skips it: marked"
    assert rows["test_skips_itself.steady"]["reason"] == "pytest skips it: inside"
    assert project.git("status", "--porcelain") == ""


def compared(project, *options):
    report = project.path / ".git/report.json"
    done = project.phasebench("compare", "HEAD~1", "HEAD", *options, f"--json={report}")
    return done.stdout + done.stderr, json.loads(report.read_text())


def test_init_sets_them_up_and_each_side_runs_its_own_commit(project):
    assert "run as they are" in project.phasebench("init", "--no-ci").stdout
    assert not list(project.path.glob("*/example.py"))
    project.commit("Adopt")
    project.edit("mylib/__init__.py", "0.0002", "0.005")
    project.edit("mylib/__init__.py", "n, 10", "n, 12")
    project.commit("Slower")
    said, report = compared(project, "-k", "solve and 1.5", "--threshold=steady=100")
    assert said.startswith("regression: 1 slower."), said
    steady, steps = report["cells"]
    assert steady["label"] == "perf/test_speed.py::test_solve[1.5]"
    assert "mylib/__init__.py:5" in steady["why"]["summary"]
    assert (steps["change"], steps["before"], steps["after"]) == ("changed", 10, 12)


def test_a_failed_assertion_loses_the_cell_and_prose_affects_none(project):
    project.edit("mylib/__init__.py", "return n,", "return -n,")
    project.commit("Wrong")
    said, report = compared(project, "--pytest=perf", "-b", "perf/test_speed.py::test_solve[a(b]")
    (lost,) = report["cells"]
    assert lost["change"] == "lost" and "assert -3 == 3 (test_speed.py:9)" in lost["reason"], said

    (project.path / "README.md").write_text("Prose")
    project.commit("Prose")
    assert "affects no selected cell" in compared(project, "--pytest=perf")[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--pytest=absent"], "no tests of your project at"),
        (["--pytest=perf", "-k", "ordinary"], "finds no test that uses `benchmark`"),
        (["--pytest=perf", "-k", "and and"], "Wrong expression passed to '-k'"),
        (["-k", "solve"], "Give --pytest too"),
    ],
)
def test_a_slip_is_named(project, options, said):
    done = project.phasebench("run", *options)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
