"""A stored result stands only for the same task, packages, settings and method."""

import json
import os
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import HERE, exported, make_cell, workload_file, workload_project

from phasebench import Inputs
from phasebench.model import phases
from phasebench.project import inventory
from phasebench.project.listing import list_package, list_tests, load_declarations
from phasebench.project.pending import remainder
from phasebench.project.selection import Plan
from phasebench.results.result import Result
from phasebench.worker.identity import inputs_digest

STEADY = ("-b", "steady", "--no-site")
TOP = """
from .shared import SCALE

SIZE = 100
UNUSED = 1

def make():
    '''The input.'''
    return SCALE * np.ones(SIZE) * len(Path(__file__).with_name("table.csv").read_text())
"""


@pytest.mark.fast
@pytest.mark.parametrize(
    ("name", "old", "new", "is_another"),
    [
        ("mine.py", "SIZE = 100", "SIZE = 5000", True),
        ("mine.py", "np.ones", "np.zeros", True),
        ("mine.py", "n=[1]", "n=[1], env={'A': 'b'}", True),
        ("shared.py", "1", "2", True),
        ("table.csv", "a", "b", True),
        ("mine.py", "SIZE = 100", "SIZE = (100)  # A comment", False),
        ("mine.py", "The input.", "Other words.", False),
        ("mine.py", "x + x", "2 * x", True),
        ("mine.py", "UNUSED = 1", "UNUSED = 2", False),
        ("mine.py", "n=[1]", "n=[1, 2]", False),
        ("notes.txt", "a", "b", False),
    ],
)
def test_what_makes_another_task(tmp_path, name, old, new, is_another):
    folder = tmp_path / "benchmarks"
    folder.mkdir()
    files = {"mine.py": workload_file("n=[1]", TOP, argument="make()"), "shared.py": "SCALE = 1"}
    for file, text in (files | {"__init__.py": "", "table.csv": "a", "notes.txt": "a"}).items():
        (folder / file).write_text(text)
    (before,) = load_declarations(folder)
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    (after,) = load_declarations(folder)
    assert (before.digest != after.digest) is is_another


@pytest.mark.fast
def test_the_digest_of_inputs_goes_by_what_is_repeatable():
    def digest(make):
        return inputs_digest(type("Made", (), {"inputs": lambda _: Inputs(make())})(), {})

    x = np.random.default_rng(0).random(5000)
    others = [x[:100], x.astype(np.float32), 2 * x, x[::-1] ** 2]
    assert len({digest(lambda each=each: (each, 3)) for each in [x, *others]}) == 5
    assert digest(lambda: (x, 3)) == digest(lambda: (x * (1 + 1e-7), 3)) != digest(lambda: (x, 4))
    # Each call draws on, as unseeded inputs do, but every run of the test sees the same numbers.
    stream = np.random.default_rng(1)
    drawn = {digest(lambda: (stream.random(5000),)) for _ in range(50)}
    assert len(drawn) == 1


@pytest.mark.fast
def test_a_result_of_another_method_is_measured_again():
    cell = make_cell("", "numpy")
    result, plan = Result.measured(cell, phases.STEADY, [1.0]), Plan("", {cell: [phases.STEADY]})
    for stored, is_due in ((result, False), (replace(result, method_version=2), True)):
        assert bool(remainder(plan, {result.subject.name: stored}, 1)[0].cells) is is_due


def test_larger_inputs_are_measured_again_and_start_a_new_line(tmp_path):
    project = workload_project(tmp_path, argument="np.ones(10**5)")
    memory = ("-b", "peakmem", "--no-site")
    assert project.phasebench("run", *memory).returncode == 0
    project.commit("Second")
    assert project.phasebench("run", *memory).returncode == 0
    project.edit("benchmarks/mine.py", "x + x", "x + x  # A comment")
    assert "stored already" in project.phasebench("run", *memory).stdout
    project.edit("benchmarks/mine.py", "10**5", "10**7")
    done = project.phasebench("run", *memory, "--no-confirm")
    assert "stored already" not in done.stdout and "Steps" not in done.stdout
    first, second = (row for row in exported(project) if not row["superseded"])
    assert second["value"] > first["value"] + 2**26 and first["inputs"] != second["inputs"]

    project.edit("asv.conf.json", '"req": {', '"env": {"MODE": ["b"]}, "req": {')
    done = project.phasebench("run", *memory)
    assert done.returncode == 0 and "stored already" not in done.stdout


