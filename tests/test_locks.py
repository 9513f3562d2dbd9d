"""Each commit is installed from its own files, with locks that the real tools have written."""

import json
import sys

import pytest
from browser import served
from support import exported, repository, run, workload_file, workload_project, write_wheel
from uv import find_uv_bin

from phasebench.project.pyproject import workspace_root

PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
UV = f"""{PROJECT}
[dependency-groups]
bench = ["only-here==VERSION"]
[tool.uv]
index = [{{ name = "ours", url = "INDEX", explicit = true }}]
sources = {{ only-here = {{ index = "ours" }} }}
"""
POETRY = """
[tool.poetry]
package-mode = false
dependencies = { python = "^3.11" }
group.bench.dependencies = { only-here = { version = "VERSION", source = "ours" } }
source = [{ name = "ours", url = "INDEX", priority = "explicit" }]
"""
PDM = f"""{PROJECT}
[dependency-groups]
bench = ["only-here==VERSION"]
unwanted = ["iniconfig"]
[tool.pdm]
distribution = false
source = [{{ name = "ours", url = "INDEX", include_packages = ["only-here"] }}]
"""
UV_BIN = find_uv_bin()
LOCKERS = {
    "uv.lock": (UV, [UV_BIN, "lock"]),
    "poetry.lock": (POETRY, [UV_BIN, "tool", "run", "poetry", "lock"]),
    "pdm.lock": (PDM, [UV_BIN, "tool", "run", "pdm[locked]", "lock", "--group=:all"]),
    "pylock.toml": (UV, [UV_BIN, "pip", "compile", "--group=bench", "-o", "pylock.toml"]),
}
USES_PRIVATE = """
        import importlib.util, only_here
        assert only_here.PRIVATE and not importlib.util.find_spec("iniconfig")
        return np.sum
"""
ONCE = ("-b", "peakmem")


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A private index. The one that pip asks has other packages of the same names and versions."""
    for version in ("1+cpu", "2+cpu", "3+cpu"):
        write_wheel(tmp_path / "indexes/ours/only-here", version, "PRIVATE = True")
        write_wheel(tmp_path / "indexes/public/only-here", version, "PRIVATE = False")
    with served(tmp_path / "indexes") as address:
        # Poetry would remember another run's addresses under the same source's name.
        monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "poetry"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{address.rstrip('/')}/public")
        yield f"{address.rstrip('/')}/ours"


def lock_at(project, lock, index, version):
    pyproject, command = LOCKERS[lock]
    text = pyproject.replace("INDEX", index).replace("VERSION", version)
    (project.path / "pyproject.toml").write_text(text)
    variables = {"UV_PYTHON": sys.executable, "PDM_PYTHON": sys.executable}
    variables |= {"POETRY_VIRTUALENVS_CREATE": "false", "PDM_CHECK_UPDATE": "false"}
    done = run(*command, cwd=project.path, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    project.commit(f"Version {version}")


@pytest.mark.parametrize("lock", LOCKERS)
def test_a_lock_that_came_after_init_decides_the_versions_and_their_index(tmp_path, index, lock):
    project = workload_project(tmp_path / "p", program=USES_PRIVATE)
    lock_at(project, lock, index, "1+cpu")
    if lock == "poetry.lock":
        # As Poetry 1 wrote it, which its own export refuses.
        project.edit(lock, 'lock-version = "2.1"', 'lock-version = "2.0"')
        project.edit(lock, 'groups = ["bench"]\n', "")
        project.commit("An older format")
    lock_at(project, lock, index, "2+cpu")
    assert project.phasebench("init", "--group=bench").returncode == 0
    done = project.phasebench("compare", "HEAD~1", "HEAD", *ONCE)
    assert done.stdout.startswith("pass"), done.stdout + done.stderr
    assert "Pins changed: only-here 1+cpu → 2+cpu" in done.stdout
    assert f"Installed from {lock}\n" in done.stdout


def test_a_group_that_the_base_lacks_is_no_error(tmp_path, index):
    project = workload_project(tmp_path / "p", files={"pyproject.toml": PROJECT})
    assert run(UV_BIN, "lock", f"--python={sys.executable}", cwd=project.path).returncode == 0
    project.commit("Locked")
    lock_at(project, "uv.lock", index, "1+cpu")
    assert project.phasebench("init", "--group=bench").returncode == 0
    done = project.phasebench("compare", "HEAD~1", "HEAD", *ONCE)
    assert done.returncode == 0 and "only-here absent → 1+cpu" in done.stdout, done.stderr


def test_requirements_that_came_after_init_count_and_an_unfollowed_lock_never_passes(tmp_path):
    project = workload_project(tmp_path / "p")
    (project.path / "requirements.txt").write_text("iniconfig==2.0.0\n")
    (project.path / "pixi.lock").write_text("version: 6\n")
    project.commit("Other packages")
    done = project.phasebench("compare", "HEAD~1", "HEAD", *ONCE, "--json=report.json")
    assert (done.returncode, "iniconfig absent → 2.0.0" in done.stdout) == (2, True)
    report = json.loads((project.path / "report.json").read_text())
    assert (report["verdict"], report["unfollowed"]) == ("inconclusive", ["pixi.lock"])
    assert report["installed_from"] == {"base": [], "head": ["requirements.txt"]}
    assert (
        project.phasebench("compare", "HEAD~1", "HEAD", *ONCE, "--accept=pixi.lock").returncode == 0
    )


def member(name, dependencies="", more=""):
    return (
        f'[project]\nname = "{name}"\nversion = "1"\ndescription = ""\n'
        f"dependencies = [{dependencies}]\n{more}\n"
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    )


# The index has a package named six, which is not this one.
WORKSPACE = {
    "pyproject.toml": """
