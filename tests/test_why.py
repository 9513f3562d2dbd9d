"""Explanations, from the evidence of real workers."""

import gzip
import json
import pstats
from dataclasses import replace

import pytest
from scripted import scripted_cell
from support import HERE, ROOT, forking_engine, inquiry_into, make_cell

from phasebench.analysis import why
from phasebench.analysis.questions import Criteria, Reading
from phasebench.analysis.rules import level
from phasebench.analysis.verdict import Shift
from phasebench.analysis.why.edits import Edits
from phasebench.engine.gathering import gather
from phasebench.engine.pairs import Sides
from phasebench.model import phases
from phasebench.model.evidence import WHOLE_LOOP, Evidence, Line, Part, Shares
from phasebench.model.redaction import Redactor
from phasebench.results.evidence_files import evidence_files

SOURCE = (ROOT / "tests/planted_workloads.py").read_text().splitlines()
MIB = 2**20


def line_of(change):
    (number,) = (n for n, text in enumerate(SOURCE, 1) if text.endswith(f"# {change}"))
    return f"planted_workloads.py:{number}"


def paired(folder, change, backend, **head):
    targets = {side: replace(HERE, variables={"SIDE": side}) for side in ("base", "head")}
    targets["head"] = replace(targets["head"], overrides=head)
    cell = make_cell("planted_workloads:Planted", backend, change=change)
    return Sides(targets, forking_engine(threads=1), folder), cell


def explained(folder, change, backend, phase, **head):
    sides, cell = paired(folder, change, backend, **head)
    gathered = gather(sides, cell, [phase])
    assert not gathered.errors
    base, new = (gathered.evidence[side] for side in ("base", "head"))
    if phase is phases.PEAK_MEMORY:
        levels = [side.peak_memory for side in (base, new)]
    elif phase is phases.PROGRAM_MEMORY:
        levels = [side.programs.buffers.allocated for side in (base, new)]
    else:
        levels = [min(look.seconds for look in side.shares[phase.name]) for side in (base, new)]
    found = why.explain(why.Change(phase, *levels, base, new), gathered.seen.get(phase))
    return found, gathered.evidence


@pytest.mark.parametrize(
    ("change", "backend", "phase", "cause", "words"),
    [
        ("sort", "jax-jit", phases.STEADY, "program", "Your code now traces a sort"),
        ("product", "jax-jit", phases.STEADY, "program", "now traces a matrix product ("),
        ("cond", "jax-jit", phases.STEADY, "program", "Your code now traces a cond"),
        ("thread", "numpy", phases.STEADY, "python", "Planted.numpy.total"),
        ("python", "jax-jit", phases.STEADY, "python", "The compiled program is unchanged"),
        ("helper", "numpy", phases.STEADY, "python", "Planted.numpy.total"),
        ("tracing", "jax-jit", phases.COMPILE, "python", "tracing accounts for"),
        ("unrolled", "jax-jit", phases.COMPILE, "program", "operations in place of"),
        ("temporary", "jax-jit", phases.PROGRAM_MEMORY, "program", "its temporary memory"),
        ("held", "numpy", phases.PEAK_MEMORY, "python", "38"),
    ],
)
def test_a_planted_change_is_named_with_its_line(tmp_path, change, backend, phase, cause, words):
    found, _ = explained(tmp_path, change, backend, phase)
    assert found.cause == cause, found.summary
    assert words in found.summary
    assert f"({line_of(change)})" in found.summary
    assert found.quoted[line_of(change)].endswith(f"# {change}")


def test_a_lost_checkpoint_is_named_with_the_array_that_it_costs(tmp_path):
    found, _ = explained(tmp_path, "checkpoint", "jax-jit", phases.PROGRAM_MEMORY)
    assert "no longer recomputes values under jax.checkpoint" in found.summary
    assert "array of f32[20, 300, 300]" in found.summary


def test_a_lost_donation_is_named(tmp_path):
    found, _ = explained(tmp_path, "donation", "jax-jit", phases.PROGRAM_MEMORY)
    assert found.cause == "program"
    assert "donates 0 of its arrays in place of 1" in found.summary


def test_a_flag_is_blamed_on_the_compiler_and_the_files_open(tmp_path):
    flag = "--xla_disable_hlo_passes=fusion"
    found, evidence = explained(tmp_path, "", "jax-jit", phases.STEADY, XLA_FLAGS=flag)
    assert found.base["traced_digest"] == found.head["traced_digest"]
    assert found.base["optimised_digest"] != found.head["optimised_digest"]
    # Whether so small a program is slower for it is the machine's business.
    assert found.cause in ("compiler", "unknown", "python")
    files = evidence_files(evidence, Redactor())
    assert files["traced.diff"] == b"" and b"\n+" in files["optimised.diff"]
    assert str(ROOT).encode() not in files["head-traced.mlir"] + files["head-optimised.hlo"]
    assert json.loads(gzip.decompress(files["head-steady.trace.json.gz"]))["traceEvents"]
    (file := tmp_path / "steady.prof").write_bytes(files["base-steady.prof"])
    assert pstats.Stats(str(file)).total_calls


