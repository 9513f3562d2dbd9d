"""The public workload API, in real workers."""

import re

import pytest
from support import make_cell, measure, measure_all

import phasebench
from phasebench import Inputs, Workload, benchmark
from phasebench.backends.catalogue import BACKENDS
from phasebench.errors import CellError, UserError
from phasebench.model import phases
from phasebench.model.settings import PROFILES
from phasebench.project.selection import Selection


def steady(folder, name, backend, **axes):
    cell = make_cell(f"own_workloads:{name}", backend, **axes)
    return measure(folder, cell, phases.STEADY)


def test_the_public_names():
    names = ["Backend", "Distance", "Inputs", "Mode", "Phases", "Program", "ProofFailed", "Trace"]
    names += ["Unsupported", "UserError", "Workload", "benchmark", "compare", "explain"]
    names += ["footprint", "load", "race", "run", "timeit"]
    assert [getattr(phasebench, name).__name__ for name in dir(phasebench)] == names


def test_pytrees_state_static_arguments_and_donation_pass_every_phase(tmp_path):
    assert steady(tmp_path, "Everything", "jax-eager").columns["samples"]
    wanted = [phase for phase in phases.COMMON if phase.applies(BACKENDS["jax-jit"])]
    results = measure_all(tmp_path, make_cell("own_workloads:Everything", "jax-jit"), wanted)
    assert results[phases.STEADY].number > 1
    # Against the eager backend. A buffer that was used twice would have raised.
    assert results[phases.ERROR].value < 1e-6


def test_without_a_reference_backends_are_checked_against_each_other(tmp_path):
    steady(tmp_path, "Faulty", "numpy", fault="disagrees")
    reason = "result['small'] is off by 0.0099 from what numpy gave"
    with pytest.raises(CellError, match=re.escape(reason)) as caught:
        steady(tmp_path, "Faulty", "jax-jit", fault="disagrees")
    assert caught.value.status == "wrong"


def test_a_python_number_is_checked_like_an_array(tmp_path):
    steady(tmp_path, "PlainNumber", "numpy")
    with pytest.raises(CellError, match="result is off by 1 from what numpy gave"):
        steady(tmp_path, "PlainNumber", "scipy")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("endless", "argument x changed from float32[1] to float32[2] between calls 1 and 2"),
        ("state dtype", "argument state['count'] changed from int32[] to weakly typed float32[]"),
        ("static counter", "argument step changed from"),
        ("jit inside", "it recompiles on every call, because <lambda> defined at own_workloads.py"),
        ("opaque", "result['answer'] is of type object, which holds no array"),
        ("nothing", "the function returns nothing"),
        ("no function", "must return the function to time"),
        ("not inputs", "`inputs` must return Inputs"),
    ],
)
def test_a_failed_proof_is_explained_in_the_users_terms(tmp_path, fault, reason):
    with pytest.raises(CellError, match=re.escape(reason)) as caught:
        steady(tmp_path, "Faulty", "jax-jit", fault=fault)
    assert caught.value.status == "failed"


def test_a_program_that_settles_gets_its_steady_time_and_its_number_of_compiles(tmp_path):
    result = measure(
        tmp_path, make_cell("own_workloads:Faulty", "jax-jit", fault="ragged"), phases.STEADY
    )
    assert result.value > 0 and result.extra["compiles"] == 2
    assert any("settles after 2 compiles" in note for note in result.notes)


def test_a_function_that_ignores_the_mode_cannot_pass_for_both(tmp_path):
    with pytest.raises(CellError, match=r"never calls mode\.compile"):
        steady(tmp_path, "NeverCompiles", "jax-eager")


class Plain(Workload):
    def inputs(self):
        return Inputs()

    def jax(self, mode):
        return print


def plans(declared, profile="quick"):
    return Selection(PROFILES[profile]).plans([declared.declaration])


def test_a_declaration_chooses_profiles_exclusions_and_extra_phases():
    declared = benchmark(
        n=[1, 2, 3],
        profile=lambda n, **_: "quick" if n < 3 else "standard",
        exclude=lambda backend, n: "too slow" if n > 1 and not backend.compiles_functions else None,
        extra_phases=["first_call"],
    )(Plain)
    (quick,), (standard,) = plans(declared), plans(declared, "standard")
    expected = [("jax-eager", 1), ("jax-jit", 1), ("jax-jit", 2)]
    assert [tuple(cell.params.values()) for cell in quick.cells] == expected
    skips = [skip for skip in quick.skips if skip.subject.phase == "steady"]
    assert {(skip.subject.axes, skip.reason) for skip in skips} == {((("n", 2),), "too slow")}
    assert len(standard.cells) == 4
    assert all(phases.FIRST_CALL in wanted for wanted in standard.cells.values())


def test_an_axis_may_have_the_name_of_an_option():
    axes = {"profile": ["a"], "exclude": [True], "workload": ["b"], "extra_phases": [0, 1]}
    axes["agree"] = ["yes", "no"]
    assert benchmark(**axes)(Plain).param_names == ["backend", *axes]


@pytest.mark.parametrize(
    ("declare", "remedy"),
    [
        (lambda: benchmark(Plain), "needs its brackets"),
        (lambda: benchmark()(int), "derives from phasebench.Workload"),
        (lambda: benchmark()(Workload), "has no method `inputs`"),
        (lambda: benchmark(size=10)(Plain), "must be a list"),
        (lambda: benchmark(size=[1, "a"])(Plain), "must be a list"),
        (
            lambda: benchmark(text=["x" * 2**20])(Plain),
            "1,048,576 characters, and the limit is 200",
        ),
        (lambda: benchmark(size=[10**5000])(Plain), "and the limit is 200"),
        (lambda: benchmark(size=[1, 1])(Plain), "lists a value twice"),
        (lambda: benchmark(style=["a"], agree="stile")(Plain), "must name axes, out of: style"),
        (lambda: benchmark(version=[1])(Plain), "Rename it"),
        (lambda: benchmark(jax=[1])(Plain), "Rename it"),
        (lambda: benchmark(backends=["numpy"])(Plain), "a list out of: jax-eager, jax-jit"),
        (lambda: benchmark(extra_phases=["warm"])(Plain), "a list out of: import, transfer"),
        (lambda: benchmark(extra_phases=["import"])(Plain), "Declare it apart"),
        (lambda: benchmark(workload="mylib.Step")(Plain), 'must be written "module:Class"'),
        (lambda: plans(benchmark(profile="fast")(Plain)), "Choose from: quick, standard, full"),
        (lambda: plans(benchmark(exclude=lambda: None)(Plain)), "these keywords: backend"),
        (lambda: benchmark(a=range(30), b=range(30))(Plain), "1,800 cells, and the limit is 1,000"),
    ],
)
def test_a_wrong_declaration_names_its_remedy(declare, remedy):
    with pytest.raises(UserError, match=re.escape(remedy)):
        declare()