[tool.uv]
workspace = { members = ["packages/*"], exclude = ["packages/apart"] }
sources = { six = { workspace = true }, virtual = { workspace = true } }
[dependency-groups]
bench = ["iniconfig"]
""",
    "packages/app/pyproject.toml": member("app", '"six", "virtual"'),
    "packages/app/app.py": "from six import nap\n",
    "packages/six/pyproject.toml": member("six"),
    "packages/six/six.py": "import time\n\ndef nap(x):\n    time.sleep(0.0001)\n    return x\n",
    "packages/virtual/pyproject.toml": member("virtual", '"idna"', "[tool.uv]\npackage = false"),
    "packages/apart/pyproject.toml": member("apart", '"does-not-exist"'),
}


def test_a_workspaces_members_are_the_commits_own_code(tmp_path):
    project = repository(tmp_path / "p", WORKSPACE, shares_environments=False)
    assert workspace_root(project.path / "packages/apart") is None
    done = project.phasebench("init", "--package=packages/app", "--group=bench")
    assert done.returncode == 0, done.stderr
    program = "\n        import app, idna, iniconfig\n        return app.nap"
    (project.path / "benchmarks/example.py").write_text(workload_file(program=program))
    project.commit("Benchmarks")
    project.edit("packages/six/six.py", "0.0001", "0.005")
    project.commit("Slower")
    options = ("-b", "time_steady", "--threshold=steady=100")
    done = project.phasebench("compare", "HEAD~1", "HEAD", *options)
    assert done.stdout.startswith("regression: 1 slower"), done.stdout + done.stderr
    assert "six.py:4" in done.stdout and len([*project.path.glob(".asv/targets/env-*")]) == 1

    assert project.asv("machine", "--yes").returncode == 0
    done = project.asv("run", "HEAD^!", "-b", "time_steady", "--show-stderr")
    assert done.returncode == 0, done.stdout
    assert [row["value"] >= 0.005 for row in exported(project) if row["value"]] == [True]
