"""`timeit` and `race`: the phases and proofs for a function, in the caller's own process."""

import math
import random
from collections.abc import Callable, Mapping
from statistics import median
from time import monotonic
from typing import Any

from ..analysis.race import Standings
from ..errors import ProofFailed
from .contender import Contender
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


def timeit(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Timing:
    """Times `function(*args, **kwargs)`, waiting for its results, with compiling set apart.

    It raises `ProofFailed` if a figure would mislead, as when every call compiles again.
    """
    _require_callable("The first argument", function)
    contender = Contender(getattr(function, "__name__", "the function"), function, args, kwargs)
    seconds = contender.size_turns(TIMING_TURN)
    contender.samples.wanted = max(FEWEST_SAMPLES, round(TIMING_SECONDS / seconds))
    deadline = monotonic() + TIMING_SECONDS
    while contender.samples.missing:
        contender.take_turn()
        if monotonic() > deadline:
            taken = max(FEWEST_SAMPLES, len(contender.samples.taken))
            contender.samples.wanted = min(contender.samples.wanted, taken)
    return contender.timing()


def _require_agreement(contenders: list[Contender], tolerance: float) -> None:
    for other in contenders[1:]:
        distance = other.distance_from(contenders[0])
        if not distance.value <= tolerance:
            size = f" by {distance.value:.3g}" * math.isfinite(distance.value)
            raise ProofFailed(
                f"{other.name} and {contenders[0].name} do not agree: {distance.name} is "
                f"off{size}, and the limit is {tolerance:g}. If that is intended, pass a larger "
                "tolerance=, or None"
            )


def race(
    functions: Mapping[str, Callable[..., Any]],
    /,
    *args: Any,
    tolerance: float | None = 1e-4,
    **kwargs: Any,
) -> Race:
    """Lets functions take turns on the same arguments, and names a winner only if there is one.

    Their results must agree to `tolerance`, relative to each array's largest element.
    """
    if not isinstance(functions, Mapping) or not 2 <= len(functions) <= MOST_CONTENDERS:
        raise TypeError(
            f"race takes a dict of 2 to {MOST_CONTENDERS} named functions, and then their "
            'arguments, as in race({"scan": f, "vmap": g}, x).'
        )
    for name, function in functions.items():
        _require_callable(f"The contender {name!r}", function)
    contenders = [Contender(name, function, args, kwargs) for name, function in functions.items()]
    if tolerance is not None:
        _require_agreement(contenders, tolerance)
    Contender.share_arguments(contenders)
    for contender in contenders:
        contender.size_turns(RACE_TURN)
    turns: dict[str, list[float]] = {each.name: [] for each in contenders}
    started = monotonic()
    for seconds in RACE_LOOKS:
        while monotonic() - started < seconds or len(turns[contenders[0].name]) < FEWEST_TURNS:
            for contender in random.Random().sample(contenders, len(contenders)):
                turns[contender.name].append(contender.take_turn())
        if (standings := Standings.of(turns, len(RACE_LOOKS))).settled:
            break
    order = sorted(contenders, key=lambda each: standings.ratios[each.name].ratio)
    for contender in contenders:
        contender.samples.wanted = len(turns[contender.name])
    timings = {each.name: each.timing(median(turns[each.name])) for each in order}
    return Race(standings.winner, timings, standings)
