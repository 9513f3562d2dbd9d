"""How much of a stretch of time other work took from this process, by Linux's counters."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple

from .requests import Sample

TICK = 1 / os.sysconf("SC_CLK_TCK")  # /proc/stat counts in these


def can_watch() -> bool:
    return Path("/proc/self/schedstat").exists()


class Counters(NamedTuple):
    """All in seconds."""

    waits: dict[str, float]  # for a core, by each of our threads
    busy: float  # of our cores, whoever used them
    stolen: float  # from our cores, by the hypervisor
    own: float
    wall: float

    @classmethod
    def read(cls) -> "Counters":
        waits = {}
        for task in os.scandir("/proc/self/task"):
            with suppress(OSError), open(f"{task.path}/schedstat", "rb") as stream:  # noqa: PTH123
                waits[task.name] = int(stream.read().split()[1]) / 1e9
        cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
        busy = stolen = 0
        for line in Path("/proc/stat").read_text().splitlines():
            if line.partition(" ")[0] in cores:
                user, nice, system, _, _, hard, soft, steal = map(int, line.split()[1:9])
                busy, stolen = busy + user + nice + system + hard + soft, stolen + steal
        return cls(waits, busy * TICK, stolen * TICK, process_time(), perf_counter())


def watched(take: Callable[[], Sample]) -> Sample:
    if not can_watch():
        return take()
    before, sample = Counters.read(), take()
    after = Counters.read()
    waited = sum(wait - before.waits.get(task, 0) for task, wait in after.waits.items())
    others = (after.busy - before.busy) - (after.own - before.own)
    stolen, wall = after.stolen - before.stolen, after.wall - before.wall
    return replace(sample, waited=(waited + stolen) / wall, others=(others + stolen) / wall)
