"""`phasebench bisect`, on real commits."""

import subprocess
import sys
import time

import pytest
from support import RECURRENCE, SLOWER, SUITE

from phasebench.analysis.bisection import Bisection, Ending
from phasebench.analysis.verdict import CellVerdict, Shift

STEADY = ("-b", "Recurrence.time_steady..numpy., 2000, .fori", "--threshold=steady=100")


def bisect(checkout, *options, ends=("first", "HEAD")):
    return checkout.reported("bisect", *ends, *options)


def test_it_skips_a_broken_commit_survives_a_kill_and_explains_the_step(checkout):
    checkout.commit("Harmless")
    checkout.edit(RECURRENCE, *SLOWER)
    slow = checkout.commit("Slower")
    checkout.edit(f"{SUITE}/pins/requirements.txt", "ml-dtypes==", "ml-dtypes>=")
    broken = checkout.commit("Does not install")
    checkout.git("revert", "--no-edit", "HEAD")
    for subject in ("Later", "Latest"):
        checkout.commit(subject)
    checkout.edit("README.md", "phasebench", "an uncommitted edit")

    command = [sys.executable, "-m", "phasebench", "bisect", "first", "HEAD", *STEADY]
    with subprocess.Popen(command, cwd=checkout.path, stderr=subprocess.DEVNULL) as first_try:
        while first_try.poll() is None and not list(
            checkout.path.glob(".asv/bisect/*/*/*.pairing")
        ):
            time.sleep(0.02)
        first_try.kill()
    done, report = bisect(checkout, *STEADY)
    assert (done.returncode, report["commit"]) == (0, slow), done.stdout + done.stderr
    assert "Latest" not in done.stderr
    assert list(report["skipped"]) == [broken]
    assert report["step"]["why"]["cause"] == "python"
    assert done.stdout.startswith(f"The first slower commit is {slow[:8]} Slower")
    assert checkout.git("status", "--porcelain") == "M README.md"
    assert not (checkout.path / ".asv/results").exists()


def test_it_follows_memory_and_says_when_the_ends_do_not_differ(checkout):
    memory = ("-b", "Recurrence.peakmem_process..numpy., 2000, .fori")
    checkout.commit("Harmless")
    done, report = bisect(checkout, *memory)
    assert (done.returncode, report["commit"], report["ending"]) == (0, None, "no difference")
    checkout.edit(RECURRENCE, "DECAY = 0.9\n", "DECAY = 0.9\nTABLE = np.ones(50_000_000)\n")
    larger = checkout.commit("Holds 400 MB")
    checkout.commit("Later")
    done, report = bisect(checkout, *memory)
    assert report["commit"] == larger
    assert done.stdout.startswith("The first larger commit is")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["HEAD", "HEAD", "-b", "Eigh"], "Give the older, faster commit first"),
        (["HEAD~1", "HEAD"], "with -b REGEX"),
        (["jax==0.10.1", "numpy==2.4.6", "-b", "Eigh"], "two releases of one package"),
    ],
)
def test_bad_ends_are_refused(checkout, arguments, remedy):
    done = checkout.phasebench("bisect", *arguments)
    assert done.returncode == 2
    assert remedy in done.stderr


def searched(levels, unbuildable=()):
    search = Bisection(levels[-1], len(levels) - 1)
    while (position := search.next()) is not None:
        search.add(position, None if position in unbuildable else levels[position])
    ratio = levels[search.bad] / levels[search.good]
    change = Shift.SLOWER if ratio > 1.02 else Shift.SAME
    step = CellVerdict("b", {}, "steady", change, ratio=ratio, low=ratio / 1.01, high=ratio * 1.01)
    return search.bad, search.ending(step)


def test_every_place_of_a_step_is_found_and_a_spread_one_is_not_pinned_on_one_commit():
    for place in range(1, 65):
        assert searched([1.0] * place + [1.1] * (65 - place)) == (place, Ending.FOUND)
    assert searched([1.01**n for n in range(20)])[1] is Ending.SPREAD
    assert searched([1, 1, 1.3, 1.3, 1.7, 1.7])[1] is Ending.SPREAD
    assert searched([1, 1, 1, 2, 2, 2], unbuildable={2, 3}) == (4, Ending.AMONG_SKIPPED)
