"""Which cells a change can affect, on the real suite."""

import pytest
from support import ROOT, SUITE

from phasebench.errors import UserError
from phasebench.project.diff import Diff
from phasebench.project.listing import load_declarations

pytestmark = pytest.mark.fast

FILES = {
    str(path.relative_to(ROOT / SUITE)): path.read_bytes()
    for path in (ROOT / SUITE).rglob("*")
    if path.suffix in (".py", ".txt", ".pins")
}
CELLS = {
    (owner.name.rpartition(".")[2], cell.backend.framework): cell
    for owner in load_declarations(ROOT / "benchmarks", [], print)
    for cell in owner.cells()
    if owner.workload
}
PINS = "pins/requirements.txt"


def edited(name, old, new, files=FILES):
    assert old.encode() in files[name]
    return files | {name: files[name].replace(old.encode(), new.encode())}


def affected(head, base=FILES, python="3.12"):
    change = Diff(base, head)
    return {key for key, cell in CELLS.items() if change.affects(cell, python)}


def cells(classes=None, frameworks=None):
    return {(c, f) for c, f in CELLS if c in (classes or [c]) and f in (frameworks or [f])}


def bumped(package, file=PINS):
    return edited(file, f"\n{package}==", f"\n{package}==9")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("recurrence.py", "# Below 1", "\n# Under 1"), set()),
        ((PINS, "# Installed", "# Put in"), set()),
        (("recurrence.py", ".set(x)", ".add(x)"), cells(["Recurrence"], ["jax"])),
        (("recurrence.py", "empty_like", "zeros_like"), cells(["Recurrence"], ["numpy"])),
        (("recurrence.py", "DECAY = 0.9", "DECAY = 0.8"), cells(["Recurrence"])),
        (("mandelbrot.py", "z *= z", "z = z * z"), cells(["Mandelbrot"], ["numpy"])),
        (
            ("perceptron.py", "z += biases", "z = z + biases"),
            cells(["DeepMLP", "WideMLP"], ["numpy"]),
        ),
        (("perceptron.py", "jax.nn.relu", "jax.nn.gelu"), cells(["DeepMLP", "WideMLP"], ["jax"])),
        (("mlp_wide.py", "g *= g", "g **= 2"), cells(["WideMLP"], ["numpy"])),
        (("stacking.py", "CHUNK = 50", "CHUNK = 25"), cells(["Stack"])),
        (("eigh.py", "SEED = 0", "SEED = 0\nunused = print()"), cells(["Eigh"])),
        (("eigh.py", "SEED = 0", "SEED = ("), cells(["Eigh"])),
        (("__init__.py", '."""', '."""\nimport os'), cells()),
    ],
)
def test_an_edit_reaches_only_the_cells_that_run_it(edit, expected):
    assert affected(edited(*edit)) == expected


def test_a_program_that_calls_another_frameworks_follows_it():
    base = edited(
        "eigh.py",
        "        from scipy.linalg",
        "        self.numpy(mode)\n        from scipy.linalg",
    )
    head = edited("eigh.py", "np.linalg.eigh,", "np.linalg.eig,", base)
    assert affected(head, base) == cells(["Eigh"], ["numpy", "scipy"])


@pytest.mark.parametrize(
    "alias",
    [
        "scipy = numpy",
        "scipy = staticmethod(numpy)",
        "def scipy(self, mode, f=numpy): return f(mode)",
    ],
)
def test_a_program_that_is_reached_through_an_alias_is_followed(alias):
    base = edited("eigh.py", "    def scipy(", f"    {alias}\n\n    def _unused(")
    head = edited("eigh.py", "np.linalg.eigh,", "np.linalg.eig,", base)
    assert affected(head, base) >= cells(["Eigh"], ["numpy", "scipy"])


def test_a_workload_that_is_an_alias_is_followed():
    base = FILES | {"eigh.py": b"class A: ...\nclass B: ...\nEigh = A"}
    assert affected(edited("eigh.py", "= A", "= B", base), base) == cells(["Eigh"])


def test_doubt_selects_more():
    assert affected(FILES | {"weights.bin": b"\0"}) == cells()
    base = edited("recurrence.py", "Program(_plain_loop)", "Program(globals()['_plain_loop'])")
    head = edited("recurrence.py", "empty_like", "zeros_like", base)
    assert affected(head, base) == cells(["Recurrence"], ["numpy"])


def test_a_removed_workload_is_affected():
    assert affected({k: v for k, v in FILES.items() if k != "eigh.py"}) == cells(["Eigh"])


def test_a_pin_reaches_the_frameworks_that_load_it():
    assert affected(bumped("jaxlib")) == cells(frameworks=["jax"])
    assert affected(bumped("scipy")) == cells(frameworks=["jax", "scipy"])
    assert affected(bumped("numpy")) == cells()
    older = bumped("jaxlib", "pins/older-python.pins")
    assert (affected(older), affected(older, python="3.11")) == (set(), cells(frameworks=["jax"]))


def test_a_pin_for_another_python_names_the_python_needed():
    change = Diff(FILES, bumped("jax"))
    change.require_pins_apply("3.13")
    with pytest.raises(UserError, match=r"jax changed, but not for Python 3.11.*python3\.12"):
        change.require_pins_apply("3.11")
