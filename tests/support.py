"""Helpers that drive real workers, real git and the real commands."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from phasebench.measure.cell import Cell
from phasebench.measure.settings import Settings
from phasebench.measure.visits import Visits
from phasebench.results.files import ResultFile

ROOT = Path(__file__).resolve().parents[1]
SUITE = "src/phasebench_suite"
RECURRENCE = f"{SUITE}/recurrence.py"
# An edit to it that no noise can hide. The tests are of the wiring, not of the sensitivity.
SLOWER = ("Program(_plain_loop)", "Program(lambda u: [_plain_loop(u) for _ in range(10)][0])")


def make_cell(workload, backend, version="1", **axes):
    return Cell("test.Cell", workload, version, backend, tuple(axes.items()), str(ROOT / "tests"))


def visits(folder, cell, wanted=(), **settings):
    return Visits(cell, replace(Settings.read(), **settings), folder, wanted)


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
    done = run(sys.executable, "-m", "phasebench", *arguments, cwd=cwd, **variables)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@dataclass
class Checkout:
    path: Path

    @classmethod
    def create(cls, path, nabla=False):
        ignored = shutil.ignore_patterns("__pycache__")
        for folder in ("src", "benchmarks"):
            shutil.copytree(ROOT / folder, path / folder, ignore=ignored)
        for name in ("asv.conf.json", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
            shutil.copy(ROOT / name, path)
        if not nabla:
            # MAX is most of an install, and test_nabla.py runs it without asv.
            (path / SUITE / "pins/requirements-nabla.txt").unlink()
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
        for folder in ("results", "html"):
            shutil.rmtree(self.path / ".asv" / folder, ignore_errors=True)

    def edit(self, name, old, new):
        file = self.path / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def commit(self, subject):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def phasebench(self, *arguments, **variables):
        return phasebench(*arguments, cwd=self.path, **variables)

    def asv(self, *arguments, **variables):
        """Plain asv, with its machine file kept out of the real home folder."""
        machines = self.path / ".git" / "machines.json"
        command = (sys.executable, "-m", "phasebench.asv_internals", machines, *arguments)
        return run(*command, cwd=self.path, **variables)

    def _stored(self, suffix, revision):
        commit = self.git("rev-parse", revision)[:8]
        (file,) = (self.path / ".asv/results").glob(f"*/{commit}-*{suffix}")
        return file

    def result(self, method, *params, revision="HEAD"):
        row = ResultFile.read(self._stored(".json", revision)).rows[method]
        return row.cells[tuple(map(repr, params))]["result"]

    def details(self, revision="HEAD"):
        return json.loads(self._stored(".details", revision).read_text())["entries"]
