"""Applies the redactor to each kind of thing that a store holds."""

import gzip
import json
import marshal
from dataclasses import replace
from typing import Any

from ..model.redaction import Redactor
from .commit import CommitResults
from .result import Result


def redacted_result(result: Result, redactor: Redactor) -> Result:
    """A history has millions of results, so one that needs no change is returned as it is."""
    texts = {"reason": result.reason, "notes": result.notes, "title": result.title}
    changes: dict[str, Any] = {name: redactor.content(text) for name, text in texts.items() if text}
    if result.extra:
        changes["extra"] = redactor.content(result.extra)
    if flags := result.environment.get("flags"):
        changes["environment"] = result.environment | {"flags": redactor.settings(flags)}
    if all(getattr(result, name) == value for name, value in changes.items()):
        return result
    return replace(result, **changes)


def redacted_machine(fields: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """This serves for a series, for asv's machine, and for the parameters of a result file."""
    flags = fields.get("flags")
    return fields | {"flags": redactor.listed_settings(flags)} if isinstance(flags, str) else fields


def redacted_commit(stored: CommitResults, redactor: Redactor) -> CommitResults:
    about = stored.about
    if about.get("series"):
        about = about | {"series": redacted_machine(about["series"], redactor)}
    return replace(
        stored,
        header=stored.header | {"params": redacted_machine(stored.header["params"], redactor)},
        about=about,
        current={name: redacted_result(each, redactor) for name, each in stored.current.items()},
        superseded=[redacted_result(each, redactor) for each in stored.superseded],
    )


def redacted_journal_line(line: bytes, redactor: Redactor) -> bytes:
    try:
        content = json.loads(line)
        environment = content["entry"].get("environment", {})
    except (ValueError, LookupError, TypeError):
        # A kill can leave a line unfinished.
        return redactor.text(line.decode(errors="replace")).encode()
    if "flags" in environment:
        environment["flags"] = redactor.settings(environment["flags"])
    if "series" in content:
        content["series"] = redacted_machine(content["series"], redactor)
    name = content["entry"]["name"]
    content["entry"] = redactor.content(content["entry"]) | {"name": name}
    return json.dumps(content).encode()


def _redacted_profile(content: bytes, redactor: Redactor) -> bytes:
    """Python's profiles are keyed by a function's file, line and name, as are their callers."""

    def place(function: tuple[str, int, str]) -> tuple[str, int, str]:
        return redactor.text(function[0]), function[1], redactor.text(function[2])

    stats = {
        place(function): (*figures, {place(caller): own for caller, own in callers.items()})
        for function, (*figures, callers) in marshal.loads(content).items()
    }
    # This version of the format does not depend on which objects are shared.
    return marshal.dumps(stats, 2)


def redacted_file(name: str, content: bytes, redactor: Redactor) -> bytes:
    """Return a program or a profile, in its own format."""
    if name.endswith(".prof"):
        return _redacted_profile(content, redactor)
    if name.endswith(".gz"):
        inner = redacted_file(name.removesuffix(".gz"), gzip.decompress(content), redactor)
        return gzip.compress(inner, mtime=0)
    return redactor.text(content.decode(errors="replace")).encode()
