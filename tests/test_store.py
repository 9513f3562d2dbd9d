"""Saving and merging lose nothing, and a damaged file costs only itself."""

import json
import math
import re
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from asv.results import Results
from hypothesis import given, settings
from hypothesis import strategies as st
from support import phasebench

from phasebench.errors import Blame, Status, UserError
from phasebench.results.commit import CommitResults
from phasebench.results.files import read_json, write_json
from phasebench.results.merge import merge
from phasebench.results.pairing import Pairing
from phasebench.results.result import Result, Subject
from phasebench.results.series import Series
from phasebench.results.store import Store

COMMIT, METHOD, FILE = "a" * 40, "test.Cell.time_steady", "aaaaaaaa-env.json"
HEADER = {
    **{"version": 2, "commit_hash": COMMIT, "date": 0, "env_name": "env", "python": "3.11"},
    **{"params": {"machine": "m"}, "requirements": {}},
    "result_columns": ["result", "params", "version"],
}


def record(size, value, time=1, version="1"):
    subject = Subject.stored(METHOD, ("'numpy'", str(size)), {})
    status = Status.CRASHED if value is None else Status.SKIPPED if math.isnan(value) else Status.OK
    return Result(subject, {"result": value}, status, "why", version=version, measured_at=time)


def save(root, *records, warnings=None):
    store = Store(root, pytest.fail if warnings is None else warnings.append)
    for each in records:
        store.add("m", FILE, CommitResults(HEADER, current={each.subject.name: each}))
    return store


def values(store):
    """The current numbers by size, and the superseded ones."""
    stored = store.read(store.root / "m" / FILE)
    current = {int(r.subject.asv_params[1]): r.columns["result"] for r in stored.current.values()}
    return current, [each.columns["result"] for each in stored.superseded]


def contents(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("[!.]*") if p.is_file()}


def test_a_newer_result_supersedes_and_the_others_stay(tmp_path):
    store = save(tmp_path, record(10, 1.0), record(100, 2.0), record(100, 3.0, 2), record(5, 0.5))
    assert values(store) == ({5: 0.5, 10: 1.0, 100: 3.0}, [2.0])
    read_by_asv = Results.load(str(tmp_path / "m" / FILE))
    assert read_by_asv.get_result_value(METHOD, [["'numpy'"], ["100", "5"]]) == [3.0, 0.5]


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_skip_never_replaces_a_number(tmp_path, version):
    assert values(save(tmp_path, record(10, 1.0), record(10, math.nan, 2, version))) == (
        {10: 1},
        [],
    )


def test_a_new_version_keeps_the_old_ones_results(tmp_path):
    store = save(tmp_path, record(10, 1.0), record(20, 2.0), record(10, 5.0, 2, "2"))
    assert values(store) == ({10: 5.0}, [2.0, 1.0])


def test_a_number_that_format_1_voided_does_not_come_back_by_merging(tmp_path):
    good = record(10, 1.0)
    failed = replace(record(10, None), status=Status.FAILED, method_version=1)
    store = save(tmp_path / "a", replace(failed, extra={"voided": 1.0}))
    merge(store, save(tmp_path / "b", good))
    assert values(store) == ({10: None}, [])


@pytest.mark.parametrize(("blame", "current"), [(Blame.PROGRAM, None), (Blame.UNKNOWN, 1.0)])
def test_only_a_disproof_displaces_a_number_and_nothing_is_lost(tmp_path, blame, current):
    store = save(tmp_path, record(10, 1.0), replace(record(10, None, 2), blame=blame))
    assert values(store) == ({10: current}, [None if current else 1.0])


def test_fields_from_a_later_release_open_and_are_kept(tmp_path):
    store = save(tmp_path / "a", record(10, 1.0), record(10, 2.0, 2))
    store.add_pairing("m", Pairing(COMMIT, COMMIT, 1, {}, {}))
    store.describe_machine("m", {"machine": "m", "later-machine": 1})
    (pairing,), result = store.root.glob("m/*.pairing"), store.root / "m" / FILE
    files = {path: json.loads(path.read_text()) for path in (pairing, result)}
    details = files[result.with_suffix(".details")] = read_json(result.with_suffix(".details"))
    files[pairing]["later-pairing"] = files[result]["later-header"] = details["later-details"] = 1
    files[result]["result_columns"].append("later-column")
    files[result]["results"][METHOD].append("later-value")
    next(iter(details["entries"].values()))["later-entry"] = 1
    details["superseded"][0]["entry"]["later-superseded"] = 1
    for path, content in files.items():
        write_json(path, content)

    merge(merged := save(tmp_path / "b"), save(store.root, record(20, 3.0)))
    merged.describe_machine("m", {"machine": "m"})
    assert values(merged) == ({10: 2.0, 20: 3.0}, [1.0])
    kept = set(re.findall(rb"later-(\w+)", b"".join(contents(merged.root).values())))
    assert kept == set(b"machine pairing header details column value entry superseded".split())


