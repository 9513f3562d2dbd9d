"""A turn starts alike on both sides, times no pinned thread, and hides no slow call."""

import os
from itertools import count

import pytest
from support import HERE, engine, make_cell

from phasebench.engine.dealing import places
from phasebench.engine.pairs import Sides
from phasebench.engine.sampling import Samples, mean_time
from phasebench.model.attributes import Attributes
from phasebench.model.phases import STEADY
from phasebench.worker.requests import Sample
from phasebench.worker.turn import take_turn


@pytest.mark.fast
@pytest.mark.parametrize("cores", [[0, 1], [2, 4, 6, 8]])
def test_the_main_thread_visits_every_core_and_shares_none_with_a_spinning_thread(cores):
    turns = [places(10, [10, 11, 12, 13, 14], {12}, cores, turn) for turn in range(len(cores))]
    assert [each[10] for each in turns] == cores
    assert all(list(each.values()).count(each[12]) == 1 and len(each) == 5 for each in turns)


def timed_in_turns(seconds_of_call, turns=200):
    calls, samples = count(), Samples(0, True, number=10)

    def take(number):
        return Sample(
            sum(seconds_of_call(next(calls)) for _ in range(number)) / number, calls=number
        )

    for turn in range(turns):
        samples.add(take_turn(samples.request(STEADY, turn), take))
    return mean_time(samples.taken.values())


@pytest.mark.fast
@pytest.mark.parametrize("period", [10, 50, 101])
@pytest.mark.parametrize("pause", [0.004, 0.5])
def test_a_slow_call_counts_in_full_though_lead_ins_are_untimed(period, pause, monkeypatch):
    monkeypatch.setattr("phasebench.worker.disturbance.can_watch", lambda: False)
    found = timed_in_turns(lambda call: 1e-3 + pause * (call % period == 0))
    assert found == pytest.approx(1e-3 + pause / period, rel=0.1)


@pytest.mark.fast
def test_a_number_of_calls_that_the_user_set_gets_no_lead_in():
    request = Samples(5, True, number=10).following(Attributes(number=10)).request(STEADY, 0)
    assert (request.number, request.lead_in) == (10, 0)


@pytest.mark.all_cores
@pytest.mark.parametrize("workload", ["Unpinned", "UnpinnedInSlices"])
def test_no_thread_is_pinned_during_a_call(tmp_path, workload):
    ours, cell = os.sched_getaffinity(0), make_cell(f"meant_workloads:{workload}", "numpy")
    with Sides({"base": HERE, "head": HERE}, engine(), tmp_path).pair(cell) as pair:
        assert pair.time(STEADY).turns
    assert os.sched_getaffinity(0) == ours
