"""What the release with format 1 wrote, into a project and into its results, still works.

That release's own commands made `format-1/project`, `format-1/results` and `format-1/export.json`.
"""

import json
import shutil

import pytest
from support import ROOT, Checkout, exported

from phasebench.project.packaging import Packaging
from phasebench.results.series import Series
from phasebench.results.store import Store

RELEASED = ROOT / "tests/format-1"
STEADY = ("-b", r"Nap.time_steady..numpy., 1\)")


@pytest.fixture
def project(tmp_path):
    path = shutil.copytree(RELEASED / "project", tmp_path / "a project")
    project = Checkout.around(path)
    shutil.copytree(RELEASED / "results", path / ".asv/results")
    return project


def in_order(rows, columns):
    return sorted(json.dumps([row[name] for name in columns]) for row in rows)


def test_its_results_open_whole_and_stay_so_when_they_are_written_again(project):
    expected = json.loads((RELEASED / "export.json").read_text())
    assert {row["status"] for row in expected} == {"ok", "skipped", "wrong", "crashed"}
    # The commits themselves are not in this repository.
    columns = [name for name in expected[0] if name != "subject"]
    assert in_order(exported(project), columns) == in_order(expected, columns)
    assert {row["method_version"] for row in exported(project)} == {1}

    shutil.rmtree(project.path / ".asv/results")
    assert project.phasebench("merge", RELEASED / "results").returncode == 0
    assert in_order(exported(project), columns) == in_order(expected, columns)
    (pairing,) = project.path.glob(".asv/results/*/*.pairing")
    (read,) = Store(project.path / ".asv/results", pytest.fail).pairings(pairing.parent.name)
    assert read.to_json() == json.loads(next(RELEASED.glob("results/*/*.pairing")).read_text())


def test_its_series_keep_their_names():
    details = next(RELEASED.glob("results/*/*.details"))
    assert Series(**json.loads(details.read_text())["series"]).name == details.parent.name


def test_its_project_runs_and_compares_unchanged_and_under_plain_asv_too(project, tmp_path):
    def newest():
        head = project.git("rev-parse", "HEAD")
        return [row for row in exported(project) if row["commit"] == head and row["value"]]

    done = project.phasebench("run", "-b", r"(Nap|Softplus).*'numpy', 1(000)?\)")
    assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(row["phase"] for row in newest()) == sorted(
        ["setup", "steady", "peak_memory"] * 2
    )
    names = {row["environment"].partition("-pip")[2] for row in exported(project)}
    assert names == {"+numpy"}

    project.edit("helper.py", "0.0001", "0.02")
    project.commit("Slower")
    done = project.phasebench("compare", "HEAD~1", "HEAD", *STEADY)
    assert done.stdout.startswith("regression: 1 slower"), done.stdout + done.stderr

    # As in a fresh clone, where the project's own `__init__.py` has to find phasebench.
    shutil.rmtree(project.path / ".asv/instrument")
    assert project.asv("machine", "--yes").returncode == 0
    done = project.asv("continuous", "HEAD~1", "HEAD", *STEADY)
    assert done.returncode == 1, done.stdout
    assert "| + " in done.stdout

    # Plain asv's environment holds absolute paths, so in a copy it leads to the original.
    copy = Checkout(shutil.copytree(project.path, tmp_path / "copy", symlinks=True))
    (status,) = copy.path.glob(".asv/env/*/asv-install-status.json")
    done = copy.asv("run", f"{json.loads(status.read_text())['commit_hash']}^!", *STEADY, "-e")
    assert (done.returncode, "and not from the commit" in done.stdout) == (2, True), done.stdout


def test_the_install_commands_that_it_wrote_for_a_package_are_known():
    commands = [
        "in-dir={build_dir} python -m pip install --requirement requirements.txt",
        "in-dir={env_dir} python -m pip install {build_dir}",
    ]
    config = {"build_command": [], "install_command": commands}
    assert Packaging.in_config(config) == Packaging(requirements=True, package=True)
