"""What the compile counts of a sample must show for the sample to be believed."""

from collections.abc import Callable
from typing import TypeVar

from ..backends.runtime import Counts, Runtime
from ..errors import ProofFailed

Proof = Callable[[Counts], None]
STEADY_SAMPLE = "a steady sample"  # how the reason of a `Recompiled` starts
Taken = TypeVar("Taken")


class Recompiled(ProofFailed):
    """A steady sample did not stay on its compiled path."""


def proved(runtime: Runtime, proof: Proof, take_sample: Callable[[], Taken]) -> Taken:
    before = runtime.counts()
    taken = take_sample()
    proof(runtime.counts().since(before))
    return taken


def uncached(counts: Counts) -> None:
    if counts.cache_hits:
        raise ProofFailed(f"a cold sample loaded {counts.cache_hits} program(s) from a disk cache")


def cold(counts: Counts) -> None:
    uncached(counts)
    if not counts.compiled:
        raise ProofFailed("a cold sample compiled nothing: the program was still in memory")


def cached(counts: Counts) -> None:
    if counts.compiled or not counts.cache_hits:
        raise ProofFailed(
            f"a cached sample missed the disk cache: it compiled {counts.compiled} program(s) "
            f"and loaded {counts.cache_hits}"
        )


def steady(counts: Counts) -> None:
    if programs := counts.compiled + counts.cache_hits:
        raise Recompiled(f"{STEADY_SAMPLE} compiled or loaded {programs} program(s)")
    if counts.fallbacks:
        raise Recompiled(f"{STEADY_SAMPLE} fell back from compiled code to tracing or eager mode")
