"""Which changes a watched pair of real workers clears, and which it leaves to the clock."""

import json
from dataclasses import replace

import pytest
from support import HERE, forking_engine, make_cell, repository

from phasebench.analysis.questions import Topic
from phasebench.engine.differences import Differences
from phasebench.engine.observing import Observer
from phasebench.engine.pairs import Sides
from phasebench.model.phases import STEADY

pytestmark = pytest.mark.every_python
FILES = {
    "mine.py": """
from phasebench import Inputs, Workload

class Mine(Workload):
    def inputs(self):
        return Inputs(args=(1.0,))

    def numpy(self, mode):
        import lib

        return lib.work
""",
    "lib/__init__.py": '''
import itertools, pathlib, threading, types
from concurrent.futures import ThreadPoolExecutor
from .sizes import SMALL as IMPORTED
from . import _version

CONSTANT = 1000
HERE, CALLS, POOL = pathlib.Path(__file__).parent, itertools.count(1), ThreadPoolExecutor(1)
DATA = int((HERE / "size.txt").read_text())
READ = int((HERE.parent / "docs/size.md").read_text())
exec((HERE / "executed.py").read_text())

def at_import():
    return 1001

AT_IMPORT = at_import()
del at_import

def in_a_thread():
    return sum(range(1002))

def rarely():
    return sum(range(100_000))

def from_its_code():
    return sum(range(1003))

COMPILED = types.FunctionType(from_its_code.__code__.replace(), globals())

def repeated(count):
    return lambda function: lambda: [function() for _ in range(count)]

@repeated(5)
def decorated():
    return sum(range(200))

class Thing:
    @property
    def size(self):
        return 1004

    @size.setter
    def size(self, value):
        pass

    def unused(self):
        return 1005

def work(x, default=1006):
    """A docstring."""
    # A comment
    if next(CALLS) % 80 == 0:
        rarely()
    POOL.submit(in_a_thread).result(), decorated(), COMPILED()
    sum(range(CONSTANT + IMPORTED + DATA + READ + EXECUTED + AT_IMPORT + Thing().size + default))
    return x
''',
    "lib/sizes.py": "SMALL, LARGE = 1000, 3000",
    "lib/size.txt": "1007",
    "lib/executed.py": "EXECUTED = 1008",
    "lib/never_imported.py": "SIZE = 1009",
    "lib/_version.py": "__version__ = version = '1.0.dev1'",
    "docs/size.md": "1010",
    "docs/unread.md": "Some prose",
}
SPAWNS = ("CONSTANT = 1000", "import os; os.system('true'); CONSTANT = 1000")


def first_pair(folder, old, new, both=("", "")):
    assert sum(old in text for text in FILES.values()) == 1
    targets = {}
    for side, edit in (("base", (old, old)), ("head", (old, new))):
        for name, text in FILES.items():
            (folder / side / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / name).write_text(text.replace(*edit).replace(*both))
        targets[side] = replace(HERE, path=(*HERE.path, folder / side))
    observer = Observer(Sides(targets, forking_engine(threads=1), folder / "caches"))
    seen = observer.observe(Topic(make_cell("mine:Mine", "numpy")), [STEADY], is_first=True)
    assert not seen.failures
    return seen


# Each makes the call slower by a fifth or so.
@pytest.mark.parametrize(
    ("old", "new", "functions"),
    [
        ("CONSTANT = 1000", "CONSTANT = 3500", []),
        ("default=1006", "default=3500", []),
        ("@repeated(5)", "@repeated(17)", []),
        ("SMALL as", "LARGE as", []),
        ("1007", "3500", []),
        ("1008", "3500", []),
        ("1010", "3500", []),
        ("1001", "3500", ["at_import"]),
        ("1002", "3500", ["in_a_thread"]),
        ("1003", "3500", ["from_its_code"]),
        ("1004", "3500", ["Thing.size"]),
        ("100_000", "300_000", ["rarely"]),
        ("in range(count)", "in range(3 * count)", ["repeated"]),
    ],
)
def test_no_change_that_takes_effect_is_the_same_work(tmp_path, old, new, functions):
    seen = first_pair(tmp_path, old, new)
    assert not seen.same_work and [each.name for each in seen.edits_run] == functions


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A docstring.", "Another\n\n    docstring."),
        ("# A comment", "# Two\n    # lines"),
        ("1005", "3500"),
        ("1009", "3500"),
        ("1.0.dev1", "1.0.dev2"),
        ("Some prose", "Other prose"),
    ],
)
def test_a_change_that_takes_none_is(tmp_path, old, new):
    assert first_pair(tmp_path, old, new).same_work


