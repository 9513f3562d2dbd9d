"""A target runs the commit's own code, in an environment that is shared, checked and bounded."""

import json
import shutil

import pytest
from browser import served
from support import ROOT, Checkout, exported, repository, run, write_wheel

from phasebench.project import pins
from phasebench.targets.environments import KEPT, Environments

WORKLOAD = """
import numpy as np
from phasebench import Inputs, Workload, benchmark

@benchmark()
class Nap(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(4),))

    def numpy(self, mode):
        import helper

        return helper.nap

    def track_nap(self, result):
        import helper

        return helper.SECONDS
"""
HELPER = "import time\n\nSECONDS = 0.0001\n\ndef nap(x):\n    time.sleep(SECONDS)\n    return x\n"
STEADY = ("-b", "Nap.time_steady")
# The metric tells whose code ran, without the clock.
RUN = ("run", "-b", "Nap.track_nap", "--no-site")
FAST, SLOW = 0.0001, 0.005


def project_with(path, files=(), shares_environments=False):
    project = repository(path, {"helper.py": HELPER, **dict(files)}, shares_environments)
    assert project.phasebench("init").returncode == 0
    (path / "benchmarks/example.py").write_text(WORKLOAD)
    project.commit("Add a benchmark")
    return project


def slow_down(project):
    project.edit("helper.py", str(FAST), str(SLOW))
    project.commit("Slower")


def latest(project):
    return exported(project)[-1]


