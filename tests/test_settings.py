"""`[tool.phasebench]`, and the variables that make a series."""

from types import SimpleNamespace

import pytest
from scripted import scripted_cell
from support import workload_project

import phasebench
from phasebench.analysis.verdict import Comparison
from phasebench.backends import torch
from phasebench.backends.catalogue import BACKENDS
from phasebench.engine.isolation import compiler_flags, worker_environment
from phasebench.errors import Lacking, UserError
from phasebench.model.settings import Settings
from phasebench.project.settings import ProjectSettings
from phasebench.session.criteria import bounds_of
from phasebench.session.options import CompareOptions


def parsed(text):
    return ProjectSettings.parse(f"[tool.phasebench]\n{text}".encode(), "pyproject.toml")


@pytest.mark.fast
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("budgte = 5", "has no budgte. Did you mean budget?"),
        ("fail_inconclusive = false", "Did you mean fail-inconclusive?"),
        ('budget = "300"', "without quotes"),
        ("budget = nan", "not a usable budget"),
        ("budget = true", "a number of seconds"),
        ("threshold = 5", "a table, as in"),
        ("threshold = { stedy = 5 }", "Did you mean steady?"),
        ('threshold = { Eigh = { steady = "5%" } }', "Give a number above 0"),
        ('accept = ["."]', "names with reasons"),
        ('profile = ["quick"]', "one of quick"),
        ("bench = [1]", "a text or a list"),
        ("budget = ", "is not TOML"),
    ],
)
def test_a_slip_is_named(text, said):
    with pytest.raises(UserError) as error:
        parsed(text)
    assert said in str(error.value) and "pyproject.toml" in str(error.value)


@pytest.mark.fast
def test_a_file_reads_the_same_as_an_editor_on_windows_saves_it():
    text = '[tool.phasebench]\nbench = "Café"\nbudget = 30\n'
    saved = text.replace("\n", "\r\n").encode("utf-8-sig")
    assert ProjectSettings.parse(saved, "f") == ProjectSettings("f", ["Café"], budget=30)


@pytest.mark.fast
def test_a_flag_wins_over_a_variable_and_that_over_the_file(tmp_path, monkeypatch):
    one, other = scripted_cell("a"), scripted_cell("b")
    settings = parsed(
        f'deadline = 7\nthreshold = {{ steady = 5, "{one.label}" = {{ steady = 9 }} }}'
    )
    options = CompareOptions(project=tmp_path)
    assert [bounds_of(options, settings, c).thresholds["steady"] for c in (one, other)] == [
        0.09,
        0.05,
    ]
    options = CompareOptions(project=tmp_path, threshold=["steady=1"])
    assert bounds_of(options, settings, one).thresholds["steady"] == 0.01
    assert bounds_of(options, parsed("limit = { steady = 4 }")).limits["steady"] == 0.04
    assert Settings.read(of_project=vars(settings)).deadline == 7
    monkeypatch.setenv("PHASEBENCH_DEADLINE", "8")
    assert Settings.read(of_project=vars(settings)).deadline == 8
    assert Settings.read(deadline=9, of_project=vars(settings)).deadline == 9


@pytest.mark.fast
def test_a_project_can_let_an_open_answer_through_but_no_missing_shard():
    lenient = Comparison("a", "b", unfollowed=["pixi.lock"], fail_inconclusive=False)
    assert (lenient.verdict, lenient.exit_code) == ("inconclusive", 0)
    lenient.missing_shards = [2]
    assert lenient.exit_code == 2


BREAKS = """
        import state
        assert state.WORKS
        return np.sum
"""
SETTINGS = '[tool.phasebench]\nbudget = 7\nbench = "peakmem.*1"\n'
ACCEPT = '[tool.phasebench.accept]\n"mine.Mine(numpy, 1) steady" = "It is gone"\n'


def test_the_selection_holds_and_an_acceptance_holds_for_the_change_that_adds_it(tmp_path):
    files = {"state.py": "WORKS = True\n", "pyproject.toml": SETTINGS}
    project = workload_project(tmp_path, "n=[1, 2]", files=files, program=BREAKS)
    (tmp_path / "NOTES.md").write_text("Prose")
    (untouched,) = phasebench.compare("HEAD", here=True, project=tmp_path).cells
    assert untouched.params["n"] == 1 and not untouched.pairs

    (tmp_path / "state.py").write_text("WORKS = False\n")
    (tmp_path / "pyproject.toml").write_text(SETTINGS + ACCEPT)
    found = phasebench.compare("HEAD", here=True, project=tmp_path)
    assert (found.verdict, found.budget) == ("pass", 7) and "1 lost. 1 accepted." in found.summary

    project.git("add", "pyproject.toml")
    project.git("commit", "--message=Accepted earlier")
    assert phasebench.compare("HEAD", here=True, project=tmp_path).verdict == "regression"


def test_doctor_speaks_only_of_the_projects_own_frameworks(tmp_path):
    project = workload_project(tmp_path)
    done = project.phasebench("doctor")
    assert done.returncode == 0 and "numpy on" in done.stdout
    said = done.stdout + project.phasebench("run", "--backend=nmpy").stderr
    assert "Choose from: numpy." in said and "nabla" not in said and "jax" not in said


@pytest.mark.fast
@pytest.mark.parametrize(
    "name", ["TORCHINDUCTOR_MAX_AUTOTUNE", "ATEN_CPU_CAPABILITY", "NPY_DISABLE_CPU_FEATURES"]
)
def test_a_variable_that_chooses_other_code_makes_a_series_and_reaches_the_worker(name, tmp_path):
    given = {name: "1", "TORCHINDUCTOR_CACHE_DIR": "/cache"}
    assert compiler_flags(given) == {name: "1"}
    assert worker_environment("torch", 1, tmp_path, given)[name] == "1"


@pytest.mark.fast
def test_an_old_pytorch_is_told_the_minimum(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", "")
    monkeypatch.setattr(torch, "require", lambda name: SimpleNamespace(__version__="2.7.1"))
    with pytest.raises(Lacking, match=r"needs PyTorch 2\.8 or later"):
        torch.TorchRuntime(BACKENDS["torch-compile"], tmp_path)
