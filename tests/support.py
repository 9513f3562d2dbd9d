"""Helpers that drive real workers, real git and the real commands."""

import atexit
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import ClassVar

import pytest
import yaml
from forked import run_forked

from calibration import plain_asv
from phasebench.analysis.questions import Bounds, Criteria
from phasebench.cli.process import OUR_FAULT
from phasebench.engine.group import Engine
from phasebench.engine.measure import Measurer
from phasebench.engine.observing import Observer
from phasebench.engine.schedule import settle
from phasebench.model.cell import Cell
from phasebench.model.phases import default_thresholds
from phasebench.model.settings import Settings
from phasebench.model.target import Target
from phasebench.results.files import ResultFile

ROOT = Path(__file__).resolve().parents[1]
SUITE = "src/phasebench_suite"
RECURRENCE = f"{SUITE}/recurrence.py"
# An edit to it that no noise can hide. The tests are of the wiring, not of the sensitivity.
SLOWER = ("Program(_plain_loop)", "Program(lambda u: [_plain_loop(u) for _ in range(10)][0])")


# The environment that the tests run in, with their workloads on its path.
HERE = Target(Path(sys.executable), (ROOT / "tests",))


def make_cell(workload, backend, version="1", **axes):
    return Cell("test.Cell", workload, version, backend, tuple(axes.items()), str(ROOT / "tests"))


def engine(**settings):
    return Engine(replace(Settings.read(), **settings))


@cache
def _forking():
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(engine().forking())


def forking_engine(**settings):
    """Return one whose parents outlive the test, so that few tests pay for importing JAX."""
    # A parent serves only workers that have its variables.
    os.environ.pop("PYTEST_CURRENT_TEST", None)
    return replace(_forking(), settings=engine(**settings).settings)


def measurer(folder, **settings):
    return Measurer(HERE, engine(**settings), folder)


def measure_all(folder, cell, wanted, **settings):
    """Each phase's result. It raises what ended any of them."""
    (results,) = Measurer(HERE, forking_engine(**settings), folder).measure({cell: wanted})
    for result in results:
        if not result.ok:
            raise result.error
    return dict(zip(wanted, results, strict=True))


def measure(folder, cell, phase, **settings):
    return measure_all(folder, cell, [phase], **settings)[phase]


def inquiry_into(sides, cell, wanted, **thresholds):
    criteria = Criteria(Bounds(default_thresholds() | thresholds))
    settled = settle(Observer(sides), {cell: wanted}, criteria, 30, sides.engine.clock)
    (inquiry,) = settled.inquiries.values()
    assert not inquiry.observations[-1].failures
    return inquiry


def run(*command, cwd, **variables):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | variables,
        text=True,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )


def phasebench(*arguments, cwd, **variables):
    if variables:
        done = run(sys.executable, "-m", "phasebench", *arguments, cwd=cwd, **variables)
    else:
        done = run_forked(arguments, cwd)
    assert "Traceback" not in done.stderr and OUR_FAULT not in done.stderr, done.stderr
    return done


def exported(checkout):
    return json.loads(checkout.phasebench("export", "--format=json").stdout)


def repository(path, files, shares_environments=True):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return replace(Checkout.around(path), shares_environments=shares_environments)


WORKLOAD = """
from pathlib import Path

import numpy as np

from phasebench import Inputs, Workload, benchmark
{top}

@benchmark({options})
class Mine(Workload):
{members}
    def inputs(self):
        return Inputs(args=({argument},))

    def numpy(self, mode):{program}
"""


def workload_file(options="", top="", members="", argument="np.ones(100)", program=""):
    program = program or "\n        return lambda x: x + x"
    return WORKLOAD.format(
        options=options, top=top, members=members, argument=argument, program=program
    )


def workload_project(path, *arguments, files=None, shares_environments=True, **parts):
    """A repository that `init` has set up, with one NumPy workload in benchmarks/mine.py."""
    project = repository(path, {"README.md": "", **(files or {})}, shares_environments)
    assert project.phasebench("init").returncode == 0
    (path / "benchmarks/example.py").unlink()
    (path / "benchmarks/mine.py").write_text(workload_file(*arguments, **parts))
    project.commit("Add a workload")
    return project


def require_program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed, and tests/get_tools.sh could not get it")


def write_wheel(folder, version, code=""):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"only_here-{version}-py3-none-any.whl", "w") as wheel:
        about = f"only_here-{version}.dist-info"
        wheel.writestr("only_here.py", code)
        wheel.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: only-here\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{about}/RECORD", "")


def workflow(name, root=ROOT):
    return yaml.safe_load((root / ".github/workflows" / name).read_text())


