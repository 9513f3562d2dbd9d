"""Whatever phasebench starts has a deadline, and dies with it."""

import subprocess
import sys
import time

import pytest
from support import repository
from test_workers import all_gone

HANGS = """
import os, pathlib, subprocess, time

child = subprocess.Popen(["sleep", "600"])
pathlib.Path({note!r} + ".new").write_text(f"{{os.getpid()}} {{child.pid}}")
os.rename({note!r} + ".new", {note!r})
time.sleep(600)
"""


@pytest.fixture
def note(tmp_path):
    return tmp_path / "pids"


@pytest.fixture
def project(tmp_path, note):
    files = {"asv.conf.json": "{}", "benchmarks/__init__.py": HANGS.format(note=str(note))}
    return repository(tmp_path / "project", files)


def test_an_import_that_hangs_ends_at_the_deadline(project, note):
    done = project.phasebench("compare", "HEAD", "HEAD", "--deadline=4")
    assert done.returncode == 2 and "passed the deadline of 4 s" in done.stderr
    assert all_gone(note)


def test_it_does_not_outlive_a_kill(project, note):
    command = [sys.executable, "-m", "phasebench", "compare", "HEAD", "HEAD"]
    with subprocess.Popen(command, cwd=project.path) as process:
        while not note.exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert all_gone(note)
