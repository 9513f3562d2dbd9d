"""What a class says in asv's own terms is honoured, or refused by name."""

import inspect
import json
import math
import re

import pytest
from asv_runner.benchmarks.mark import skip_for_params
from support import exported, workload_project

import phasebench
from benchmarks.eigh import Eigh
from phasebench import Inputs, Phases, UserError, Workload, benchmark
from phasebench.asv.internals import describe_methods
from phasebench.model import phases
from phasebench.model.attributes import Attributes

MEMBERS = """
    repeat, number, rounds, pretty_name = 3, 7, 2, "Doubling"

    def setup(self, backend, n):
        if n == 3:
            raise NotImplementedError("three is not supported")
        self.length = 10 * n

    def teardown(self):
        Path(__file__).with_name(f"torn-down-{self.n}").touch()

    @skip_for_params([("numpy", 2)])
    def time_copy(self, backend, n):
        return np.zeros(self.length).copy()

    def track_total(self, result):
        return result.sum()

    track_total.unit = "apples"
"""
CHILD = """

@benchmark(n=[4])
class Larger(Mine):
    rounds = 1
"""


class Plain(Workload):
    def inputs(self):
        return Inputs()

    def numpy(self, mode):
        return print


def with_members(**members):
    return benchmark(n=[1, 2])(type(Plain)("Mine", (Plain,), {"__module__": __name__, **members}))


@pytest.mark.fast
def test_each_phase_is_an_ordinary_method_that_says_what_it_times():
    assert {name for name in vars(Phases) if not name.startswith("_")} == phases.BY_METHOD.keys()
    for name in ("time_setup", "time_compile", "time_steady"):
        method = getattr(Eigh, name)
        assert f"def {name}(" in inspect.getsource(method) and method.__doc__.startswith("Time ")
        assert f"{name}: " in Eigh.__doc__
    assert "time_whole_run" not in {name.rpartition(".")[2] for name in describe_methods(Eigh)}
    assert describe_methods(Plain) == {}


@pytest.mark.fast
def test_a_subclass_inherits_the_declaration_with_or_without_a_decorator():
    parent = benchmark(n=[1, 2], style=["a"], profile="standard")(Plain)

    class Patient(parent):
        timeout = 5

    @benchmark(n=[3])
    class Larger(parent):
        pass

    assert Patient.declaration.axes == {"n": [1, 2], "style": ["a"]}
    assert Patient.declaration.workload.endswith(":Patient")
    assert [each.declaration.attributes["steady"].timeout for each in (parent, Patient)] == [0, 5]
    (cell,) = Larger.declaration.cells()
    assert (cell.axes, Larger.declaration.profile_of(cell)) == (
        (("n", 3), ("style", "a")),
        "standard",
    )
    assert isinstance(Larger(n=3), Plain) and Larger.params == [["numpy"], [3], ["a"]]
    with pytest.raises(UserError, match="cannot have asv's `params`"):
        type(parent)("Narrowed", (parent,), {"params": [[1]]})


@pytest.mark.fast
@pytest.mark.parametrize("place", ["class", "program", "phase"])
def test_skip_for_params_holds_wherever_it_is_written(place):
    skip = skip_for_params([("numpy", 2)])
    if place == "class":
        declared = benchmark(n=[1, 2])(
            skip(type(Plain)("Mine", (Plain,), {"__module__": __name__}))
        )
    else:
        name = "numpy" if place == "program" else "time_steady"
        declared = with_members(**{name: skip(getattr(Plain, name))})
    declaration = declared.declaration
    reasons = [declaration.obstacle(cell, phases.STEADY) for cell in declaration.cells()]
    assert reasons == [None, "skip_for_params lists it"]
    assert bool(declaration.obstacle(declaration.cell("numpy", 2), phases.SETUP)) is (
        place != "phase"
    )


@pytest.mark.fast
def test_an_axis_or_a_method_is_not_taken_for_an_attribute_of_the_same_name():
    members = {"__module__": __name__, "rounds": 9, "repeat": lambda self, x: x}
    declared = benchmark(rounds=[3])(type(Plain)("Mine", (Plain,), members))
    assert declared.declaration.attributes["steady"] == Attributes()


