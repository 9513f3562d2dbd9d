"""The one loop in which contenders take turns.

Whatever slows the machine for longer than a turn slows them all alike, and cancels in a ratio.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from math import ceil
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

from ..errors import CellError
from ..model.phases import Phase
from ..worker.requests import Answer, Request, Sample, Take
from .contender import Clock, Contender

# A batch that is shorter than this is timed twice before its length is believed.
BRIEF_SECONDS = 0.1
# In seconds. Past it, the batches are still taken in order, but a turn may end among them.
LONGEST_CYCLE = 2.0
Key = TypeVar("Key")
Taker = TypeVar("Taker", bound=Contender)


class Batch(NamedTuple):
    number: int
    sample: Sample  # the latest that sized it
    cycle: int = 1  # the number is always a multiple of this


def calibrate(take: Callable[[int], Sample], seconds: float, cycle: int = 1) -> Batch:
    """Return the calls that fill a turn of this length. This also warms the program up."""
    number = cycle
    while True:
        sample = take(number)
        # A disturbance can only make a batch slower.
        if seconds / 4 <= sample.cost * number < BRIEF_SECONDS:
            sample = min(sample, take(number), key=lambda each: each.cost)
        if sample.cost * number >= seconds / 4:
            return Batch(cycle * ceil(seconds / sample.cost / cycle), sample, cycle)
        number *= 4


def batch_for(contender: Contender, phase: Phase, seconds: float, cycle: int = 1) -> Batch:
    """The batch holds whole cycles of so many calls, unless one cycle would take too long."""

    def take(number: int) -> Sample:
        return contender.ask(Take(phase.name, number, watch=True, turn=0))

    if cycle > 1 and cycle * take(1).value > LONGEST_CYCLE:
        cycle = 1
    return calibrate(take, seconds, cycle)


def evened(sizes: Mapping[Key, int]) -> dict[Key, int]:
    """Return equal batches, unless that would make one contender's turn far the longest.

    A turn starts with cold processor caches, which weighs less in a longer batch.
    """
    smallest = min(sizes.values())
    return {key: smallest if size <= 4 * smallest else size for key, size in sizes.items()}


@dataclass
class Turn(Generic[Taker, Answer]):
    number: int
    answers: dict[Taker, Answer] = field(default_factory=dict)
    errors: dict[Taker, CellError] = field(default_factory=dict)
    seconds: float = 0  # from the start of the first turn to the end of this one


def take_turns(
    due: Callable[[int], Mapping[Taker, Request[Answer]]], clock: Clock = monotonic
) -> Iterator[Turn[Taker, Answer]]:
    """Ask each contender that is due in a turn, in random order, and do so again until none is."""
    started = clock()
    # The module's own generator is the caller's, and may be seeded.
    shuffler = random.Random()
    for number in count():
        requests = due(number)
        if not requests:
            return
        turn: Turn[Taker, Answer] = Turn(number)
        for contender in shuffler.sample(list(requests), len(requests)):
            try:
                turn.answers[contender] = contender.ask(requests[contender])
            except CellError as error:
                turn.errors[contender] = error
        turn.seconds = clock() - started
        yield turn