ENDINGS = ["ok", "ok", "crash", "skip"]
KINDS = st.tuples(st.integers(1, 3), st.sampled_from(ENDINGS), st.sampled_from("12"))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.lists(KINDS, min_size=1, max_size=4), min_size=2, max_size=3), st.randoms())
def test_merging_loses_nothing_in_any_order_and_twice(folders, random):
    with tempfile.TemporaryDirectory() as name:
        root, times, numbers = Path(name), random.sample(range(1, 99), 12), set()
        sources = []
        for index, kinds in enumerate(folders):
            sources.append(source := save(root / str(index)))
            for size, kind, version in kinds:
                time = times.pop()
                value = {"ok": float(time), "crash": None, "skip": math.nan}[kind]
                numbers |= {value} if kind == "ok" else set()
                save(source.root, record(size, value, time, version))
            source.add_pairing("m", Pairing(COMMIT, COMMIT, index, {}, {}))
        first, second = save(root / "first"), save(root / "second")
        for source in sources:
            merge(first, source)
        for source in random.sample(sources * 2, 2 * len(sources)):
            merge(second, source)
        assert contents(first.root) == contents(second.root)
        current, superseded = values(first)
        assert numbers <= {*current.values(), *superseded}
        assert len(first.pairings("m")) == len(sources)


def _save_many(root, start):
    save(root, *(record(size, 1.0) for size in range(start, start + 30)))


def test_two_writers_on_one_folder_lose_nothing(tmp_path):
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(_save_many, [tmp_path] * 2, [0, 30]))
    assert len(values(save(tmp_path))[0]) == 60


@pytest.mark.parametrize("damage", ['{"trunc', "", "[]", '{"version": 2, "format": 1}'])
@pytest.mark.parametrize(("suffix", "left"), [(".json", {20: 2}), (".details", {10: 1, 20: 2})])
def test_a_damaged_file_is_named_and_set_aside_only_to_make_way(tmp_path, damage, suffix, left):
    save(tmp_path, record(10, 1.0))
    (file := (tmp_path / "m" / FILE).with_suffix(suffix)).write_text(damage)
    before, warnings = contents(tmp_path), []
    Store(tmp_path, warnings.append).read(tmp_path / "m" / FILE)
    assert contents(tmp_path) == before and [str(file) in text for text in warnings] == [True]
    assert values(save(tmp_path, record(20, 2.0), warnings=warnings))[0] == left
    (aside,) = tmp_path.glob("m/*.damaged")
    assert aside.read_text() == damage
    assert aside.name in warnings[-1]


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    save(tmp_path, record(10, 1.0))
    (tmp_path / "m" / FILE).with_suffix(".details").write_text('{"format": 99}')
    before = contents(tmp_path)
    with pytest.raises(UserError, match="Upgrade phasebench"):
        save(tmp_path, record(20, 2.0))
    assert contents(tmp_path) == before


def test_merge_reads_past_damage_and_leaves_its_source_alone(tmp_path):
    source = save(tmp_path / "source", record(10, 1.0)).root
    (source / "m/bbbbbbbb-env.json").write_text("{")
    before = contents(source)
    done = phasebench("merge", "source", "--into", "all", cwd=tmp_path)
    assert (done.returncode, contents(source)) == (0, before)
    assert "bbbbbbbb-env.json is damaged" in done.stderr
    assert values(save(tmp_path / "all"))[0] == {10: 1.0}
    assert [path.read_text() for path in tmp_path.glob("all/m/*.damaged")] == ["{"]
    done = phasebench("merge", "absent", "--into", "all", cwd=tmp_path)
    assert (done.returncode, "not a results folder" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.update(date="yesterday"),
        lambda file: file.update(date=10**30),
        lambda file: file.update(commit_hash=None),
        lambda file: file["results"][METHOD].__setitem__(1, [[1], [2]]),
        lambda file: file.clear() or file.update(name="a-package", version="1.0.0"),
    ],
)
def test_merge_refuses_a_folder_without_a_sound_result_and_writes_nothing(tmp_path, spoil):
    for name in ("good", "bad"):
        path = save(tmp_path / name, record(10, 1.0)).root / "m" / FILE
    spoil(content := read_json(path))
    write_json(path, content)
    done = phasebench("merge", "good", "bad", "--into", "all", cwd=tmp_path)
    assert (done.returncode, "bad is not a results folder" in done.stderr) == (2, True)
    assert not (tmp_path / "all").exists()


def test_merge_writes_nothing_if_any_folder_is_in_a_later_format(tmp_path):
    for name in ("good", "later"):
        path = save(tmp_path / name, record(10, 1.0)).root / "m" / FILE
    path.with_suffix(".details").write_text('{"format": 99}')
    done = phasebench("merge", "good", "later", "--into", "all", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "all").exists()) == (2, False)


@pytest.mark.parametrize("order", [("whole", "bare"), ("bare", "whole")])
def test_a_copy_without_its_details_adds_no_rows(tmp_path, order):
    whole = save(tmp_path / "whole", replace(record(10, 1.0, 5), spent=1)).root
    shutil.copytree(whole, tmp_path / "bare", ignore=shutil.ignore_patterns("*.details"))
    for name in order:
        merge(save(tmp_path / "all"), save(tmp_path / name))
    assert contents(tmp_path / "all") == contents(whole)


def test_a_full_disk_keeps_the_old_file(tmp_path):
    write_json(tmp_path / "a.json", [1])
    (tmp_path / "a.json.unfinished").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        write_json(tmp_path / "a.json", [2])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["[1]"]


def test_a_new_hostname_or_kernel_continues_the_series(monkeypatch):
    before = Series.of_this_machine(1, "3.11", {}).machine()
    monkeypatch.setattr("platform.node", lambda: "elsewhere")
    monkeypatch.setattr("platform.release", lambda: "99.0")
    assert Series.of_this_machine(1, "3.11", {}).machine() == before
    others = [Series.of_this_machine(2, "3.11", {}), Series.of_this_machine(1, "3.12", {})]
    assert len({before["machine"], *(series.name for series in others)}) == 3
    assert "<" not in json.dumps(Series("<b>CPU</b>", "", 2, "3.11", "").machine())
