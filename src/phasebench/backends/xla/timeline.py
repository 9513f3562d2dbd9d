"""The time of each operation, from the trace that JAX's profiler writes."""

import gzip
import json
import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

MICROSECOND = 1e-6


@dataclass
class Event:
    key: tuple[str, str]  # the program's name, and the operation's
    start: float
    end: float
    run: str
    inline: bool  # it ran on the thread that called the program


def _events(file: Path) -> list[Event]:
    every = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
    every = sorted((each for each in every if "dur" in each), key=lambda each: each["ts"])
    calls = [each for each in every if each["name"].startswith("PjitFunction")]
    callers, starts = {each["tid"] for each in calls}, [each["ts"] for each in calls]
    events, latest = [], dict[str, Event]()
    for each in every:
        about, start, end = each.get("args", {}), each["ts"], each["ts"] + each["dur"]
        if "hlo_op" in about:
            key, inline = (about.get("hlo_module", ""), about["hlo_op"]), each["tid"] in callers
            # A GPU's kernels name no run, and belong to the latest call that has begun.
            run = about.get("run_id", f"call {bisect_right(starts, start)}")
            events.append(Event(key, start, end, run, inline))
            latest[f"end: {each['name']}"] = events[-1]
        elif begun := latest.get(each["name"]):
            # An operation that hands its work to other threads ends with a mark of its own.
            begun.end = max(begun.end, end)
    return events


class Timeline:
    """In seconds. Each moment goes to the operation that began last, of those that are running."""

    def __init__(self, file: Path) -> None:
        events = _events(file)
        self.operations: dict[tuple[str, str], float] = defaultdict(float)
        self.inline = self.running = 0.0
        running, now = list[Event](), 0.0
        for event in [*events, Event(("", ""), math.inf, math.inf, "", False)]:
            while running and now < event.start:
                until = max(now, min(running[-1].end, event.start))
                self.operations[running[-1].key] += (until - now) * MICROSECOND
                now = until
                if running[-1].end <= now:
                    running.pop()
            now = event.start
            running.append(event)
        runs: dict[str, Event] = {}
        for event in events:
            run = runs.setdefault(event.run, event)
            run.end = max(run.end, event.end)
        now = 0.0
        for run in runs.values():
            seconds = max(0, run.end - max(now, run.start)) * MICROSECOND
            self.running, self.inline = self.running + seconds, self.inline + seconds * run.inline
            now = max(now, run.end)
