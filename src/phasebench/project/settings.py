"""A project's own options, under `[tool.phasebench]` in its pyproject.toml."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from ..analysis.questions import MetricRule
from ..errors import UserError
from ..model.existing import metric_name
from ..model.phases import default_thresholds
from ..model.settings import PROFILES, parse_seconds
from .pyproject import PYPROJECT, parse_toml

LARGEST_THRESHOLD = 1000


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _are_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _has_reasons(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(v, str) and v for v in value.values())


def _is_rule(rule: object) -> bool:
    if not (isinstance(rule, dict) and rule.keys() == {"threshold", "better"}):
        return False
    is_usable = _is_number(rule["threshold"]) and 0 <= rule["threshold"] <= LARGEST_THRESHOLD
    return is_usable and rule["better"] in ("lower", "higher")


def _are_rules(value: object) -> bool:
    return isinstance(value, dict) and all(map(_is_rule, value.values()))


# What each key takes, as a test and in words.
Kind = tuple[Callable[[Any], bool], str]
SECONDS: Kind = _is_number, "a number of seconds, without quotes"
TEXTS: Kind = lambda value: isinstance(value, str) or _are_texts(value), "a text or a list of them"
SWITCH: Kind = lambda value: isinstance(value, bool), "true or false, without quotes"
KEYS: dict[str, Kind] = {
    "bench": TEXTS,
    "backend": TEXTS,
    "profile": (lambda value: value in tuple(PROFILES), f"one of {', '.join(PROFILES)}"),
    "budget": SECONDS,
    "deadline": SECONDS,
    "threads": (lambda value: type(value) is int and value > 0, "a number of cores"),
    "threshold": (lambda value: isinstance(value, dict), "a table, as in { steady = 5 }"),
    "limit": (lambda value: isinstance(value, dict), "a table, as in { steady = 15 }"),
    "accept": (_has_reasons, 'a table of names with reasons, as in { "NAME" = "the reason" }'),
    "metrics": (_are_rules, 'a table, as in { steps = { threshold = 5, better = "lower" } }'),
    "pytest": (lambda value: isinstance(value, str) and bool(value), "the path of your tests"),
    "fail-inconclusive": SWITCH,
    "publish-evidence": SWITCH,
}


def _nearest(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."


def as_shares(percentages: Mapping[str, Any], place: str) -> dict[str, float]:
    """Return sizes that are given in percent, by phase, as shares."""
    shares, phases = {}, default_thresholds()
    for phase, percent in percentages.items():
        if phase not in phases:
            raise UserError(
                f"{place} {phase}={percent} is not PHASE=PERCENT. {_nearest(phase, phases)}"
            )
        if not (_is_number(percent) and 0 < percent <= LARGEST_THRESHOLD):
            raise UserError(
                f"{place} {phase}={percent!r} is not PHASE=PERCENT. Give a number above 0 and up "
                f"to {LARGEST_THRESHOLD}."
            )
        shares[phase] = percent / 100
    return shares


def _table(content: bytes, file: str) -> dict[str, Any]:
    tools = parse_toml(content, file).get("tool", {})
    table = tools.get("phasebench", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise UserError(f"tool.phasebench in {file} must be a table. Write [tool.phasebench].")
    return table


def acceptances(content: bytes, file: str) -> dict[str, Any]:
    """Return those of any commit, whose other settings may be for another release."""
    accepted = _table(content, file).get("accept")
    return accepted if isinstance(accepted, dict) else {}


@dataclass(frozen=True)
class ByPhase:
    """A project's thresholds, or its limits."""

    general: Mapping[str, float] = field(default_factory=dict)  # by phase
    # The same for single benchmarks, by a name or a pattern.
    own: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def parse(cls, entries: Mapping[str, Any], place: str) -> "ByPhase":
        own = {name: each for name, each in entries.items() if isinstance(each, dict)}
        general = {name: each for name, each in entries.items() if name not in own}
        return cls(
            as_shares(general, place), {n: as_shares(each, place) for n, each in own.items()}
        )


@dataclass(frozen=True)
class ProjectSettings:
    file: str = PYPROJECT  # from the repository's root
    bench: Sequence[str] = ()
    backend: Sequence[str] = ()
    profile: str | None = None
    budget: float | None = None
    deadline: float | None = None
    threads: int | None = None
    threshold: ByPhase = ByPhase()
    limit: ByPhase = ByPhase()
    accept: Mapping[str, str] = field(default_factory=dict)
    metrics: Mapping[str, MetricRule] = field(default_factory=dict)  # by their phases' names
    pytest: str | None = None  # from the folder of `file`
    fail_inconclusive: bool = True
    publish_evidence: bool = False

    @classmethod
    def parse(cls, content: bytes, file: str) -> "ProjectSettings":
        given: dict[str, Any] = {}
        for key, value in _table(content, file).items():
            if key not in KEYS:
                raise UserError(f"[tool.phasebench] in {file} has no {key}. {_nearest(key, KEYS)}")
            is_valid, words = KEYS[key]
            if not is_valid(value):
                raise UserError(f"{key} in {file} is {value!r}. Make it {words}.")
            if KEYS[key] is SECONDS:
                value = parse_seconds(value, f"{key} in {file}")
            elif KEYS[key] is TEXTS and isinstance(value, str):
                value = [value]
            given[key.replace("-", "_")] = value
        given["metrics"] = {
            metric_name(name): MetricRule(rule["threshold"] / 100, rule["better"] == "lower")
            for name, rule in given.get("metrics", {}).items()
        }
        for key in ("threshold", "limit"):
            given[key] = ByPhase.parse(given.get(key, {}), f"In {file}, the {key}")
        return cls(file, **given)
