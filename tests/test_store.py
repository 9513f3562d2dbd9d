"""Merging into the history."""

import json
import math

import pytest
from support import make_cell

from phasebench.errors import Status, UserError
from phasebench.measure import phases
from phasebench.measure.journal import Entry
from phasebench.results.files import ResultFile, Row, write_json
from phasebench.results.outcome import Outcome
from phasebench.results.series import Series
from phasebench.results.store import Store

SERIES = Series("<b>CPU</b>", "", 2, "3.11", "")
COMMIT, METHOD = "a" * 40, "test.Cell.time_steady"


def merge(root, values, version="1"):
    """Merge one run, in which `values` maps each size to its result."""
    source = root / "scratch"
    row = Row({"params": [["'numpy'"], [repr(n) for n in values]], "version": version})
    outcomes = []
    for n, value in values.items():
        cell = make_cell("w:W", "numpy", version, n=n)
        status = Status.SKIPPED if math.isnan(value) else Status.OK
        row.cells[cell.asv_params] = columns = {"result": value}
        entry = Entry(cell.asv_name(phases.STEADY), status)
        outcomes.append(Outcome(cell, phases.STEADY, entry, columns))
    header = {"result_columns": ["result", "params", "version"]}
    ResultFile(header, {METHOD: row}).write(source / SERIES.name / "aaaaaaaa-env.json")
    write_json(source / "benchmarks.json", {})
    write_json(source / SERIES.name / "machine.json", SERIES.machine())
    store = Store(root / "results", SERIES)
    store.merge(Store(source, SERIES), COMMIT, outcomes)
    return json.loads(store.result_file(COMMIT).read_text())["results"][METHOD]


def test_added_and_dropped_parameter_values_keep_their_results(tmp_path):
    merge(tmp_path, {10: 1.0, 100: 2.0})
    assert merge(tmp_path, {5: 0.5, 100: 3.0}) == [
        [0.5, 3.0, 1.0],
        [["'numpy'"], ["5", "100", "10"]],
        "1",
    ]


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_skip_never_replaces_a_number(tmp_path, version):
    first = merge(tmp_path, {10: 1.0})
    assert merge(tmp_path, {10: math.nan}, version) == first


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    merge(tmp_path, {10: 1.0})
    file = Store(tmp_path / "results", SERIES).result_file(COMMIT)
    file.write_text('{"trunc')
    with pytest.raises(UserError, match=r"aaaaaaaa-env\.json is damaged"):
        merge(tmp_path, {10: 2.0})
    assert file.read_text() == '{"trunc'


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_json(tmp_path / "a.json", [1])
    with pytest.raises(TypeError):
        write_json(tmp_path / "a.json", [2, object()])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["[1]"]


def test_a_new_hostname_or_kernel_continues_the_series(monkeypatch):
    before = Series.of_this_machine(1, "3.11").machine()
    monkeypatch.setattr("platform.node", lambda: "elsewhere")
    monkeypatch.setattr("platform.release", lambda: "99.0")
    assert Series.of_this_machine(1, "3.11").machine() == before
    others = [Series.of_this_machine(2, "3.11"), Series.of_this_machine(1, "3.12")]
    assert len({before["machine"], *(series.name for series in others)}) == 3
    assert "<" not in json.dumps(SERIES.machine())
