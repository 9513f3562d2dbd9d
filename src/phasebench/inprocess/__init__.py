"""`timeit` and `race`: the phases and proofs for a function, in the caller's own process."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ..analysis.ranking import Standings
from ..engine.sampling import Samples, shared_turns, turns_to_fill
from ..engine.turns import Turn, batch_for, evened, take_turns
from ..errors import ProofFailed
from ..model.phases import STEADY
from ..worker.requests import Sample, Take
from .function import Function
from .results import Race, Timing

__all__ = ["race", "timeit"]

TIMING_SECONDS, TIMING_TURN, FEWEST_SAMPLES = 0.8, 0.01, 3
# A race is judged after each of these times. Its turns are short, so that all meet the same noise.
RACE_LOOKS, RACE_TURN, FEWEST_TURNS = (0.5, 1.0, 2.0, 4.0), 0.002, 8
MOST_CONTENDERS = 16


def _require_callable(name: str, function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"{name} is of type {type(function).__name__}, and not a function. Pass the function "
            "itself and then its arguments, as in timeit(f, x), and not what a call returns."
        )


def _require_no_error(turn: Turn[Function, Sample]) -> None:
    for error in turn.errors.values():
        raise error


def timeit(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Timing:
    """Time `function(*args, **kwargs)`, waiting for its results, with compiling set apart.

    It raises `ProofFailed` if a figure would mislead, as when every call compiles again.
    """
    _require_callable("The first argument", function)
    contender = Function(getattr(function, "__name__", "the function"), function, args, kwargs)
    batch = batch_for(contender, STEADY, TIMING_TURN)
    samples = Samples.in_batches(STEADY, batch, TIMING_TURN, TIMING_SECONDS, FEWEST_SAMPLES, False)
    for turn in turns_to_fill({contender: samples}, STEADY):
        _require_no_error(turn)
        if turn.seconds > TIMING_SECONDS:
            samples.wanted = min(samples.wanted, max(FEWEST_SAMPLES, len(samples.taken)))
    return contender.timing(samples)


def _require_agreement(contenders: list[Function], tolerance: float) -> None:
    for other in contenders[1:]:
        distance = other.distance_from(contenders[0], tolerance)
        if not distance.value <= distance.limit:
            size = f" by {distance.value:.3g}" if math.isfinite(distance.value) else ""
            raise ProofFailed(
                f"{other.name} and {contenders[0].name} do not agree: {distance.name} is "
                f"off{size}, and the limit is {distance.limit:g}. If that is intended, pass a "
                "larger tolerance=, or None. Integers and keys must be equal"
            )


def _run_race(samples: Mapping[Function, Samples]) -> Standings:
    requests = {each: Take(STEADY.name, own.number, watch=True) for each, own in samples.items()}
    looks = list(RACE_LOOKS)
    for turn in take_turns(lambda: requests):
        _require_no_error(turn)
        for contender, sample in turn.answers.items():
            samples[contender].add(sample, turn.number)
            samples[contender].wanted = turn.number + 1
        if turn.number + 1 < FEWEST_TURNS or turn.seconds < looks[0]:
            continue
        if turn.seconds < looks[-1] and any(own.lacks_calls for own in samples.values()):
            continue
        kept = shared_turns(samples.values(), FEWEST_TURNS)
        times = {each.name: {n: own.taken[n].value for n in kept} for each, own in samples.items()}
        standings = Standings.of(times, len(RACE_LOOKS))
        looks = [seconds for seconds in looks if seconds > turn.seconds]
        if standings.settled or not looks:
            break
    return standings


def race(
    functions: Mapping[str, Callable[..., Any]],
    /,
    *args: Any,
    tolerance: float | None = 1e-4,
    **kwargs: Any,
) -> Race:
    """Let functions take turns on the same arguments, and name a winner only if there is one.

    Their results must agree to `tolerance`, relative to each array's largest element.
    """
    if not isinstance(functions, Mapping) or not 2 <= len(functions) <= MOST_CONTENDERS:
        raise TypeError(
            f"race takes a dict of 2 to {MOST_CONTENDERS} named functions, and then their "
            'arguments, as in race({"scan": f, "vmap": g}, x).'
        )
    for name, function in functions.items():
        _require_callable(f"The contender {name!r}", function)
    contenders = [Function(name, function, args, kwargs) for name, function in functions.items()]
    if tolerance is not None:
        _require_agreement(contenders, tolerance)
    Function.share_arguments(contenders)
    sizes = evened({each: batch_for(each, STEADY, RACE_TURN).number for each in contenders})
    samples = {
        each: Samples(0, keep_disturbed=False, number=size, fewest_calls=STEADY.fewest_calls)
        for each, size in sizes.items()
    }
    standings = _run_race(samples)
    timings = {}
    for each in sorted(contenders, key=lambda each: standings.ratios[each.name].ratio):
        timings[each.name] = each.timing(samples[each])
    return Race(standings.winner, timings, standings)
