"""Figures that other work disturbed are taken again, or marked and left unused."""

from support import exported, make_cell

from calibration.load import busy_loops
from phasebench.engine import sampling
from phasebench.engine.sampling import Samples
from phasebench.errors import Status
from phasebench.model import machine, phases
from phasebench.report import tables
from phasebench.worker.requests import Sample

CELL = ("-b", "Recurrence.time_steady..numpy., 2000, .fori")


def taken(losses, keep=False, others=1):
    samples, losses = Samples(4, keep), iter(losses)
    while samples.missing:
        lost = next(losses)
        samples.add(Sample(1 + 9 * lost, waited=lost, others=others))
    return samples.result(make_cell("", "numpy"), phases.STEADY, group="g")


def test_a_burst_costs_only_the_samples_that_it_met():
    result = taken([0, 1, 1, 1, 0, 0, 1, 0])
    assert (result.status, result.value, result.turns) == (Status.OK, 1, [0, 4, 5, 7])


def test_a_few_collapsed_samples_are_not_hidden_by_many_whose_threads_wait_for_each_other():
    samples = Samples(16, keep_disturbed=False)
    for _ in range(3):
        samples.add(Sample(0.14, waited=1, others=0.7))
    while samples.missing:
        samples.add(Sample(0.001, waited=0.3, others=0, calls=20))
    result = samples.result(make_cell("", "jax-jit"), phases.STEADY)
    assert (result.status, round(result.value, 9)) == (Status.OK, 0.001)


def test_it_takes_both_counters_to_show_a_disturbance():
    assert taken([1] * 4, others=0).status is taken([0] * 4, others=1).status is Status.OK


def test_a_machine_that_stays_busy_gives_a_figure_but_no_value(monkeypatch):
    monkeypatch.setattr(sampling, "PATIENCE_SECONDS", 0)
    result = taken([1] * 7 + [0])
    assert (result.status, result.value, result.figure) == (
        Status.DISTURBED,
        None,
        (7 * 10 + 1) / 8,
    )
    kept = taken([1] * 4, keep=True)
    assert (kept.status, kept.value, bool(kept.reason)) == (Status.OK, 10, True)


def test_a_system_without_the_counters_says_so(monkeypatch, capsys):
    monkeypatch.setattr(tables, "can_watch", lambda: False)
    tables.print_legend([taken([0] * 4)])
    assert "a busy machine would go unnoticed" in capsys.readouterr().err


def test_a_busy_run_warns_feeds_no_finding_and_is_measured_again(checkout, monkeypatch):
    assert checkout.phasebench("check", "-b", "Recurrence.*numpy").returncode == 0
    monkeypatch.delenv("PHASEBENCH_KEEP_DISTURBED")
    with busy_loops(3 * len(machine.usable_cores())):
        done = checkout.phasebench("run", *CELL, "--no-site")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 result(s), marked !, are disturbed" in done.stderr
    assert " !" in done.stdout and "is not known" in done.stdout
    (row,) = exported(checkout)
    assert (row["status"], row["value"] > 0) == ("disturbed", True)
    assert row["reason"].startswith("other work took")

    assert checkout.phasebench("site").returncode == 0
    html = checkout.path / ".asv/html"
    assert "1 result has no figure to use" in (html / "index.html").read_text()
    assert "<strong>disturbed</strong>" in next(html.glob("series/*/detail.html")).read_text()
    done = checkout.phasebench("run", *CELL, "--no-site", "--keep-disturbed")
    assert "call takes" in done.stdout
    assert [row["status"] for row in exported(checkout)] == ["ok", "disturbed"]


def test_plain_asv_is_given_no_disturbed_figure_and_keeps_the_one_that_it_has(
    checkout, monkeypatch
):
    assert checkout.asv("machine", "--yes").returncode == 0
    once = ("run", "HEAD^!", *CELL, "--attribute=rounds=1")
    assert checkout.asv(*once).returncode == 0
    figures = exported(checkout)
    monkeypatch.delenv("PHASEBENCH_KEEP_DISTURBED")
    with busy_loops(3 * len(machine.usable_cores())):
        done = checkout.asv(*once)
    assert done.returncode == 0, done.stdout
    assert "fori_loop): disturbed: other work took" in done.stdout
    assert exported(checkout) == figures and [row["status"] for row in figures] == ["ok"]
