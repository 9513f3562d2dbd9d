"""Projects as they are: with scripts, subfolders, extras, groups and locks."""

import json
import shutil

import pytest
from support import exported, repository, require_program, run, workload_file, workload_project
from uv import find_uv_bin

from phasebench.errors import UserError
from phasebench.project.git import Git
from phasebench.project.packaging import Packaging
from phasebench.project.starter.places import package_folder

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


@pytest.mark.fast
def test_the_packaging_that_init_records_holds_until_its_commands_are_edited():
    written = Packaging(("a", "b"), ("c",))
    config = json.loads(json.dumps(written.to_config("benchmarks")))
    assert Packaging.in_config(config) == written
    config["install_command"].append("python -m pip install more")
    assert Packaging.in_config(config) is None


FLAT = {"pyproject.toml": '[project]\nname = "mylib"\nversion = "1"\n', "mylib/__init__.py": ""}


def test_init_leaves_a_flat_setuptools_project_able_to_build(tmp_path):
    project = repository(tmp_path / "p", FLAT | {"benchmarks/script.py": ""})
    adopt(project, "_phase_benchmarks")
    (project.path / "_phase_benchmarks/example.py").write_text(workload_file())
    done = project.phasebench("run", "-b", "peakmem", "--no-site")
    assert done.returncode == 0, done.stdout + done.stderr


VERSION_FROM_GIT = """
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"

[project]
name = "mylib"
dynamic = ["version"]

[tool.hatch.version]
source = "vcs"
"""
USES_ALL = """
        import mylib.inner.part
        assert (Path(mylib.__file__).parent / "table.bin").read_text() == "large"
        return np.sum
"""


def test_a_version_from_git_a_submodule_and_lfs_build_in_every_command(tmp_path):
    require_program("git-lfs")
    inner = repository(tmp_path / "inner", {"part.py": ""})
    files = {"pyproject.toml": VERSION_FROM_GIT, "mylib/__init__.py": ""}
    project = workload_project(tmp_path / "p", files=files, program=USES_ALL)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", inner.path, "mylib/inner")
    # As where only the checkout had the key for its address.
    shutil.rmtree(inner.path)
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    (project.path / "mylib/table.bin").write_text("large")
    project.commit("Data")
    project.git("tag", "v1.0")
    assert project.git("show", "HEAD:mylib/table.bin") != "large"
    alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    done = project.phasebench("history", "numpy", "2.2.6", "-b", "peakmem", "--no-site", **alone)
    assert done.returncode == 0, done.stdout + done.stderr

    config = json.loads((project.path / "asv.conf.json").read_text())
    config["install_command"] = ["python -m pip install {build_dir}"]
    (project.path / "asv.conf.json").write_text(json.dumps(config))
    project.commit("Commands of its own")
    project.git("tag", "v2.0")
    done = project.phasebench("compare", "v1.0", "v2.0", "-b", "peakmem", **alone)
    assert done.returncode == 0 and "mylib" not in done.stdout, done.stdout + done.stderr


def test_a_repository_that_git_cannot_list_is_not_taken_for_one_without_a_package(tmp_path):
    repository(tmp_path, {"python/setup.py": ""})
    (tmp_path / ".git/index").write_text("damaged")
    with pytest.raises(UserError, match="git failed"):
        package_folder(Git(tmp_path), tmp_path, None)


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
        (FLAT, ["--benchmarks=timing"], "would take timing for a second package"),
        (FLAT, ["--source=https://me:password@host/x.whl"], "holds a secret"),
        (FLAT, ["--source=phasebench"], "is not an address"),
        (FLAT, ["--source=https://host/${{secrets.X}}/a"], "is not an address"),
        (FLAT, ["--no-ci", "--history"], "writes no workflow"),
        (FLAT, ["--shards=0"], "must be from 1"),
        (PACKAGE, ["--package=.."], "outside the repository"),
        ({"a/setup.py": "", "b/setup.py": "", "docs/setup.py": ""}, [], "here: a, b. Choose one"),
    ],
)
def test_init_refuses_before_it_writes(tmp_path, files, options, remedy):
    project = repository(tmp_path, files)
    done = project.phasebench("init", *options)
    assert (done.returncode, remedy in done.stderr) == (2, True), done.stderr
    assert project.git("status", "--porcelain") == ""