def compared(project, **variables):
    """Return what a comparison with the parent printed, having checked each side's code."""
    done, report = project.reported("compare", "HEAD~1", "HEAD", "-b", "Nap.track_nap", **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [(each["before"], each["after"]) for each in report["cells"]] == [(FAST, SLOW)]
    return done.stdout


def environments(project):
    return sorted(project.path.glob(".asv/targets/env-*"))


def test_a_copied_or_renamed_project_measures_its_own_code(tmp_path):
    original = project_with(tmp_path / "original")
    assert original.phasebench(*RUN).returncode == 0
    assert run("cp", "-a", "original", "copy", cwd=tmp_path).returncode == 0
    slow_down(copy := Checkout(tmp_path / "copy"))
    assert copy.phasebench(*RUN).returncode == 0
    assert latest(copy)["value"] == SLOW

    compared(Checkout(copy.path.rename(tmp_path / "renamed")))


def test_plain_asv_finds_phasebench_in_a_fresh_clone_and_refuses_a_copied_environment(tmp_path):
    slow_down(project := project_with(tmp_path / "p"))
    shutil.rmtree(project.path / ".asv/instrument")
    assert project.asv("machine", "--yes").returncode == 0
    done = project.asv("continuous", "HEAD~1", "HEAD", *STEADY)
    assert (done.returncode, "| + " in done.stdout) == (1, True), done.stdout

    # Plain asv's environment holds absolute paths, so in a copy it leads to the original.
    copy = Checkout(shutil.copytree(project.path, tmp_path / "copy", symlinks=True))
    (status,) = copy.path.glob(".asv/env/*/asv-install-status.json")
    done = copy.asv("run", f"{json.loads(status.read_text())['commit_hash']}^!", *STEADY, "-e")
    assert (done.returncode, "and not from the commit" in done.stdout) == (2, True), done.stdout


def test_commits_share_an_environment_which_is_rebuilt_only_when_it_has_lost_something(tmp_path):
    slow_down(project := project_with(tmp_path / "p"))
    compared(project)
    (environment,) = environments(project)
    (mark := environment / "mark").touch()
    assert project.phasebench(*RUN).returncode == 0
    assert (environments(project), mark.exists()) == ([environment], True)

    shutil.rmtree(next(environment.glob("lib/*/site-packages/numpy/linalg")))
    assert project.phasebench(*RUN, "--again").returncode == 0
    assert not mark.exists()


def test_code_from_outside_the_commit_is_refused(tmp_path):
    project = project_with(tmp_path / "p", shares_environments=True)
    shortcut = f"import sys; sys.path.insert(0, {str(project.path)!r})\nimport numpy"
    project.edit("benchmarks/example.py", "import numpy", shortcut)
    done = project.phasebench(*RUN)
    assert done.returncode == 2
    assert "helper was imported from helper.py, and not from the" in done.stdout


def test_requirements_that_powershell_wrote_in_utf_16_are_installed(tmp_path):
    listed = "iniconfig\r\n".encode("utf-16")
    files = {"requirements.txt": listed, "helper.py": f"import iniconfig\n{HELPER}"}
    done = project_with(tmp_path / "p", files).phasebench(*RUN)
    assert done.returncode == 0, done.stdout + done.stderr


def test_commits_of_a_package_share_an_environment_until_its_dependencies_change(tmp_path):
    pyproject = '[project]\nname = "helper"\nversion = "1"\ndependencies = []\n'
    pyproject += '[tool.setuptools]\npy-modules = ["helper"]\n'
    slow_down(project := project_with(tmp_path / "p", {"pyproject.toml": pyproject}))
    compared(project)
    (environment,) = environments(project)
    assert not list(environment.glob("lib/*/site-packages/helper*"))

    project.edit("pyproject.toml", "[]", '["iniconfig"]')
    project.edit("helper.py", "import time", "import time, iniconfig")
    project.commit("Another dependency")
    assert project.phasebench(*RUN).returncode == 0
    assert len(environments(project)) == 2


@pytest.mark.parametrize(("setting", "installer"), [("retries = 2", "uv"), ("pre = true", "pip")])
def test_the_users_pip_index_is_used_and_a_changed_requirement_is_named(
    tmp_path, setting, installer
):
    for version in "12":
        write_wheel(tmp_path / "simple/only-here", version)
    files = {"requirements.txt": "only-here==1\n", "helper.py": f"import only_here\n{HELPER}"}
    project = project_with(tmp_path / "p", files)
    project.edit("requirements.txt", "1", "2")
    slow_down(project)
    with served(tmp_path / "simple") as index:
        config = tmp_path / "pip.conf"
        config.write_text(f"[global]\nextra-index-url = {index}\n{setting}\n")
        said = compared(project, PIP_CONFIG_FILE=str(config), no_proxy="127.0.0.1")
    assert "Pins changed: only-here 1 → 2" in said
    notes = project.path.glob(".asv/targets/env-*/lib/*/*/only_here-*/INSTALLER")
    assert [note.read_text().strip() for note in notes] == [installer] * 2


def test_a_projects_own_build_and_install_commands_are_run(tmp_path):
    config = {
        "version": 1,
        "project": "own",
        "repo": ".",
        "results_dir": ".asv/results",
        "matrix": {"env": {"NAP": ["0.003"]}},
        "build_command": ["SUFFIX=.in sh -c 'cp helper$SUFFIX {build_cache_dir}/helper.py'"],
        "install_command": [
            "return-code=any python -m pip show absent",
            "in-dir={build_cache_dir} sh -c 'cp helper.py {env_dir}/lib/*/site-packages'",
        ],
    }
    helper = HELPER.replace("0.0001", "float(__import__('os').environ['NAP'])")
    project = project_with(
        tmp_path / "p", {"asv.conf.json": json.dumps(config), "helper.in": helper}
    )
    done = project.phasebench(*RUN)
    assert done.returncode == 0, done.stdout + done.stderr
    assert latest(project)["value"] == 0.003
    assert latest(project)["environment"].endswith("-pip+numpy-NAP0.003")

    (project.path / "helper.in").unlink()
    project.commit("Does not build")
    done = project.phasebench(*RUN)
    assert (done.returncode, "helper.in" in done.stderr) == (2, True)


def test_only_the_latest_folders_of_a_kind_are_kept(tmp_path):
    cache, built = Environments(tmp_path, ROOT, "3.11"), []
    for recipe in (0, *range(KEPT), 0, KEPT, 0, 1):
        cache.provide("kind", recipe, lambda _, recipe=recipe: built.append(recipe))
    assert built == [*range(KEPT + 1), 1]
    assert len(list(tmp_path.iterdir())) == KEPT


def test_nabla_is_installed_only_for_its_own_cells():
    def installed(*frameworks):
        return {pin.partition("==")[0] for pin in pins.install_step(ROOT, frameworks, "3.12")}

    assert "jax" in installed("numpy", "jax")
    assert not installed("numpy", "jax") & {"nabla-ml", "max"}
    assert installed("nabla") >= {"numpy", "nabla-ml", "max"}
