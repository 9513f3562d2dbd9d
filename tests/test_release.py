"""The results that each released format holds open whole.

The commands of the release that introduced a format wrote `format-N/results` and `export.json`.
"""

import json
import shutil

import pytest
from support import ROOT, exported, repository

from phasebench.results.pairing import Pairing
from phasebench.results.series import Series
from phasebench.results.store import Store

EVERY_FORMAT = pytest.mark.parametrize("number", [1, 2])


def in_order(rows, columns):
    return sorted(json.dumps([row[name] for name in columns]) for row in rows)


@EVERY_FORMAT
def test_results_open_whole_and_stay_so_when_they_are_written_again(tmp_path, number):
    released, results = ROOT / f"tests/format-{number}", tmp_path / "results"
    project = repository(tmp_path, {"asv.conf.json": "{}"})
    shutil.copytree(released / "results", results)
    expected = json.loads((released / "export.json").read_text())
    assert {row["status"] for row in expected} == {"ok", "skipped", "wrong", "crashed"}
    # The commits themselves are not in this repository.
    columns = [name for name in expected[0] if name != "subject"]
    assert in_order(exported(project), columns) == in_order(expected, columns)
    assert {row["method_version"] for row in exported(project)} == {number}

    shutil.rmtree(results)
    assert project.phasebench("merge", released / "results").returncode == 0
    assert in_order(exported(project), columns) == in_order(expected, columns)
    (pairing,) = released.glob("results/*/*.pairing")
    (read,) = Store(results, pytest.fail).pairings(pairing.parent.name)
    assert read.to_json() == json.loads(pairing.read_text())


@EVERY_FORMAT
def test_series_keep_their_names(number):
    details = min(ROOT.glob(f"tests/format-{number}/results/*/*.details"))
    assert Series(**json.loads(details.read_text())["series"]).name == details.parent.name


def test_a_compile_that_format_1_called_the_same_from_one_sample_is_unsure(tmp_path):
    once = {"change": "same", "low": 0.97, "high": 3.9, "pairs": 1}
    cells = {"a.A.time_compile('jax-jit')": once, "a.A.peakmem_process('jax-jit')": once}
    (file := tmp_path / "a.pairing").write_text(
        json.dumps(Pairing("a", "b", 0, cells, {}).to_json())
    )
    assert [each["change"] for each in Pairing.read(file).cells.values()] == ["unsure", "same"]
