"""Projects as people lay them out. Each side must run its own commit's code and packages."""

import json
import sys

import pytest
from support import exported, repository, run, write_wheel
from uv import find_uv_bin

from phasebench.errors import UserError
from phasebench.project.config import first_environment, pythons_of
from phasebench.project.manifests import MANIFEST, is_unmet, requirements_in
from phasebench.project.pyproject import allowed_pythons

PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "mylib"
version = "1"
description = ""
"""
# A metric tells whose code ran, without the clock.
TEST = """
from {module} import LEVEL

def test_level(benchmark):
    benchmark(int)
    benchmark.extra_info["level"] = LEVEL
"""
IMPORTLIB = '[tool.pytest.ini_options]\naddopts = "--import-mode=importlib"\npythonpath = ["."]\n'
NOT_INSTALLED = """
[project]
name = "mylib"
version = "1"
[tool.setuptools]
packages = ["mylib"]
"""
# Each has its files, the one that holds the code, and the path of the tests.
LAYOUTS = {
    "beside the modules": (
        {
            "pyproject.toml": PYPROJECT + IMPORTLIB,
            "mylib/__init__.py": "",
            "mylib/speed_test.py": TEST.format(module=".t_test"),
        },
        "mylib/t_test.py",
        "mylib",
    ),
    "inside the package, and left out of its wheel": (
        {
            "pyproject.toml": NOT_INSTALLED,
            "src/.keep": "",
            "mylib/checks/__init__.py": "",
            "mylib/checks/conftest.py": "import mylib",
            "mylib/checks/helper.py": "from mylib import LEVEL",
            "mylib/checks/test_speed.py": TEST.format(module=".helper"),
        },
        "mylib/__init__.py",
        "mylib/checks",
    ),
    "no package, in a folder named like tests": (
        {"perf/test_speed.py": TEST.format(module="testing_tools")},
        "perf/testing_tools.py",
        "perf",
    ),
}


def compared(project, *options, **variables):
    done, report = project.reported("compare", "HEAD~1", "HEAD", *options, **variables)
    return done.stdout + done.stderr, report


def metrics(report):
    found = (each for each in report["cells"] if each["phase"].startswith("track_"))
    return {each["phase"]: (each["before"], each["after"]) for each in found}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tests_run_the_code_of_each_commit_wherever_they_lie(tmp_path, layout):
    files, code, tests = LAYOUTS[layout]
    project = repository(tmp_path, {**files, code: "LEVEL = 1", ".gitignore": "__pycache__"})
    project.edit(code, "1", "2")
    project.commit("Another level")
    project.edit(code, "2", "3")
    said, report = compared(project, f"--pytest={tests}", "--budget=0.1")
    assert metrics(report) == {"track_level": (1, 2)}, said


MEANINGS = """
import asyncio, functools, time, pytest

@functools.cache
def warms_up():
    time.sleep(0.05)

async def waits():
    await asyncio.sleep(0.05)
    return 7

def test_a_earlier(benchmark):
    benchmark(warms_up)

def test_b_cold(benchmark):
    benchmark.pedantic(warms_up, rounds=1)

def test_coroutine(benchmark):
    assert benchmark(waits) == 7

@pytest.mark.benchmark
async def test_marked():
    await waits()
"""


def test_a_coroutine_is_awaited_and_one_round_is_a_cold_call(tmp_path):
    project = repository(tmp_path, {"tests/test_it.py": MEANINGS})
    done = project.phasebench("run", "--pytest=tests", "--here", "--json=found.json")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads((tmp_path / "found.json").read_text())["results"]
    timed = {row["benchmark"].partition("::")[2]: row["value"] for row in rows if row["value"]}
    slow = {name.removesuffix(".steady") for name, value in timed.items() if value >= 0.05}
    assert slow == {"test_b_cold", "test_coroutine", "test_marked"}
    report = project.path / "report.json"
    options = "--pytest=tests", "-k", "earlier or cold", "--budget=0.1", f"--json={report}"
    project.phasebench("compare", "HEAD", "HEAD", "--all", *options)
    cells = [each for each in json.loads(report.read_text())["cells"] if each["phase"] == "steady"]
    assert [min(each["before"], each["after"]) >= 0.04 for each in cells] == [False, True]


SUITE = """
import os, subprocess, time

