"""Workers that are forked from a parent which has imported their framework."""

import json
from dataclasses import replace

import psutil
import pytest
from support import HERE, engine, make_cell
from test_workers import all_gone

from phasebench.engine.measure import Measurer
from phasebench.engine.pairs import Sides
from phasebench.engine.spawning import Forked
from phasebench.errors import Status
from phasebench.model.phases import PEAK_MEMORY, SETUP, STEADY

WORKLOADS = """
import json, os, pathlib, sys
import numpy as np
from phasebench import Inputs, Workload

THREADS = len(os.listdir("/proc/self/task"))

class Telling(Workload):
    def inputs(self):
        return Inputs(args=(np.ones(100, self.dtype),))

    def jax(self, mode):
        import jax

        state = {
            "hash": hash("a"),
            "earlier": getattr(jax, "earlier", None),
            "threads": THREADS,
            "x64": jax.config.jax_enable_x64,
            "home": os.environ["HOME"] == os.getcwd(),
        }
        jax.earlier = self.dtype
        pathlib.Path("state").write_text(json.dumps(state))
        return mode.compile(lambda x: x + x)
"""


def measured(folder, cells, forking, phases=(STEADY,), top="", **settings):
    """Return each cell's results, and what its worker found."""
    (folder / "told.py").write_text(top + WORKLOADS)
    target, found = replace(HERE, path=(folder, *HERE.path)), []
    with engine(**settings).forking() as forker:
        measurer = Measurer(target, forker if forking else engine(**settings), folder)
        for cell in cells:
            (results,) = measurer.measure({cell: phases})
            state = measurer.cache(cell) / "state"
            found.append((results, json.loads(state.read_text()) if state.exists() else None))
    return found


WIDE, NARROW = (make_cell("told:Telling", "jax-jit", dtype=d) for d in ("float64", "float32"))


@pytest.mark.all_cores
def test_cells_share_a_parent_and_nothing_else_and_no_cell_gets_one_twice(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    earlier_children = set(psutil.Process().children())
    found = measured(tmp_path, [WIDE, NARROW, NARROW], True, [PEAK_MEMORY])
    (_, wide), ((after,), narrow), ((alone,), again) = found
    assert wide["hash"] == narrow["hash"] != again["hash"]
    assert (narrow["earlier"], narrow["x64"], narrow["home"]) == (None, False, True)
    (((fresh,), unforked),) = measured(tmp_path, [NARROW], False, [PEAK_MEMORY])
    assert narrow["threads"] == unforked["threads"]
    assert [after.value, alone.value] == pytest.approx([fresh.value] * 2, rel=0.03)
    assert set(psutil.Process().children()) <= earlier_children


@pytest.mark.parametrize(("backend", "expected"), [("numpy", [2, 0]), ("jax-jit", [2, 2])])
def test_further_pairs_are_forked_only_where_an_import_is_dear(tmp_path, backend, expected):
    cell, forks = make_cell("sabotage:Doubling", backend), []
    with engine().forking() as forking:
        for _ in range(2):
            with Sides({"base": HERE, "head": HERE}, forking, tmp_path).pair(cell) as pair:
                processes = (life.process._process for life in pair.lives.values())
                forks.append(sum(isinstance(each, Forked) for each in processes))
    assert forks == expected


def test_a_package_that_sets_a_variable_before_the_import_gets_a_new_interpreter(tmp_path):
    top = "import os; os.environ['JAX_ENABLE_X64'] = '1'"
    (((result,), state),) = measured(tmp_path, [NARROW], True, [SETUP], top)
    assert result.ok and state["x64"]


def test_so_does_one_that_refuses_to_come_after_the_framework(tmp_path):
    top = "import sys; assert 'jax' not in sys.modules"
    (((result,), _),) = measured(tmp_path, [NARROW], True, [SETUP], top)
    assert result.ok


def test_a_fork_that_crashes_or_hangs_costs_only_its_own_cell(tmp_path):
    note = tmp_path / "pids"
    faults = ("segfault", "exits", "hang", "")
    cells = [make_cell("sabotage:Doubling", "numpy", fault=f, note=str(note)) for f in faults]
    crashed, exited, hung, sound = (r for (r,), _ in measured(tmp_path, cells, True, deadline=4))
    assert "died of SIGSEGV: File" in crashed.reason
    assert "exited with status 7" in exited.reason
    assert (hung.status, sound.status) == (Status.TIMEOUT, Status.OK)
    assert all_gone(note)