def test_one_program_at_two_speeds_is_the_runtime_and_two_programs_the_compiler(tmp_path):
    _, evidence = explained(tmp_path, "sort", "jax-jit", phases.STEADY)
    one = evidence["head"]
    upgraded = replace(one, versions=one.versions | {"jax": "99"})
    found = why.explain(why.Change(phases.STEADY, 1, 3, one, upgraded))
    assert found.cause == "runtime"
    assert "→ 99" in found.summary and line_of("sort") in found.summary

    edited = replace(one, sources=one.sources | {"table.py": "ORDER = [1]"})
    found = why.explain(why.Change(phases.STEADY, 1, 3, one, edited))
    assert found.cause == "program" and "constant table (table.py:1)" in found.summary

    other = replace(one.programs, optimised=evidence["base"].programs.optimised)
    change = why.Change(phases.STEADY, 1, 3, one, replace(upgraded, programs=other))
    assert why.explain(change).cause == "compiler"
    assert why.explain(change, seen=1.01).cause == "unknown"

    unprofiled = {"steady": [Shares(1, lacks_profile=True)]}
    sides = (replace(side, shares=unprofiled) for side in (change.base, change.head))
    found = why.explain(why.Change(phases.STEADY, 1, 3, *sides))
    assert found.cause == "compiler" and "JAX gave no profile" in found.summary


@pytest.mark.parametrize("phase", phases.JUDGED)
def test_without_evidence_the_cause_is_unknown(phase):
    assert why.explain(why.Change(phase, 1, 2, Evidence(), Evidence())).cause == "unknown"


def test_lines_are_followed_through_an_edit_and_comments_are_none():
    edits = Edits({"m.py": "a\nb\nc\nd"}, {"m.py": "# new\na\nx\nb\nd"})
    assert [edits.on_head(Line("m.py", n)).number for n in (1, 2, 4)] == [2, 4, 5]
    assert list(map(str, edits.places)) == ["m.py:3", "m.py (base):3"]


def test_a_new_line_does_not_inherit_the_line_that_was_in_its_place():
    edits = Edits({"m.py": "a = sin(x)\nb = cos(x)"}, {"m.py": "assert x.all()\nb = cos(2 * x)"})
    assert [str(edits.on_head(Line("m.py", n))) for n in (1, 2)] == ["m.py (base):1", "m.py:2"]


def test_work_that_moved_into_a_helper_is_followed_there():
    base = "def work(x):\n a = sin(x)\n b = cos(x)\n return a + b"
    head = "def parts(v):\n return sin(v), cos(v)\ndef work(x):\n a, b = parts(x)\n return a + b"
    edits = Edits({"m.py": base}, {"m.py": head})
    assert [edits.on_head(Line("m.py", n)).number for n in (2, 3, 4)] == [2, 2, 5]


@pytest.mark.parametrize(
    ("change", "backend", "phase", "shift"),
    [
        ("temporary", "jax-jit", phases.PROGRAM_MEMORY, Shift.SLOWER),
        ("python", "jax-jit", phases.PROGRAM_MEMORY, Shift.SAME),
        ("held", "numpy", phases.PEAK_MEMORY, Shift.SLOWER),
        ("helper", "numpy", phases.PEAK_MEMORY, Shift.SAME),
    ],
)
def test_memory_is_judged(tmp_path, change, backend, phase, shift):
    (verdict,) = inquiry_into(*paired(tmp_path, change, backend), [phase]).verdicts()
    assert verdict.change is shift
    assert verdict.pairs == {"held": 3, "helper": 2}.get(change, 1)


@pytest.mark.parametrize(
    ("phase", "pairs", "shift"),
    [
        ("program_memory", [(0, MIB)], Shift.SLOWER),
        ("program_memory", [(1000, 9000)], Shift.SAME),
        ("program_memory", [(100 * MIB, 105 * MIB)], Shift.SAME),
        ("peak_memory", [(400 * MIB, 200 * MIB)] * 3, Shift.FASTER),
        ("peak_memory", [(200 * MIB, 400 * MIB)] * 2, Shift.UNSURE),
        ("peak_memory", [(200 * MIB, 400 * MIB), (200 * MIB, 201 * MIB)], Shift.UNSURE),
    ],
)
def test_a_change_of_memory_must_be_large_and_show_in_every_pair(phase, pairs, shift):
    question = Criteria().question(scripted_cell("a"), phases.BY_NAME[phase])
    assert level(question, [Reading(*pair) for pair in pairs]).change is shift


def test_a_loop_that_one_side_runs_whole_is_set_against_its_parts():
    start, body = Line("m.py", 9), Line("m.py", 5)
    whole = Part(WHOLE_LOOP, start, frozenset({("while", start), ("add", body)}))
    change = why.Change(phases.STEADY, 3, 4, Evidence(), Evidence())
    (mover,) = change.movers([{Part("add", body): 2.5, Part("copy", start): 0.5}], [{whole: 4}])
    assert (str(mover), mover.before, mover.after) == ("a loop (m.py:9)", 3, 4)