def test_another_process_may_have_run_any_edit(tmp_path):
    assert not first_pair(tmp_path, "1005", "3500", both=SPAWNS).same_work


@pytest.mark.fast
@pytest.mark.parametrize(
    ("extension", "read"), [("a", ["mine.py", "theirs.py"]), ("b", ["mine.py"])]
)
def test_beside_a_changed_extension_only_the_commits_own_modules_are_read(
    tmp_path, extension, read
):
    targets = []
    for side, binary in (("base", "a"), ("head", extension)):
        (folder := tmp_path / side).mkdir()
        (folder / "theirs.so").write_text(binary)
        for name in ("mine.py", "theirs.py"):
            (folder / name).write_text(f"def work():\n    return {side!r}")
        targets.append(replace(HERE, path=(folder,), modules=frozenset({"mine"})))
    found = Differences.between(*targets)
    assert [each.file for each in found.functions] == read
    assert found.are_only_functions([]) == (extension == "a")


PROJECT = {
    "asv.conf.json": '{"version": 1, "repo": ".", "environment_type": "virtualenv"}',
    "pyproject.toml": (
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
        '[project]\nname = "lib"\nversion = "1"\ndescription = ""\n'
    ),
    # No file names the module that is edited.
    "lib/__init__.py": (
        "import pathlib\n__all__ = [p.stem for p in pathlib.Path(__file__).parent.glob('m*.py')]\n"
        "FOUND = []\nfrom . import *\n"
    ),
    "lib/model.py": (
        "import time, lib\n\ndef fit():\n    pass\n\ndef predict():\n    time.sleep(0.0002)\n\n"
        "def wait():\n    time.sleep(0.003)\n\nlib.FOUND += [predict, wait]\n"
    ),
    "benchmarks/__init__.py": "",
    "benchmarks/speed.py": (
        "import lib\n\ndef time_one():\n    lib.FOUND[0]()\n\n"
        "def time_other():\n    lib.FOUND[1]()\n"
    ),
}


@pytest.mark.parametrize(("mention", "pairs"), [("", 0), ("'ASV_BUILD_DIR'", 1)])
def test_a_change_that_installs_nothing_new_needs_no_pair(tmp_path, mention, pairs):
    speed = {"benchmarks/speed.py": f"{mention}\ndef track_one():\n    return 1\n"}
    project = repository(tmp_path / "project", PROJECT | speed | {"noxfile.py": "ONE = 1"})
    project.edit("noxfile.py", "1", "2")
    project.commit("Not installed")
    done = project.phasebench("compare", "HEAD~1", "HEAD", "--json=../r.json")
    assert done.returncode == 0, done.stdout + done.stderr
    (cell,) = json.loads((tmp_path / "r.json").read_text())["cells"]
    assert cell["pairs"] == pairs


def test_only_the_cell_that_runs_an_edit_goes_by_the_clock(tmp_path):
    project = repository(tmp_path / "project", PROJECT)
    project.edit("lib/model.py", "pass", "return 1")
    project.edit("lib/model.py", "0.0002", "0.005")
    project.commit("Two edits")
    done = project.phasebench("compare", "HEAD~1", "HEAD", "--json=../r.json", "--limit=steady=200")
    report = json.loads((tmp_path / "r.json").read_text())
    one, other = report["cells"]
    assert (one["change"], other["change"], other["pairs"]) == ("slower", "same", 1)
    assert one["why"]["edited"] == ["lib/model.py:7"]
    assert report["unexercised"] == ["lib/model.py:fit"]
    assert "No benchmark runs fit (lib/model.py:3)." in done.stdout
