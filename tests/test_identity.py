"""A stored result stands only for the same task, packages, settings and method."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from support import exported, make_cell, workload_file, workload_project

from phasebench import Inputs
from phasebench.model import phases
from phasebench.project.listing import load_declarations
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
        ("mine.py", "x + x", "2 * x", False),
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
    assert (
        len(
            {
                digest(lambda: (np.random.default_rng().random(2) * 1e9 ** np.random.rand(),))
                for _ in range(3)
            }
        )
        == 1
    )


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
    project.edit("benchmarks/mine.py", "x + x", "2 * x  # Faster")
    assert "stored already" in project.phasebench("run", *memory).stdout
    project.edit("benchmarks/mine.py", "10**5", "10**7")
    done = project.phasebench("run", *memory, "--no-confirm")
    assert "stored already" not in done.stdout and "Steps" not in done.stdout
    first, second = (row for row in exported(project) if not row["superseded"])
    assert second["value"] > first["value"] + 2**26 and first["inputs"] != second["inputs"]

    project.edit("asv.conf.json", '"req": {', '"env": {"MODE": ["b"]}, "req": {')
    done = project.phasebench("run", *memory)
    assert done.returncode == 0 and "stored already" not in done.stdout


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
