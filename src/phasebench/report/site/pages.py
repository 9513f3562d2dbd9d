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

from ...project.git import Commit
from ...project.history import History, SeriesName
from ...results.commit import CommitResults
from ...results.result import library_versions
from ..findings import sections
from ..findings.model import Chart
from ..tables import notes_of
from .changes import StepCard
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
class SeriesPages:
    """The pages of one series in one history."""

    history: History
    name: SeriesName
    files: dict[int, Path]  # by position, oldest first
    title: str
    commit_url: str
    changes: list[StepCard] = field(default_factory=list)

    @classmethod
    def all_in(cls, history: History) -> list["SeriesPages"]:
        """Those with the newest commit first, and of those the one with the most results."""
        named, url, found = history.series(), commit_url(history), []
        for name, files in named.items():
            several = sum(other.machine == name.machine for other in named) > 1
            title = f"{name.machine}, {name.environment}" if several else name.machine
            found.append(cls(history, name, files, title, url))
        return sorted(found, key=lambda e: (-max(e.files), -e.files[max(e.files)].stat().st_size))

    @property
    def folder(self) -> str:
        names = [self.history.project.name, self.name.machine, self.name.environment]
        readable = re.sub(r"[^A-Za-z0-9.]+", "-", "-".join(names[:2]))[:60]
        return f"series/{readable}-{sha256(json.dumps(names).encode()).hexdigest()[:6]}"

    def commits(self, positions: Iterable[int] | None = None) -> list[Commit]:
        """Newest first."""
        return [self.history.commits[p] for p in sorted(positions or self.files, reverse=True)]

    def page(self, commit: Commit | None = None) -> str:
        commit = commit or self.history.commits[max(self.files)]
        return f"{self.folder}/{self.history.label(commit)}.html"


def history_title(history: History) -> str:
    project = history.project
    if project.name == "project":
        return "Commits of this project"
    return f"{'Releases' if project.of_releases else 'Commits'}: {project.name}"


def viewer_folder(history: History) -> str:
    return "asv" if history.project.name == "project" else f"asv-{history.project.name}"


def _facts(stored: CommitResults) -> dict[str, str]:
    about, params = stored.about.get("series") or {}, stored.header["params"]
    versions = library_versions(stored.current.values())
    facts = {
        "CPU": about.get("cpu") or params.get("cpu"),
        "GPU": about.get("gpu"),
        "Threads": about.get("threads") or "not recorded by plain asv",
        "Python": stored.header["python"],
        "Compiler flags": about.get("flags"),
        "Libraries": ", ".join(f"{name} {v}" for name, v in versions.items()),
    }
    return {name: str(value) for name, value in facts.items() if value}


class Pages:
    def __init__(self, target: Path, title: str, all_series: list[SeriesPages]) -> None:
        self._target, self._all_series = target, all_series
        self._shared = {
            "project": title,
            "all_series": all_series,
            "history_title": history_title,
            "viewer_folder": viewer_folder,
            "notes_of": notes_of,
        }

    def _write(self, name: str, template: str, **values: Any) -> None:
        (path := self._target / name).parent.mkdir(parents=True, exist_ok=True)
        root = "../" * name.count("/")
        text = _templates().get_template(template).render(self._shared, root=root, **values)
        path.write_text(text, encoding="utf-8", errors="replace")

    def findings(self, series: SeriesPages, position: int, stored: CommitResults) -> bool:
        """Returns whether the page shows the picture."""
        shown, pictured, commit = [], False, series.history.commits[position]
        for section in sections(stored.current.values()):
            tables = Tables(section.results)
            behind = [(finding, tables.of(finding.phases)) for finding in section.findings]
            shown.append((section, behind, tables.rest(), tables.faults(), tables.skips()))
            pictured |= any(finding.picture for finding in section.findings)
        positions = list(series.files)
        index = positions.index(position)
        names = [series.page(commit)]
        if series is self._all_series[0] and index == len(positions) - 1:
            names.append("index.html")
        for name in names:
            self._write(
                name,
                "findings.html",
                series=series,
                commit=commit,
                nearby=series.commits(positions[max(0, index - NEIGHBOURS) : index + NEIGHBOURS]),
                facts=_facts(stored),
                machine=escaped(stored.machine),
                sections=shown,
            )
        return pictured

    def overviews(self, strays: list[str]) -> None:
        for series in self._all_series:
            self._write(f"{series.folder}/index.html", "commits.html", series=series)
        first = self._all_series[0] if self._all_series else None
        self._write("changes.html", "changes.html", series=first, strays=strays)
        if not (self._target / "index.html").exists():
            self._write("index.html", "empty.html", series=first, strays=strays)
