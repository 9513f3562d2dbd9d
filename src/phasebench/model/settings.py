"""Profiles, and the settings that a command takes from its options or from the environment."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..backends.catalogue import BACKENDS, FOR_ABSENT_GPUS, FRAMEWORKS
from ..errors import UserError
from .machine import usable_cores


@dataclass(frozen=True)
class Profile:
    name: str
    rank: int  # a profile runs everything that a lower rank does
    samples: int  # asv can flag no change with fewer than seven a side
    sample_time: float  # times `samples`, the seconds for which a steady cell is timed
    processes: int  # samples of the phases that need a new process for each
    rounds: int  # processes per cell for setup and steady under plain asv
    deadline: float

    def includes(self, smallest: str) -> bool:
        return PROFILES[smallest].rank <= self.rank


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("quick", 0, samples=8, sample_time=0.05, processes=1, rounds=2, deadline=400),
        Profile("standard", 1, samples=10, sample_time=0.1, processes=3, rounds=1, deadline=1200),
        Profile("full", 2, samples=20, sample_time=0.1, processes=7, rounds=1, deadline=7200),
    )
}
LONGEST_DEADLINE = 7 * 24 * 3600
# These are searched for. A later one may be named, and runs whatever installs on it.
SUPPORTED_PYTHONS = ("3.11", "3.12", "3.13", "3.14")


@dataclass(frozen=True)
class Settings:
    profile: Profile
    threads: int
    deadline: float  # seconds of wall time for one cell, all its phases together
    keep_disturbed: bool = False

    @classmethod
    def read(
        cls,
        profile: str | None = None,
        threads: int | None = None,
        deadline: float | None = None,
        keep_disturbed: bool = False,
        of_project: Mapping[str, Any] | None = None,
    ) -> "Settings":
        """Take each from the arguments, else the environment, else the project, else a default."""

        def usual(setting: str) -> Any:
            variable = os.environ.get(f"PHASEBENCH_{setting.upper()}")
            return variable or (of_project or {}).get(setting)

        name = profile or usual("profile") or "quick"
        if name not in PROFILES:
            raise UserError(f"Unknown profile {name!r}. Choose from: {', '.join(PROFILES)}.")
        opted_in()
        usual_threads = usual("threads")
        usual_deadline = usual("deadline") or PROFILES[name].deadline
        return cls(
            PROFILES[name],
            parse_threads((usual_threads or len(usable_cores())) if threads is None else threads),
            parse_seconds(usual_deadline if deadline is None else deadline, "deadline"),
            keep_disturbed or os.environ.get("PHASEBENCH_KEEP_DISTURBED") == "1",
        )


def parse_threads(given: int | str) -> int:
    cores = len(usable_cores())
    if not (str(given).isdecimal() and 1 <= int(given) <= cores):
        raise UserError(f"Cannot use {given!r} threads here. Choose from 1 to {cores}.")
    return int(given)


def opted_in() -> list[str]:
    """Return the backends that run besides the usual ones."""
    names = os.environ.get("PHASEBENCH_BACKENDS", "").replace(",", " ").split()
    if unknown := [name for name in names if name not in BACKENDS]:
        choices = [name for name, each in BACKENDS.items() if FRAMEWORKS[each.framework].opt_in]
        choices += FOR_ABSENT_GPUS
        raise UserError(
            f"PHASEBENCH_BACKENDS names {unknown[0]!r}. Choose from: {', '.join(choices)}."
        )
    return names


def parse_seconds(text: float | str, what: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= LONGEST_DEADLINE:
        raise UserError(
            f"{text!r} is not a usable {what}. Give seconds, above 0 and up to {LONGEST_DEADLINE}."
        )
    return seconds
