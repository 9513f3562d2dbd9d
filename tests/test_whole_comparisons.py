"""Whole comparisons, from the options to the verdict, with a scripted engine and builder."""

from dataclasses import replace

import pytest
from scripted import Script, Stage, scripted_target
from support import repository, workload_file

from phasebench.analysis.shards import merged
from phasebench.errors import Unrunnable, Unsupported
from phasebench.session.compare import compare
from phasebench.session.options import CompareOptions
from phasebench.session.reporter import Reporter
from phasebench.session.session import Session

pytestmark = pytest.mark.fast
CONFIG = '{"version": 1, "project": "mine", "repo": ".", "environment_type": "virtualenv"}'
USUAL, SLOW = Script(), Script(steady=5e-3)


class ScriptedBuilder:
    def __init__(self, head):
        self._head = head

    def build(self, side, backends):
        return scripted_target("head" if side.commit == self._head else "base")


@pytest.fixture
def project(tmp_path):
    files = {"asv.conf.json": CONFIG, "benchmarks/__init__.py": "", "library.py": "ONE = 1\n"}
    for name in ("kept", "other"):
        files[f"benchmarks/{name}.py"] = workload_file()
    project = repository(tmp_path, files)
    project.edit("library.py", "1", "2")
    return project


def compared(project, other, **options):
    """`other` holds the scripts of that benchmark on the base and the head."""
    head = project.commit("Change")
    scripts = {("base", "other.Mine"): other[0], ("head", "other.Mine"): other[1]}
    stage = Stage({(side, "kept.Mine"): USUAL for side in ("base", "head")} | scripts)

    def open_session(options, reporter):
        session = Session.open(options, reporter)
        return replace(session, engine=stage.engine, builder=lambda *_: ScriptedBuilder(head))

    options = CompareOptions(project=project.path, base="first", head="HEAD", **options)
    return compare(options, Reporter(), open_session)


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(Unsupported("its own code skips it"), "pass"), (Unrunnable("no way"), "inconclusive")],
)
def test_only_a_skip_on_purpose_passes_unmeasured(project, error, verdict):
    assert compared(project, [Script(error=error)] * 2).verdict == verdict


@pytest.mark.parametrize(
    ("head", "accept", "verdict"),
    [
        (USUAL, [], "pass"),
        (SLOW, [], "regression"),
        (Script(error=Unrunnable("its function is gone")), [], "regression"),
        (Script(error=Unrunnable("its function is gone")), ["other.Mine"], "pass"),
    ],
)
def test_a_benchmark_that_the_head_deletes_is_still_timed(project, head, accept, verdict):
    (project.path / "benchmarks/other.py").unlink()
    comparison = compared(project, [USUAL, head], accept=accept)
    assert (comparison.verdict, comparison.removed) == (verdict, ["other.Mine(numpy)"])


def test_shards_that_list_other_cells_do_not_merge_to_a_pass(project):
    first = compared(project, [USUAL, SLOW], shard="1/2")
    # Another machine listed more cells, and so its share was the same one.
    second = replace(first, shard=[2, 2], left_to_others=[])
    assert first.verdict == "pass" and merged([first, second]).verdict == "inconclusive"