def compile_in_batches():
    method = skip_for_params([])(Plain.time_compile)
    method.number = 5
    return method


@pytest.mark.fast
@pytest.mark.parametrize(
    ("members", "refusal"),
    [
        ({"timer": print}, "cannot have asv's `timer`: only the worker's own clock"),
        ({"setup_cache": lambda self: 1}, "`setup_cache`"),
        ({"param_names": ["size"]}, "Give those to the decorator"),
        ({"warmup_time": 1}, "`warmup_time`"),
        ({"time_steady": lambda self, backend, n: 1}, "defines `time_steady` itself"),
        ({"time_compile": compile_in_batches()}, "`number` cannot be set on time_compile"),
        ({"mem_list": lambda self: []}, "`mem_list` of Mine would measure asv's own process"),
        ({"setup": lambda self, n: 1}, "either (self) or (self, backend, n)"),
        ({"repeat": "often"}, "`repeat` of Mine is 'often'"),
        ({"timeout": math.inf}, "must be a number of seconds"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(members, refusal):
    with pytest.raises(UserError, match=re.escape(refusal)):
        with_members(**members)


def assert_honoured(rows):
    found = {(row["workload"], row["phase"], row["params"]["n"]): row for row in rows}
    assert found["mine.Mine", "steady", 1]["samples"] == 3 * 2
    assert found["mine.Larger", "steady", 4]["samples"] == 3
    total = found["mine.Mine", "track_total", 2]
    assert (total["value"], total["unit"], total["backend"]) == (40, "apples", "numpy")
    assert found["mine.Mine", "time_copy", 1]["value"] > 0
    assert not found.get(("mine.Mine", "time_copy", 2), {}).get("value")
    assert found["mine.Mine", "steady", 3]["reason"] == "three is not supported"


def test_both_commands_honour_asvs_attributes_and_the_users_own_methods(tmp_path):
    top = "from asv_runner.benchmarks.mark import skip_for_params"
    project = workload_project(tmp_path, "n=[1, 2, 3]", top, MEMBERS, "np.ones(self.length)")
    with (tmp_path / "benchmarks/mine.py").open("a") as file:
        file.write(CHILD)
    chosen = ("-b", "time_steady|time_copy|track_total")
    done = project.phasebench("run", *chosen)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Doubling" in done.stdout and "40 apples" in done.stdout
    assert_honoured(exported(project))
    assert project.details()["mine.Mine.time_steady('numpy', 1)"]["number"] == 7
    assert len(list(tmp_path.glob("benchmarks/torn-down-*"))) == 4
    assert "<h2>Doubling</h2>" in (tmp_path / ".asv/html/index.html").read_text()

    second = project.commit("For asv")
    assert project.asv("machine", "--yes").returncode == 0
    done = project.asv("run", *chosen)
    assert done.returncode == 0, done.stdout
    assert_honoured([row for row in exported(project) if row["commit"] == second])
    listed = json.loads((tmp_path / ".asv/results/benchmarks.json").read_text())
    assert listed["mine.Mine.time_steady"]["pretty_name"] == "Doubling: steady"

    # Each commit of a user's project is installed into the one environment, and both are timed.
    (tmp_path / "speed.py").write_text("STEPS = 10_000\n")
    project.edit(
        "benchmarks/mine.py", "x: x + x", "x: x + 0 * sum(range(__import__('speed').STEPS))"
    )
    project.commit("Fast")
    project.edit("speed.py", "10_000", "100_000")
    project.commit("Slow")
    project.edit("benchmarks/mine.py", "    rounds = 1\n", "    rounds = 0\n")
    done = project.asv("continuous", "HEAD~1", "HEAD", "-b", "Larger.time_steady")
    assert done.returncode == 1 and "| +" in done.stdout, done.stdout


def test_a_timeout_ends_a_step_that_takes_longer(tmp_path):
    program = "\n        return lambda x: __import__('time').sleep(60)"
    workload_project(tmp_path, members="    timeout = 3\n", program=program)
    (row,) = phasebench.run(project=tmp_path, here=True, bench="steady").results
    assert (row["status"], row["reason"]) == ("timeout", "it passed its timeout of 3 s")