def run_step(name, job, folder, event=None, position=0, root=ROOT, **variables):
    """Runs a step of a workflow's job that calls phasebench.ci. Returns it and the summary."""
    steps = workflow(name, root)["jobs"][job]["steps"]
    command = [step["run"] for step in steps if "phasebench.ci" in step.get("run", "")][position]
    with tempfile.TemporaryDirectory() as runner:
        (event_file := Path(runner, "event.json")).write_text(json.dumps(event))
        (summary := Path(runner, "summary.md")).touch()
        done = run(
            *("bash", "-e", "-c", command.replace("python", shlex.quote(sys.executable), 1)),
            cwd=folder,
            GITHUB_EVENT_PATH=str(event_file),
            GITHUB_STEP_SUMMARY=str(summary),
            GITHUB_SERVER_URL="https://host.invalid",
            GITHUB_REPOSITORY="own/repo",
            GITHUB_RUN_ID="9",
            **variables,
        )
        assert "Traceback" not in done.stderr and OUR_FAULT not in done.stderr, done.stderr
        return done, summary.read_text()


@dataclass
class Checkout:
    path: Path
    shares_environments: bool = False
    shared: ClassVar[Path]  # the environments of all that do, which conftest.py provides

    def __post_init__(self):
        # Plain asv's machine file, kept out of the real home folder.
        self.machines = self.path / ".git" / "machines.json"

    @classmethod
    def create(cls, path):
        ignored = shutil.ignore_patterns("__pycache__")
        for folder in ("src", "benchmarks", ".github"):
            shutil.copytree(ROOT / folder, path / folder, ignore=ignored)
        for name in ("asv.conf.json", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
            shutil.copy(ROOT / name, path)
        # Plain asv would install MAX for every commit. test_nabla.py runs it.
        (path / SUITE / "pins/requirements-nabla.txt").unlink()
        # A tenth of the steps, as a pair makes 100 calls and an explanation traces each line.
        cls(path).edit("benchmarks/loops.py", "[2000, 20000]", "[200, 2000]")
        cls(path).edit("benchmarks/loops.py", "== 20000", "== 2000")
        return cls.around(path)

    @classmethod
    def around(cls, path):
        checkout = cls(path)
        checkout.git("init", "--initial-branch=main")
        checkout.git("config", "user.name", "test")
        checkout.git("config", "user.email", "test@example.invalid")
        checkout.git("config", "commit.gpgsign", "false")
        checkout.commit("First")
        checkout.git("branch", "first")
        return checkout

    def git(self, *arguments):
        done = run("git", *arguments, cwd=self.path)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def reset(self):
        self.git("checkout", "--force", "-B", "main", "first")
        self.git("clean", "-fd")
        for folder in ("results", "html", "asv-html", "history", "../results"):
            shutil.rmtree(self.path / ".asv" / folder, ignore_errors=True)

    def edit(self, name, old, new):
        file = self.path / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def pin_numpy_alone(self):
        """For a test that builds new environments, and runs nothing else in them."""
        file = self.path / SUITE / "pins/requirements.txt"
        lines = file.read_text().splitlines(keepends=True)
        file.write_text("".join(line for line in lines if line.startswith("numpy")))
        self.commit("NumPy alone")

    def commit(self, subject):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def _link_environments(self):
        """Installing NumPy or JAX, and compiling its modules, is most of a short test."""
        link = self.path / ".asv/targets"
        if not link.exists():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(self.shared)
            (self.path / ".git/info/exclude").write_text("/.asv/targets\n")

    def phasebench(self, *arguments, **variables):
        if self.shares_environments and arguments[0] != "init":
            self._link_environments()
        return phasebench(*arguments, cwd=self.path, **variables)

    def reported(self, *arguments, **variables):
        """Run a command, and return it with its JSON report."""
        report = self.path / ".git/report.json"
        done = self.phasebench(*arguments, f"--json={report}", **variables)
        return done, json.loads(report.read_text())

    def asv(self, *arguments, **variables):
        command = (*plain_asv.command(self.machines), *arguments)
        return run(*command, cwd=self.path, **{"PATH": plain_asv.search_path(), **variables})

    def _stored(self, suffix, revision):
        commit = self.git("rev-parse", revision)[:8]
        (file,) = (self.path / ".asv/results").glob(f"*/{commit}-*{suffix}")
        return file

    def result(self, method, *params, revision="HEAD"):
        row = ResultFile.read(self._stored(".json", revision)).rows[method]
        return row.cells.get(tuple(map(repr, params)), {"result": math.nan})["result"]

    def details(self, revision="HEAD"):
        return json.loads(self._stored(".details", revision).read_text())["entries"]
