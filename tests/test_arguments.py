"""What people pass to `timeit` and `race`, what they get back, and how results are held equal."""

import collections
import functools
import itertools
import time

import numpy as np
import pytest

from phasebench import Inputs, ProofFailed, Trace, Workload, race, timeit
from phasebench.engine.turns import evened
from phasebench.worker.values import duplicate

pytestmark = pytest.mark.fast
VALUES = np.random.default_rng(0).random(1000)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("phasebench.inprocess.TIMING_SECONDS", 0.02)


@pytest.fixture
def jax():
    import jax

    return jax


class Holder:
    def __init__(self, values):
        self.values = values


def sort_in_place(values):
    assert not (values[:-1] <= values[1:]).all(), "it was given what an earlier call had sorted"
    values.sort()
    return values


def test_nothing_that_the_caller_passed_is_changed():
    table, holder = np.stack([VALUES, VALUES], axis=1), Holder(VALUES.copy())
    timeit(sort_in_place, values=holder.values)
    timeit(sort_in_place, table[::-1, 0])
    timeit(lambda each: each.values.sort() or 1, holder)
    assert (table.T == VALUES).all() and (holder.values == VALUES).all()


@pytest.mark.parametrize("view", [np.s_[::2, ::-3], np.s_[:, 1], np.s_[1:3, 2:5]])
def test_a_copy_of_a_view_has_its_strides(view):
    original = VALUES.reshape(20, 50)[view]
    copy = duplicate(original)
    assert copy.strides == original.strides and (copy == original).all()
    assert not np.shares_memory(copy, original)


def test_a_donated_keyword_survives_and_keywords_turn_off_no_proof(jax):
    square = jax.numpy.ones((300, 300))
    assert timeit(jax.jit(lambda x: x + 1, donate_argnames="x"), x=square).compile
    assert not square.is_deleted()
    with pytest.raises(ProofFailed, match="dropped dot_general"):
        timeit(jax.jit(lambda x: (x @ x @ x, x[0, 0])[1]), x=square)


def test_mappings_keep_their_type_and_may_mix_their_keys(jax):
    assert timeit(lambda counts: counts.total(), collections.Counter("abc")).steady > 0
    assert timeit(lambda counts: counts["y"], collections.defaultdict(int, y=1)).steady > 0
    assert timeit(lambda table: table, {0: jax.numpy.ones(3), "a": 1}).steady > 0


def test_an_iterator_is_refused_going_in_and_coming_out():
    with pytest.raises(ProofFailed, match="would use up"):
        timeit(sum, iter(range(9)))
    with pytest.raises(ProofFailed, match="of type generator"):
        timeit(lambda: (VALUES, (k for k in VALUES)))


def test_a_jitted_method_and_an_integers_gradient_are_timed(jax):
    class Model:
        @functools.partial(jax.jit, static_argnums=0)
        def apply(self, x):
            return x * 2

    ones = jax.numpy.ones(3)
    assert timeit(Model().apply, ones).compile
    gradient = jax.grad(lambda both: (both[0] * both[1]).sum(), allow_int=True)
    assert timeit(jax.jit(gradient), (ones, ones.astype(int))).compile


def test_a_step_may_update_its_model_and_return_objects_beside_arrays(jax):
    update = jax.jit(lambda weights: weights + 1)

    def step(model):
        model.values = update(model.values)
        return model.values.sum(), object(), Holder(update(model.values))

    model = Holder(jax.numpy.zeros(3))
    assert "updates an object" in " ".join(timeit(step, model).notes)
    assert not model.values.any()


def test_arrays_inside_a_returned_object_are_waited_for(jax):
    product = jax.jit(lambda x: x @ x @ x)
    square = jax.numpy.ones((400, 400))
    made = []

    def call(x):
        assert not made or made.pop().is_ready()
        made.append(product(x))
        return Holder(made[-1])

    assert timeit(call, square).steady > 0


def test_a_compile_that_was_not_cold_is_not_given(jax):
    function, ones = jax.jit(lambda x: x * 3), jax.numpy.ones(3)
    assert timeit(function, ones).compile > 0
    again = timeit(function, ones)
    assert again.compile is None and "compiling not timed" in repr(again)


def test_a_race_is_won_on_total_time():
    calls = itertools.count()
    contenders = {
        "even": lambda: time.sleep(0.002) or 1,
        "pausing": lambda: time.sleep(0.1 if next(calls) % 10 == 9 else 0.001) or 1,
    }
    result = race(contenders)
    assert result.winner == "even" and result.timings["pausing"].steady > 0.008


def test_contenders_of_like_speed_get_equal_batches():
    assert evened({"a": 5, "b": 6, "far faster": 500}) == {"a": 5, "b": 5, "far faster": 500}


class Any(Workload):
    def inputs(self):
        return Inputs()


@pytest.mark.parametrize(
    ("actual", "expected", "agree"),
    [
        ((-0.5, 2_000_000_000), (0.5, 2_000_000_000), False),
        ((np.float32(-0.5), np.float32(2e9)), (0.5, 2e9), False),
        (np.array([999_999, 5]), np.array([1_000_000, 5]), False),
        (np.array([2**62]), np.array([2**62 + 1]), False),
        ((np.float32(1), np.float32(1e-7)), (1.0, 1e-17), True),
        ((np.float32(1e-9),), (2e-9,), False),
        ((np.float32(1.000001), 3), (1.0, 3), True),
    ],
)
def test_each_array_is_held_to_its_own_scale_and_integers_exactly(actual, expected, agree):
    (distance,) = Any().distances(Trace([actual]), Trace([expected]))
    assert (distance.value <= distance.limit) == agree


def test_functions_that_disagree_beside_a_key_do_not_race(jax):
    contenders = {"same": lambda key, x: (key, x), "negated": lambda key, x: (key, -x)}
    with pytest.raises(ProofFailed, match="do not agree"):
        race(contenders, jax.random.key(2**30), jax.numpy.ones(3))
