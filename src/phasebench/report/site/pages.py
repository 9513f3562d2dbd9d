"""Renders our pages. Every template escapes what it is given."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...analysis.steps import Standing
from ...model.phases import BY_NAME, JUDGED, STEADY
from ...model.redaction import without_credentials
from ...project.blocks import BLOCK, Block
from ...project.history import Files, History, SeriesName
from ...results.commit import CommitResults
from ...results.result import library_versions, profile_of
from ..findings import sections
from ..findings.model import Chart, Picture
from ..tables import notes_of
from ..terminal import plain
from .changes import StepCard
from .tables import Tables, faults_among

LATELY, FEED_LENGTH = 5, 100


def as_script(name: str, content: str) -> str:
    """A page that is opened from a folder may load a script, and may not fetch JSON."""
    return f"received({json.dumps(name)},{content})"


def _short(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.4g}")
    return [_short(inner) for inner in value] if isinstance(value, list | tuple) else value


def _chart_data(chart: Chart) -> dict[str, Any]:
    curves = [{name: _short(value) for name, value in vars(c).items()} for c in chart.curves]
    marks = [{name: _short(value) for name, value in mark.items()} for mark in chart.marks]
    return vars(chart) | {"curves": curves, "marks": marks}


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
    templates.filters["plain"] = plain
    templates.filters["moment"] = lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat()
    templates.filters["chart_data"] = _chart_data
    templates.filters["day"] = lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}"
    return templates


def commit_url(history: History) -> str:
    """Return what goes before a hash. Anything but a web address could run as a script."""
    project = history.project
    url = str(project.config.get("show_commit_url") or project.git.commit_url())
    url = without_credentials(url)
    return url if re.fullmatch(r"https?://[^\s\"'<>]+", url) else ""


@dataclass
class SeriesPages:
    """The pages of one series in one history."""

    history: History
    name: SeriesName
    files: Files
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
        return sorted(
            found, key=lambda e: (-max(e.files), -e.files[max(e.files)][0].stat().st_size)
        )

    @property
    def key(self) -> str:
        names = [self.history.project.name, self.name.machine, self.name.environment]
        readable = re.sub(r"[^A-Za-z0-9.]+", "-", "-".join(names[:2]))[:60]
        return f"{readable}-{sha256(json.dumps(names).encode()).hexdigest()[:6]}"

    @property
    def folder(self) -> str:
        return f"series/{self.key}"

    def page(self, name: str) -> str:
        return f"{self.folder}/{'index' if name == 'answers' else name}.html"

    @property
    def confirmed(self) -> list[StepCard]:
        """Newest first."""
        return [change for change in self.changes if change.standing is Standing.CONFIRMED]

    def outline(self) -> dict[str, Any]:
        """What the browser needs to find its way in the figures."""
        history, of_releases = self.history, self.history.project.of_releases
        commits = [
            {
                "position": position,
                "label": history.label(commit := history.commits[position]),
                "hash": commit.hash,
                "subject": "" if of_releases else commit.subject,
            }
            for position in self.files
        ]
        steps = [
            {name: getattr(step, name) for name in ("phase", "what", "size", "position", "anchor")}
            | {
                "cell": step.name_on_site,
                "why": step.why.summary if step.why else "",
            }
            for step in self.confirmed
            if step.position in self.files
        ]
        place = {"folder": self.folder, "block": BLOCK, "url": self.commit_url}
        return place | {"commits": commits, "steps": steps}


def history_title(history: History) -> str:
    project = history.project
    if project.name == "project":
        return "Commits of this project"
    return f"{'Releases' if project.of_releases else 'Commits'}: {project.name}"


def _facts(stored: CommitResults) -> dict[str, str]:
    about, params = stored.about.get("series") or {}, stored.header["params"]
    versions = library_versions(stored.current.values())
    facts = {
        "CPU": about.get("cpu") or params.get("cpu"),
        "GPU": about.get("gpu"),
        "Threads": about.get("threads") or "not recorded by plain asv",
        "Profile": profile_of(stored.current.values()),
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
            "notes_of": notes_of,
            "phases": list(BY_NAME),
            "judged": [phase.name for phase in JUDGED],
        }

    def _save(self, name: str, text: str) -> None:
        (path := self._target / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")

    def _write(self, name: str, template: str, **values: Any) -> None:
        root = "../" * name.count("/")
        self._save(
            name, _templates().get_template(template).render(self._shared, root=root, **values)
        )

    def figures(self, series: SeriesPages, block: Block) -> None:
        name = f"{series.folder}/{block.number}.js"
        self._save(name, as_script(name, block.content))

    def _confirmed(self) -> list[tuple[SeriesPages, StepCard]]:
        found = [(series, change) for series in self._all_series for change in series.confirmed]
        return sorted(found, key=lambda each: -each[1].confirmed_at)

    def latest(self, series: SeriesPages) -> set[Picture]:
        """Write the answers and the detail at its latest commit, and return their pictures."""
        name = f"{series.folder}/index.js"
        self._save(name, as_script(name, json.dumps(series.outline())))
        history, position = series.history, max(series.files)
        stored = history.store.read_together(series.files[position])
        assert stored is not None
        shown = []
        for section in sections(stored.current.values(), history.catalogue):
            tables = Tables(section.results)
            shown.append((section, [(f, tables.of(f.phases)) for f in section.findings], tables))
        declared = (name.rpartition(".") for name in history.catalogue)
        workloads = {workload for workload, _, method in declared if method == STEADY.method}
        # The histories of frameworks count too, if they are this machine's.
        alike = [each for each in self._all_series if each.history is not history]
        alike = [series, *(each for each in alike if each.name.machine == series.name.machine)]
        steps = [(each, step) for each in alike for step in each.changes]
        steps = [(each, step) for each, step in steps if step.standing is not Standing.DISMISSED]
        steps.sort(key=lambda each: each[1].standing is not Standing.CONFIRMED)
        values = {
            "series": series,
            "commit": history.commits[position],
            "facts": _facts(stored),
            "profile": profile_of(stored.current.values()),
            "sections": shown,
            "plain_faults": faults_among(
                r for r in stored.current.values() if not r.subject.backend
            ),
            "absent": sorted(workloads - {section.results.workload for section, _, _ in shown}),
            "lately": steps[:LATELY],
            "more_lately": len(steps[LATELY:]),
        }
        self._write(series.page("answers"), "answers.html", **values)
        if series is self._all_series[0]:
            self._write("index.html", "answers.html", **values)
        self._write(series.page("detail"), "detail.html", **values)
        findings = (finding for section, _, _ in shown for finding in section.findings)
        return {finding.picture for finding in findings if finding.picture}

    def overviews(self, strays: list[str], evidence: set[str]) -> None:
        """`evidence` holds the names of the archives that the site carries."""
        first = self._all_series[0] if self._all_series else None
        self._write("changes.html", "changes.html", series=first, strays=strays, evidence=evidence)
        self._write("feed.xml", "feed.xml", confirmed=self._confirmed()[:FEED_LENGTH])
        if first is None:
            self._write("index.html", "empty.html", series=first, strays=strays)
        for name in ("history.html", "commits.html") if first else ():
            self._write(name, name, series=first)
