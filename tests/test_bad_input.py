"""Bad input exits 2 before anything is built, and names the valid choices."""

import sys

import pytest
from support import ROOT, Checkout, run

from phasebench.errors import UserError
from phasebench.model.settings import SUPPORTED_PYTHONS
from phasebench.project import pins


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--backend", "torch"], "Choose from: numpy, scipy, jax-eager"),
        (["--profile", "fast"], "Choose from: quick, standard, full"),
        (["no-such-commit"], "The latest commits are"),
        (["HEAD..nowhere"], "The latest commits are"),
        (["HEAD..HEAD"], "holds no commit"),
        (["-b", "nothing"], "loops.Recurrence.time_setup('numpy', 200, 'fori_loop')"),
        (["-b", "Stack.*10000"], "Add --profile full"),
        (["-b", "time_steady("], "not a regular expression"),
        (["-b", "Mandelbrot.*numpy.*unrolled"], "numpy has only the plain loop"),
        (["--threads", "0"], "Choose from 1 to"),
        (["--deadline", "nan"], "Give seconds"),
        (["--python", "no-such-python"], "the full path"),
        (["--shard", "3/2"], "is not I/N"),
        (["EXISTING"], "No commit has results yet"),
        (["HEAD --output=x"], "an option that is not supported"),
        (["HEAD", "--here"], "Leave out the range"),
    ],
)
def test_run_refuses(checkout, arguments, remedy):
    done = checkout.phasebench("run", *arguments)
    assert done.returncode == 2
    assert remedy in done.stderr
    assert "Installing" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("history torch 1.0", "works for numpy, jax, nabla-ml, max"),
        ("history max HEAD --repo .", "--repo works for jax, nabla-ml"),
        ("history jax HEAD --repo .", "has no folder jax or nabla"),
        ("history jax HEAD --repo nowhere", "neither a folder nor a git URL"),
        ("history jax latest", "is not a version"),
        ("history jax 0.11.0 --backend numpy", "concerns only: jax-eager"),
        ("history jax 0.11.0 --with=--pre", "is not a requirement"),
        ("history jax 0.4.99", "The nearest are 0.4.36, 0.4.37, 0.4.38"),
        ("history numpy 1.23.5 2.5.0", "No one Python runs them all"),
        ("compare HEAD", "Give either HEAD, or --here"),
        ("compare HEAD HEAD --with max", "--with needs --repo"),
        ("site --serve --port 99999", "Give --port a free one"),
    ],
)
def test_the_other_commands_refuse(tmp_path, arguments, remedy):
    project = Checkout.create(tmp_path / "project")
    done = project.phasebench(*arguments.split())
    assert done.returncode == 2
    assert remedy in done.stderr
    assert not (project.path / ".asv/history").exists()


def test_a_damaged_config_is_named(checkout):
    checkout.edit("asv.conf.json", '"repo":', '"repo"')
    done = checkout.phasebench("run")
    assert done.returncode == 2
    assert "asv.conf.json is not JSON" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_pins_read_the_same_however_they_are_saved(encoding):
    text = '# Pins\r\n\r\nJAX == 1.0 ; python_version < "3.12"  # old\r\n'
    text += 'jax==2.0; python_version>="3.12"'
    listed = pins.parse(text.encode(encoding), "pins")
    assert [pins.applicable(listed, v) for v in ("3.11", "3.13")] == [
        {"jax": "1.0"},
        {"jax": "2.0"},
    ]


def test_pins_in_utf_16_are_refused_by_name():
    with pytest.raises(UserError, match=r"pins, line 1: .* save the file as UTF-8"):
        pins.parse("jax==1".encode("utf-16"), "pins")


@pytest.mark.parametrize("line", ["jax", "jax>=1", "jax==1.*", "--index-url x", "jax @ file:///x"])
def test_an_inexact_pin_is_refused(line):
    with pytest.raises(UserError, match=r"line 2: .* is not an exact pin"):
        pins.parse(f"numpy==2\n{line}".encode(), "pins")


@pytest.mark.parametrize("python", SUPPORTED_PYTHONS)
def test_the_projects_pins_cover_each_python(python, monkeypatch):
    monkeypatch.setenv("PHASEBENCH_GPU", "1")
    steps = {n: pins.install_step(ROOT, own, python) for n, own in pins.by_environment().items()}
    versions = dict(pin.split("==") for pin in steps[""][1:])
    assert versions["jax"] == versions["jaxlib"] == versions["jax-cuda13-plugin"]
    assert versions["jax"].startswith("0.10.") == (python == "3.11")
    assert {"numpy", "scipy", "nabla-ml", "max"} <= versions.keys() and "torch" not in versions
    assert "max==25.5.0" in steps["nabla25"]


def test_nabla_is_left_out_where_max_has_no_build(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    assert "nabla25" not in (groups := pins.by_environment())
    assert pins.files_to_install(groups[""]) == ["requirements.txt"]
    monkeypatch.setenv("PHASEBENCH_GPU", "1")
    assert pins.files_to_install(groups[""]) == ["requirements.txt", "requirements-gpu.txt"]


def test_the_commands_import_no_framework_and_no_suite():
    script = """
import pathlib, pkgutil, sys, phasebench.cli
for module in pkgutil.iter_modules(phasebench.cli.__path__, "phasebench.cli."):
    __import__(module.name)
phasebench.project.listing.load_declarations(pathlib.Path("benchmarks").resolve())
print(sorted({"jax", "max", "nabla", "torch", "phasebench_suite"} & sys.modules.keys()))
"""
    assert run(sys.executable, "-c", script, cwd=ROOT).stdout == "[]\n"
