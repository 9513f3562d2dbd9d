"""How many samples to take, and how many calls go into each."""

from collections.abc import Callable
from math import ceil

from .phases import Reading

# Above the first, five samples do. Above the second, one must.
SLOW_SECONDS, COSTLY_SECONDS = 2.0, 10.0


def sample_count(seconds_each: float, wanted: int) -> int:
    if seconds_each > COSTLY_SECONDS:
        return 1
    return min(wanted, 5) if seconds_each > SLOW_SECONDS else wanted


def batch_size(time_batch: Callable[[int], float], sample_time: float) -> tuple[int, float]:
    """The calls that fill `sample_time`, and the seconds that one took. This also warms up."""
    number = 1
    while (seconds := time_batch(number)) < sample_time / 4:
        number *= 4
    return ceil(number * sample_time / seconds), seconds / number


def reading_of(samples: list[float], number: int = 1) -> Reading:
    return Reading(samples=samples, number=number, clocked=sum(samples) * number)


def sample_batches(time_batch: Callable[[int], float], sample_time: float, wanted: int) -> Reading:
    number, seconds_each = batch_size(time_batch, sample_time)
    count = sample_count(seconds_each, wanted)
    return reading_of([time_batch(number) / number for _ in range(count)], number)


def sample_singly(take_sample: Callable[[], float], wanted: int) -> Reading:
    first = take_sample()
    return reading_of([first, *(take_sample() for _ in range(sample_count(first, wanted) - 1))])
