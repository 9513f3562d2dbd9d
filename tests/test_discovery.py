"""Every benchmark file of ours is found, however it gets its decorator."""

import pytest
from support import repository

WORKLOAD = """
@{decorator}
class Found({base}):
    def inputs(self):
        return Inputs(args=(__import__("numpy").ones(3),))

    def numpy(self, mode):
        return lambda x: x + x
"""
SHARED = "from phasebench import Inputs, Workload, benchmark\n\nsized = benchmark(n=[1])\n"


def project_with(path, files):
    common = {"asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/shared.py": SHARED}
    return repository(path, common | files)


def test_a_decorator_from_a_shared_module_is_followed(tmp_path):
    beginnings = {
        "relative": ("from .shared import Inputs, Workload, sized", "sized"),
        "star": ("from benchmarks.shared import *", "benchmark()"),
        "made": (
            "from .shared import Inputs, Workload, sized\nmine = sized",
            "mine",
        ),
        "packaged": ("from mylib.timing import Inputs, Workload, sized", "sized"),
    }
    files = {
        f"benchmarks/{name}.py": start + WORKLOAD.format(decorator=decorator, base="Workload")
        for name, (start, decorator) in beginnings.items()
    }
    files |= {
        "src/mylib/__init__.py": "",
        "src/mylib/timing.py": "from .inner import *\n",
        "src/mylib/inner.py": SHARED,
        "benchmarks/scripts/other.py": "open('ran', 'w')",
    }
    project = project_with(tmp_path, files)
    done = project.phasebench("run", "--here", "-b", "time_steady")
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"\n{name}.Found\n" in done.stdout for name in beginnings)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"import phasebench\n\ndef (\n", "mine.py, line 3: SyntaxError"),
        ("import phasebench\nname = 'café'\n".encode("cp1252"), "mine.py, line 2: SyntaxError"),
        ("import phasebench\n".encode("utf-16"), "mine.py, line 1: SyntaxError"),
    ],
)
def test_a_file_of_ours_that_cannot_be_read_is_named(tmp_path, content, cause):
    done = project_with(tmp_path, {"benchmarks/mine.py": content}).phasebench("run", "--here")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
