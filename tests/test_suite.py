"""The workloads on NumPy, SciPy and JAX, and their agreement with the benchmark classes."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from support import HERE, ROOT, forking_engine, make_cell, measure, measure_all

from phasebench.engine.measure import Measurer
from phasebench.errors import CellError
from phasebench.model import phases
from phasebench.model.settings import PROFILES
from phasebench.model.trees import is_shape
from phasebench.project.listing import load_declarations
from phasebench.project.selection import Selection
from phasebench.worker.validation import Reference
from phasebench.workload import Trace, leaves
from phasebench_suite.eigh import Eigh
from phasebench_suite.mandelbrot import Mandelbrot
from phasebench_suite.mlp_deep import DeepMLP
from phasebench_suite.mlp_wide import WideMLP
from phasebench_suite.stacking import Stack

DECLARED = load_declarations(ROOT / "benchmarks")
CLASSES = {owner.name.rpartition(".")[2]: owner for owner in DECLARED if owner.workload}

# For each workload, version and variant: a weighted sum of the inputs, and one of the reference.
# If one changes, the task has changed. Raise the version in both places and add a line here.
FINGERPRINTS = {
    ("DeepMLP", "1", ()): (-923.8567955, 39.50183295),
    ("WideMLP", "1", ()): (3184.383866, 3326.593189),
    ("LargeMLP", "1", (1,)): (13513.91439, 0),
    ("Eigh", "1", (10, "float32", "device")): (22.25402177, -4.488342055),
    ("Eigh", "1", (30, "float64", "host")): (-6.486139977, -1.958584023),
    ("Stack", "1", (10, "device")): (1922.861669, 831.4001732),
    ("Stack", "1", (10, "concatenate")): (-209.3172437, 8479.009831),
    ("Mandelbrot", "1", ("200x300", 20, "rolled")): (-344.9872032, 124.5975646),
    ("Recurrence", "1", (2000, "scan")): (-759.0377061, -752.0893808),
}


def workload_class(owner):
    module, _, name = owner.workload.partition(":")
    return getattr(import_module(module), name)


def weighted_sum(tree):
    """Sensitive to values, order and shape, but not to the last bits, which vary by machine."""
    flat = np.concatenate([np.append(np.abs(leaf), np.shape(leaf)) for leaf in leaves(tree)])
    return float(flat @ np.cos(np.arange(flat.size)))


def fingerprint(name, axes):
    workload = workload_class(CLASSES[name])(**dict(zip(CLASSES[name].axes, axes, strict=True)))
    inputs = leaves(workload.inputs())
    if all(map(is_shape, inputs)):
        return weighted_sum([np.array(each.shape) for each in inputs]), 0
    return weighted_sum(workload.inputs()), weighted_sum(Reference(workload).expected(1))


def line_to_add(name, version):
    axes = tuple(values[0] for values in CLASSES[name].axes.values())
    sums = ", ".join(f"{each:.10g}" for each in fingerprint(name, axes))
    return f"    {(name, version, axes)!r}: ({sums}),".replace("'", '"')


@pytest.mark.parametrize("name", CLASSES)
def test_a_changed_task_has_a_new_version(name):
    version = workload_class(CLASSES[name]).version
    assert version == CLASSES[name].version
    known = {key[2]: sums for key, sums in FINGERPRINTS.items() if key[:2] == (name, version)}
    assert known, f"Add this line to FINGERPRINTS:\n{line_to_add(name, version)}"
    for axes, sums in known.items():
        assert fingerprint(name, axes) == pytest.approx(sums, rel=1e-7), (
            "The task has changed. Raise `version` in the workload and in its class, and add:\n"
            + line_to_add(name, "NEW VERSION")
        )


def test_the_networks_have_the_published_sizes():
    assert sum(leaf.size for leaf in leaves(DeepMLP().inputs().state)) == 17_793
    assert sum(leaf.size for leaf in leaves(WideMLP().inputs().state[0])) == 8_920_065


@pytest.mark.parametrize("backend", ["numpy", "jax-eager", "jax-jit"])
def test_the_deep_mlp_gives_the_published_losses(tmp_path, backend):
    distances = measure(tmp_path, CLASSES["DeepMLP"].cell(backend), phases.ERROR).extra
    published = [gap for name, gap in distances.items() if "published" in name]
    assert len(published) == 6
    assert max(distances["loss"], *published) <= 1e-4


@pytest.mark.parametrize(
    ("name", "params", "measured"),
    [
        ("WideMLP", ("numpy",), [phases.ERROR]),
        ("WideMLP", ("jax-jit",), [phases.ERROR]),
        ("Eigh", ("scipy", 30, "float32", "device"), [phases.GENERATE, phases.ERROR]),
        (
            "Eigh",
            ("jax-jit", 30, "float64", "host"),
            [phases.TRANSFER, phases.LOWER, phases.STEADY],
        ),
        ("Eigh", ("jax-eager", 10, "float32", "device"), [phases.GENERATE, phases.ERROR]),
        ("Stack", ("jax-jit", 100, "chunked"), [phases.COMPILE, phases.NEW_LENGTH]),
        ("Stack", ("jax-eager", 10, "concatenate"), [phases.NEW_LENGTH]),
        ("Stack", ("jax-jit", 10, "host"), [phases.STEADY]),
        ("Mandelbrot", ("jax-jit", "200x300", 100, "unrolled"), [phases.ERROR]),
        ("Mandelbrot", ("jax-jit", "200x300", 1000, "partial"), [phases.ERROR]),
        ("Recurrence", ("jax-jit", 2000, "scan"), [phases.ERROR]),
    ],
)
def test_programs_pass_their_phases(tmp_path, name, params, measured):
    for result in measure_all(tmp_path, CLASSES[name].cell(*params), measured).values():
        assert 0 < result.value < np.inf
        assert not [note for note in result.notes if "64-bit mode" not in note]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("drifts", "loss is off by 0.0002"),
        ("turns to nan", "loss is off by nan"),
        ("drifts with its reference", "published loss of call 50 is off by 0.0002"),
    ],
)
def test_a_long_run_is_held_to_the_reference_and_that_to_the_published_losses(
    tmp_path, fault, reason
):
    with pytest.raises(CellError, match=reason):
        measure(tmp_path, make_cell("sabotage:DriftingMLP", "numpy", fault=fault), phases.ERROR)


def test_a_frameworks_import_is_timed_in_a_process_that_has_yet_to_import_it(tmp_path):
    (startup,) = (each for each in DECLARED if not each.workload)
    engine = forking_engine(profile=replace(PROFILES["quick"], samples=1))
    cells = {startup.cell(backend): [phases.IMPORT] for backend in ("numpy", "jax-jit")}
    (numpy,), (jax,) = Measurer(HERE, engine, tmp_path).measure(cells)
    # JAX imports NumPy and ten times as much, and a module that is loaded takes microseconds.
    assert jax.value > numpy.value > 0.005


def test_a_nabla_compile_that_cannot_fit_is_skipped(tmp_path):
    cell = CLASSES["Stack"].cell("nabla-compile", 10000, "concatenate")
    with pytest.raises(CellError, match=r"skipped: it needs about .* GiB of memory"):
        measure(tmp_path, cell, phases.COMPILE)


def test_a_whole_run_keeps_its_curves(tmp_path):
    result = measure(tmp_path, make_cell("sabotage:ShortRun", "numpy"), phases.WHOLE_RUN)
    extra = result.extra
    assert len(extra["loss"]) == len(extra["elapsed"]) == 4
    assert extra["elapsed"][-1] == pytest.approx(result.value)
    assert len(extra["fit"]) == 1000
    assert -1 <= extra["correlation"] <= 1


def test_stacking_checks_the_order():
    workload = Stack(10, "device")
    with pytest.raises(CellError, match="elements"):
        Reference(workload).check(Trace([np.stack(workload.inputs().args[0][::-1])]))


def test_mandelbrot_notices_a_missing_iteration_though_nothing_escapes():
    workload, short = Mandelbrot("20x30", 20, "rolled"), Mandelbrot("20x30", 19, "rolled")
    counts, z = short.reference(*workload.inputs().args)
    with pytest.raises(CellError, match="median z"):
        Reference(workload).check(Trace([(counts + 1, z)]))


def test_eigh_allows_any_signs_but_not_other_vectors():
    workload = Eigh(10, "float64", "device")
    values, vectors = np.linalg.eigh(*workload.inputs().args)
    Reference(workload).check(Trace([(values, -vectors)]))
    with pytest.raises(CellError, match="residual"):
        Reference(workload).check(Trace([(values, vectors[:, ::-1])]))
    with pytest.raises(CellError, match="orthogonality"):
        Reference(workload).check(Trace([(values, 2 * vectors)]))


def test_quick_shows_every_family_and_mode():
    plans = Selection(PROFILES["quick"]).plans(list(CLASSES.values()))
    labels = {cell.label for plan in plans for cell in plan.cells}
    modes = ["numpy", "jax-eager", "jax-jit", "nabla-eager", "nabla-eager-graph", "nabla-compile"]
    assert labels >= {
        *(f"mlp.DeepMLP({mode})" for mode in modes),
        *(f"eigh.Eigh(jax-jit, {n}, float32, device)" for n in (10, 30, 100, 300, 1000)),
        # Users' commands and histories depend on every cell that a release had in `quick`.
        *(
            f"stacking.Stack({mode}, {count}, {strategy})"
            for mode in modes[:3]
            for count in (100, 300)
            for strategy in ("device", "host")
        ),
        "stacking.Stack(nabla-compile, 100, device)",
        "loops.Mandelbrot(nabla-compile, 200x300, 50, rolled)",
        "loops.Recurrence(jax-jit, 20000, scan)",
    }
