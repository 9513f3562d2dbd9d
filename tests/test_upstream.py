"""History and comparisons over the commits of a framework's own repository."""

import shutil
from importlib import metadata, util
from pathlib import Path

import pytest
from support import Checkout, exported

PYPROJECT = f"""
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "jax"
version = "{metadata.version("jax")}"
description = "JAX's real source, with a history made for the test"
"""
# An exact figure shows it, so it takes one process on each side, and no clock.
WASTEFUL_SCAN = """
_scan = lax.scan
lax.scan = lambda step, start, xs: _scan(
    step, start, numpy.fft.irfft(numpy.fft.rfft(numpy.tile(xs, (160, 1))))[-1]
)
"""
CELL = "Recurrence.track_program_memory..jax-jit., 2000, .scan"


@pytest.fixture
def upstream(tmp_path):
    source = Path(util.find_spec("jax").origin).parent
    shutil.copytree(source, tmp_path / "jax/jax", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "jax/pyproject.toml").write_text(PYPROJECT)
    repository = Checkout.around(tmp_path / "jax")
    with (repository.path / "jax/__init__.py").open("a") as stream:
        stream.write(WASTEFUL_SCAN)
    return repository


def test_commits_of_jax_are_measured_and_asv_bisects_them(upstream, tmp_path):
    project = Checkout.create(tmp_path / "project")
    wasteful = upstream.commit("Wasteful")

    options = ("--repo", upstream.path.as_uri(), "-b", CELL, "--no-confirm", "--no-site")
    done = project.phasebench("history", "jax", "ALL", *options)
    assert done.returncode == 0, done.stdout + done.stderr
    before, after = exported(project)
    assert (after["commit"], after["history"]) == (wasteful, "jax-commits")
    assert before["value"] < 160 * 4 * 2000 < after["value"]

    inside = Checkout(project.path / ".asv/history/jax-commits")
    inside.machines = tmp_path / "machines.json"
    assert inside.asv("machine", "--yes").returncode == 0
    done = inside.asv("find", "HEAD", CELL)
    assert f"Greatest regression found: {wasteful[:8]}" in done.stdout, done.stdout


def test_an_uncommitted_change_to_jax_is_compared_with_its_base(upstream, checkout):
    options = ("--repo", upstream.path, "--here", "-b", CELL)
    done = checkout.phasebench("compare", "HEAD", *options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert done.stdout.startswith("regression: 1 larger")
    assert f"--repo={upstream.path}" in done.stdout
    assert upstream.git("status", "--porcelain") == "M jax/__init__.py"
