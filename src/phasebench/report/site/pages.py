"""Renders our pages. Every template escapes what it is given."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...history.archive import Archive, Line, Snapshot
from ...project.git import Commit
from ..findings import sections
from ..findings.model import Chart
from .changes import Change
from .tables import Tables
from .viewer import commit_url, escaped

# On each side in a page's commit picker. The list of commits has the rest.
NEIGHBOURS = 25


def _short(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.4g}")
    return [_short(inner) for inner in value] if isinstance(value, list | tuple) else value


def _chart_data(chart: Chart) -> dict[str, Any]:
    curves = [{name: _short(value) for name, value in vars(c).items()} for c in chart.curves]
    return vars(chart) | {"curves": curves}


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters["chart_data"] = _chart_data
    templates.filters["day"] = lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}"
    return templates


@dataclass
class Edition:
    """The pages of one series in one history."""

    archive: Archive
    line: Line
    files: dict[int, Path]  # by position, oldest first
    title: str
    commit_url: str
    changes: list[Change] = field(default_factory=list)

    @classmethod
    def all_in(cls, archive: Archive) -> list["Edition"]:
        """Those with the newest commit first, and of those the one with the most results."""
        lines, url, editions = archive.lines(), commit_url(archive), []
        for line, files in lines.items():
            several = sum(other.machine == line.machine for other in lines) > 1
            title = f"{line.machine}, {line.environment}" if several else line.machine
            editions.append(cls(archive, line, files, title, url))
        return sorted(
            editions, key=lambda e: (-max(e.files), -e.files[max(e.files)].stat().st_size)
        )

    @property
    def folder(self) -> str:
        names = [self.archive.project.name, self.line.machine, self.line.environment]
        readable = re.sub(r"[^A-Za-z0-9.]+", "-", "-".join(names[:2]))[:60]
        return f"series/{readable}-{sha256(json.dumps(names).encode()).hexdigest()[:6]}"

    def commits(self, positions: Iterable[int] | None = None) -> list[Commit]:
        """Newest first."""
        return [self.archive.commits[p] for p in sorted(positions or self.files, reverse=True)]

    def page(self, commit: Commit | None = None) -> str:
        commit = commit or self.archive.commits[max(self.files)]
        return f"{self.folder}/{self.archive.label(commit)}.html"


def history_title(archive: Archive) -> str:
    project = archive.project
    if project.name == "project":
        return "Commits of this project"
    return f"{'Releases' if project.of_releases else 'Commits'}: {project.name}"


def viewer_folder(archive: Archive) -> str:
    return "asv" if archive.project.name == "project" else f"asv-{archive.project.name}"


def _facts(snapshot: Snapshot) -> dict[str, str]:
    series, params = snapshot.sheet.series or {}, snapshot.sheet.header["params"]
    facts = {
        "CPU": series.get("cpu") or params.get("cpu"),
        "GPU": series.get("gpu"),
        "Threads": series.get("threads") or "not recorded by plain asv",
        "Python": snapshot.sheet.header["python"],
        "Compiler flags": series.get("flags"),
        "Libraries": ", ".join(f"{name} {v}" for name, v in snapshot.versions.items()),
    }
    return {name: str(value) for name, value in facts.items() if value}


class Pages:
    def __init__(self, target: Path, title: str, editions: list[Edition]) -> None:
        self._target, self._editions = target, editions
        self._shared = {
            "project": title,
            "editions": editions,
            "history_title": history_title,
            "viewer_folder": viewer_folder,
        }

    def _write(self, name: str, template: str, **values: Any) -> None:
        (path := self._target / name).parent.mkdir(parents=True, exist_ok=True)
        root = "../" * name.count("/")
        text = _templates().get_template(template).render(self._shared, root=root, **values)
        path.write_text(text, encoding="utf-8", errors="replace")

    def findings(self, edition: Edition, snapshot: Snapshot) -> bool:
        """Returns whether the page shows the picture."""
        shown, pictured = [], False
        for section in sections(snapshot.measurements):
            tables = Tables(section.results)
            behind = [(finding, tables.of(finding.phases)) for finding in section.findings]
            shown.append((section, behind, tables.rest(), tables.faults(), tables.skips()))
            pictured |= any(finding.picture for finding in section.findings)
        positions = list(edition.files)
        index = positions.index(snapshot.position)
        names = [edition.page(snapshot.commit)]
        if edition is self._editions[0] and index == len(positions) - 1:
            names.append("index.html")
        for name in names:
            self._write(
                name,
                "findings.html",
                edition=edition,
                commit=snapshot.commit,
                nearby=edition.commits(positions[max(0, index - NEIGHBOURS) : index + NEIGHBOURS]),
                facts=_facts(snapshot),
                machine=escaped(snapshot.machine),
                sections=shown,
            )
        return pictured

    def overviews(self, strays: list[str]) -> None:
        for edition in self._editions:
            self._write(f"{edition.folder}/index.html", "commits.html", edition=edition)
        first = self._editions[0] if self._editions else None
        self._write("changes.html", "changes.html", edition=first, strays=strays)
        if not (self._target / "index.html").exists():
            self._write("index.html", "empty.html", edition=first, strays=strays)