@pytest.mark.parametrize("name", ["benchmarks/mine.py", "library.py"])
def test_an_edit_of_the_same_size_in_the_same_second_is_what_runs(tmp_path, name):
    members = "    def track_total(self):\n        return 1000 + __import__('library').MORE\n"
    project = workload_project(tmp_path, members=members, files={"library.py": "MORE = 1000\n"})
    second = time.time_ns() // 10**9 * 10**9

    def total(written):
        os.utime(tmp_path / name, ns=(written, written))
        project.phasebench("run", "--here", "-b", "track_total", "--json=rows.json")
        return json.loads((tmp_path / "rows.json").read_text())["results"][0]["value"]

    assert total(second) == 2000
    (bytecode,) = (tmp_path / name).parent.glob(f"__pycache__/{Path(name).stem}.*.pyc")
    os.utime(bytecode, ns=(second, second + 10**8))
    project.edit(name, "1000", "2000")
    assert total(second + 2 * 10**8) == 3000


PLAIN = """
from .helper import work

OTHER = 1

class Base:
    def setup(self):
        self.count = self.SIZE

class Mine(Base):
    SIZE = 10

    def time_work(self):
        work(self.count)

    def time_other(self):
        return OTHER
"""
FIXTURES = "import pytest\n\n@pytest.fixture\ndef size():\n    return 10\n\nOTHER = 1\n"
TEST = "import helper\n\ndef test_work(benchmark, size):\n    benchmark(helper.work, size)\n"


@pytest.mark.fast
@pytest.mark.parametrize("kind", ["asv", "pytest"])
@pytest.mark.parametrize(
    ("old", "new", "is_another"),
    [("range(n)", "range(20 * n)", True), ("10", "200", True), ("OTHER = 1", "OTHER = 2", False)],
)
def test_a_helper_a_set_up_or_a_fixture_is_part_of_the_task(tmp_path, kind, old, new, is_another):
    files = {"helper.py": "def work(n):\n    sum(range(n))\n"}
    plain = {"__init__.py": "", "mine.py": PLAIN}
    files |= plain if kind == "asv" else {"test_it.py": TEST, "../conftest.py": FIXTURES}
    (folder := tmp_path / "benchmarks").mkdir()

    def identity(*edit):
        for name, text in files.items():
            (folder / name).write_text(text.replace(*edit))
        tests = inventory.Tests(tmp_path, folder, ("-pno:cacheprovider", "benchmarks"))
        found = list_package(folder, [], 60) if kind == "asv" else list_tests(tests, 60, HERE)
        (cell,) = (
            cell for each in found.declarations for cell in each.cells() if "work" in cell.label
        )
        return cell.digest, cell.code

    before, after = identity(old, old), identity(old, new)
    assert [one != other for one, other in zip(before, after, strict=True)] == [is_another] * 2


def test_an_edited_program_is_measured_again_and_starts_a_new_line(tmp_path):
    project = workload_project(tmp_path)
    memory = ("run", "-b", "peakmem", "--no-site", "--no-confirm")
    assert project.phasebench(*memory).returncode == 0
    project.edit("benchmarks/mine.py", "x + x", "sum([x] * 20)")
    assert "stored already" not in project.phasebench(*memory).stdout
    assert len({row["inputs"] for row in exported(project)}) == 2


def release(folder, name, version, code=""):
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{about}/RECORD", "")


def test_both_sides_get_the_packages_of_one_moment(tmp_path):
    (wheels := tmp_path / "wheels").mkdir()
    links = {"PIP_FIND_LINKS": str(wheels)}
    release(wheels, "pbtest_work", "1", "STEPS = 1_000")
    release(wheels, "pbtest_other", "1")
    program = "\n        return lambda x: x + 0 * sum(range(__import__('pbtest_work').STEPS))"
    files = {"requirements.txt": "pbtest_work\n"}
    project = workload_project(tmp_path / "p", program=program, files=files)
    assert project.phasebench("run", *STEADY, **links).returncode == 0
    release(wheels, "pbtest_work", "2", "STEPS = 100_000")
    project.edit("requirements.txt", "\n", "\npbtest_other\n")
    project.commit("An unrelated package")
    options = ("-b", "steady", "--threshold=steady=300", "--json=.asv/report.json")
    project.phasebench("compare", "HEAD~1", "HEAD", *options, **links)
    report = json.loads((project.path / ".asv/report.json").read_text())
    assert [cell["change"] for cell in report["cells"]] == ["same"] and report["pins"] == []
    assert (
        "Unpinned packages that differ between the sides: pbtest-other absent → 1."
        in report["notes"]
    )