def track_command():
    return int(subprocess.check_output(["mycli"]))

def track_commit():
    assert os.path.exists(os.path.join(os.environ["ASV_CONF_DIR"], "speed.json"))
    return int(os.environ["ASV_COMMIT"][:8], 16)

def track_library():
    import only_here
    only_here.fail()

def track_hang():
    time.sleep(600)

class Cached:
    def setup_cache(self):
        time.sleep(600)
    setup_cache.timeout = 1

    def track_it(self):
        return 1
"""


def config(version):
    settings = {"version": 1, "project": "mylib", "repo": ".", "benchmark_dir": "benchmarks"}
    matrix = {"req": {"only-here": [version]}}
    return json.dumps({**settings, "matrix": matrix, "default_benchmark_timeout": 3})


def test_an_asv_project_gets_its_commands_variables_timeouts_and_matrix(tmp_path):
    for version in "12":
        write_wheel(tmp_path / "wheels", version, f"LEVEL = {version}\ndef fail():\n    1 / 0")
    links = {"PIP_FIND_LINKS": str(tmp_path / "wheels")}
    files = {
        "pyproject.toml": PYPROJECT + 'scripts = { mycli = "mylib:main" }',
        "mylib.py": "import only_here\ndef main():\n    print(only_here.LEVEL)",
        "speed.json": config("1"),
        "benchmarks/__init__.py": "",
        "benchmarks/suite.py": SUITE,
    }
    project = repository(tmp_path / "p", files)
    project.edit("speed.json", '["1"]', '["2"]')
    commits = project.git("rev-parse", "HEAD"), project.commit("Another pin")
    assert "speed.json, name that with --config" in compared(project)[0]

    listed = project.phasebench("list", "--config=speed.json", "-b", "track_c", **links)
    assert listed.stdout.split() == ["suite.track_command", "suite.track_commit"], listed.stderr
    said, report = compared(project, "--config=speed.json", **links)
    assert metrics(report) == {
        "track_command": (1, 2),
        "track_commit": tuple(int(each[:8], 16) for each in commits),
    }, said
    reasons = report["not_compared"]
    assert "timeout of 3 s" in reasons["suite.track_hang"]
    assert "setup_cache passed its timeout of 1 s" in reasons["suite.Cached.track_it"]
    reason, _, file = reasons["suite.track_library"].partition(". The traceback is in ")
    assert "(only_here.py:3)" in reason and "suite.py" in (project.path / file).read_text()


def test_a_repository_without_benchmarks_is_told_what_it_lacks(tmp_path):
    project = repository(tmp_path, {"README.md": ""})
    project.commit("Second")
    assert "has no asv.conf.json, so it has no benchmarks" in compared(project)[0]
    done = project.phasebench("list", "-b", "Eigh", "--backend=numpy")
    assert "phasebench's own suite" in done.stderr and "eigh.Eigh(numpy" in done.stdout


LEVEL = {
    "asv.conf.json": '{"version": 1, "repo": "."}',
    "benchmarks/__init__.py": "",
    "benchmarks/suite.py": "import only_here\ndef track_level():\n    return only_here.LEVEL",
    "mylib.py": "",
}


def test_uvs_settings_hold_and_a_pin_behind_a_stale_lock_does_not_pass(tmp_path):
    for version in "123":
        write_wheel(tmp_path / "wheels", version, f"LEVEL = {version}")
    # Its build needs a package that only its own environment has.
    pyproject = f"""
