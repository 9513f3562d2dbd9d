"""Projects as they are: with scripts, subfolders, extras, groups and locks."""

import json
from itertools import product

import pytest
from support import exported, repository, run
from uv import find_uv_bin

from phasebench.project.packaging import Packaging

PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "mylib"
version = "1"
description = "A user's package"
readme = "README.md"
dependencies = ["numpy"]
optional-dependencies = { all = ["mylib[old]"], old = ["six"], unused = ["does-not-exist"] }

[dependency-groups]
bench = [{ include-group = "tools" }]
tools = ["iniconfig"]
"""
WORKLOAD = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark()
class Sum(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(4),))

    def numpy(self, mode):
        import iniconfig, mylib, six

        return np.sum
"""
PACKAGE = {"pyproject.toml": PYPROJECT, "README.md": "Mine", "mylib/__init__.py": ""}
STEADY = ("-b", "Sum.time_steady")


def adopt(project, folder, *options):
    done = project.phasebench("init", *options)
    assert done.returncode == 0, done.stderr
    (project.path / folder / "example.py").write_text(WORKLOAD)
    project.commit("Add benchmarks")


def versions_measured(project):
    files = project.path.glob(".asv/results/*/*.details")
    entries = [
        entry for file in files for entry in json.loads(file.read_text())["entries"].values()
    ]
    journals = project.path.glob(".asv/results/journal/*")
    entries += [json.loads(file.read_text().splitlines()[-1])["entry"] for file in journals]
    return [entry["environment"]["versions"]["numpy"] for entry in entries]


def run_both_ways(project):
    done = project.phasebench("run", *STEADY, "--no-site")
    assert done.returncode == 0, done.stdout + done.stderr
    assert project.asv("machine", "--yes").returncode == 0
    done = project.asv("run", "HEAD^!", *STEADY, "--show-stderr")
    assert done.returncode == 0, done.stdout


def test_a_package_in_a_subfolder_beside_scripts_gets_its_extras_and_groups(tmp_path):
    files = {f"python/{name}": text for name, text in PACKAGE.items()}
    files["benchmarks/script.py"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    adopt(project := repository(tmp_path / "p", files), "phase_benchmarks", "--extra=all")
    done = project.phasebench("run", *STEADY, "--no-site")
    assert "No module named 'iniconfig'" in done.stdout and "--group NAME" in done.stdout
    assert project.phasebench("init", "--group=bench").returncode == 0
    run_both_ways(project)
    assert not (tmp_path / "ran").exists()
    assert "unchecked" in next(row["notes"] for row in exported(project) if row["value"])

    done = project.phasebench("history", "numpy", "2.2.6", *STEADY, "--no-site")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_uv_lock_decides_the_versions(tmp_path):
    pyproject = PYPROJECT.replace(', unused = ["does-not-exist"]', "")
    pyproject = pyproject.replace('version = "1"', 'version = "1"\nrequires-python = ">=3.11"')
    project = repository(tmp_path / "p", PACKAGE | {"pyproject.toml": pyproject})
    done = run(find_uv_bin(), "lock", "--upgrade-package=numpy==2.2.6", cwd=project.path)
    assert done.returncode == 0, done.stderr
    adopt(project, "timing", "--benchmarks=timing", "--extra=all", "--group=bench")
    run_both_ways(project)
    assert versions_measured(project) == ["2.2.6"] * 2


def test_the_packaging_that_init_records_holds_until_its_commands_are_edited():
    for *flags, extras, groups in product(*[(False, True)] * 3, [(), ("a", "b")], [(), ("c",)]):
        listed, package, locked = flags
        if package or locked or not extras:
            written = Packaging(listed, package, not package, locked, extras, groups)
            config = json.loads(json.dumps(written.to_config()))
            assert Packaging.in_config(config) == written
            config["install_command"] = [*written.commands, "python -m pip install more"]
            assert Packaging.in_config(config) is None


def test_a_deleted_config_is_written_again_for_the_same_workloads(tmp_path):
    project = repository(tmp_path, PACKAGE)
    adopt(project, "benchmarks", "--extra=all")
    (tmp_path / "asv.conf.json").unlink()
    assert project.phasebench("init", "--extra=all").returncode == 0
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("files", "options", "remedy"),
    [
        (PACKAGE, ["--extra=gpu"], "has no extra 'gpu'. Choose from: all, old"),
        (PACKAGE, ["--group=dev"], "has no dependency group 'dev'"),
        (PACKAGE, ["--benchmarks=mylib"], "Name a new folder"),
        (PACKAGE, ["--benchmarks=my-timings"], "a name that Python can import"),
        (PACKAGE, ["--package=.."], "outside the repository"),
        ({"a/setup.py": "", "b/setup.py": "", "docs/setup.py": ""}, [], "here: a, b. Choose one"),
    ],
)
def test_init_refuses_before_it_writes(tmp_path, files, options, remedy):
    project = repository(tmp_path, files)
    done = project.phasebench("init", *options)
    assert (done.returncode, remedy in done.stderr) == (2, True), done.stderr
    assert project.git("status", "--porcelain") == ""