[build-system]
requires = ["does-not-exist"]
build-backend = "flit_core.buildapi"
[project]
name = "mylib"
version = "1"
description = ""
dependencies = ["only-here>=1", "flit_core"]
[tool.uv]
find-links = ["{tmp_path}/wheels"]
override-dependencies = ["only-here==1"]
no-build-isolation-package = ["mylib"]
"""
    project = repository(tmp_path / "p", {"pyproject.toml": pyproject, "mylib.py": ""})
    assert project.phasebench("init", "--no-ci").returncode == 0
    (project.path / "benchmarks/example.py").write_text(LEVEL["benchmarks/suite.py"])
    project.commit("Benchmarks")
    done = project.phasebench("run", "--no-site")
    assert [row["value"] for row in exported(project)] == [1], done.stdout + done.stderr
    assert "Installing took 0 s" not in done.stdout
    assert run(find_uv_bin(), "lock", f"-p{sys.executable}", cwd=project.path).returncode == 0
    project.commit("Locked")
    project.edit("pyproject.toml", "only-here==1", "only-here==2")
    project.commit("Another pin")
    said, report = compared(project)
    assert (report["verdict"], report["unfollowed"]) == ("inconclusive", ["pyproject.toml"]), said


def test_a_pyproject_that_does_not_build_is_named(tmp_path):
    project = repository(tmp_path, {**LEVEL, "pyproject.toml": f"\ufeff{NOT_INSTALLED}"})
    assert "pyproject.toml starts with a byte-order mark" in project.phasebench("list").stderr


@pytest.mark.fast
@pytest.mark.parametrize(
    ("path", "text", "unmet"),
    [
        ("requirements/base.txt", "\ufeffSix==1.17.0  # pinned\r\n", True),
        ("requirements-dev.txt", "six==1.17.0 \\\n  --hash=sha256:0", True),
        ("requirements.txt", "six>=1.10", False),
        ("requirements.txt", 'six==1.17.0; python_version < "3"', False),
        ("requirements/doc.txt", "sphinx==8", False),
        ("environment.yml", "dependencies:\n  - conda-forge::six=1.17=py_0", True),
        ("environment.yml", "dependencies:\n  - six=1.16", False),
        ("ci/environment-cpu.yaml", "dependencies:\n  - pip:\n    - 'six==1.17.0'", True),
        ("pyproject.toml", '[project]\ndependencies = ["six>1.16"]', True),
    ],
)
def test_a_pin_that_a_side_did_not_get_is_seen(path, text, unmet):
    found = requirements_in(path, text.encode())
    assert MANIFEST.search(path)
    assert any(is_unmet(each, {"six": "1.16.0"}, "3.11") for each in found) == unmet


@pytest.mark.fast
def test_the_matrix_follows_includes_and_excludes():
    old, new = {"python": "3.9", "scipy": "1.6"}, {"python": "3.9", "scipy": ""}
    only_included = {"pythons": ["dummy"], "exclude": [{"python": "dummy"}], "include": [old, new]}
    assert pythons_of(only_included, "3.11") == ["3.9"]
    assert first_environment(only_included, "3.11", False).req == {"scipy": ""}
    assert first_environment(only_included, "3.9", False).req == {"scipy": "1.6"}
    excluded = {"matrix": {"six": ["1", "2"]}, "exclude": [{"six": "1"}]}
    assert first_environment(excluded, "3.11", False).req == {"six": "2"}
    with pytest.raises(UserError, match="does not specify Python"):
        pythons_of({"include": [{"six": "1"}]}, "3.11")


@pytest.mark.fast
def test_a_project_gets_a_python_that_it_allows(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nrequires-python = ">=3.12"')
    assert allowed_pythons(tmp_path, "3.11")[0] == "3.12"
    (tmp_path / "pyproject.toml").write_text('[project]\nrequires-python = ">=3.99"')
    with pytest.raises(UserError, match="--python"):
        allowed_pythons(tmp_path, "3.11")
