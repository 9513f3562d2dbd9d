"""asv's own pages, made safe to publish and linked with ours.

asv puts names into its pages as HTML. So it is given results whose machine fields are escaped,
and the names that it takes from git and from the benchmarks are escaped in what it writes.
"""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ...asv.publish import publish
from ...project.history import History
from ...results.store import CATALOGUE, MACHINE
from .scripts import local_name

ENTITIES = str.maketrans({"<": "&lt;", ">": "&gt;", '"': "&quot;", "&": "&amp;"})
CDN_LINK = re.compile(
    r'(src|href)="(https://[^"]+\.(?:js|css))"(?:\s+(?:integrity|crossorigin)="[^"]*")*'
)
UNESCAPE = '<script src="../static/viewer.js"></script>'
FIRST_TAB = '<li id="nav-li-" '
OUR_TABS = (
    '<li><a href="../index.html">Answers</a></li><li><a href="../changes.html">Changes</a></li>'
)


def escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {escaped(key): escaped(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [escaped(inner) for inner in value]
    return value.translate(ENTITIES) if isinstance(value, str) else value


def commit_url(history: History) -> str:
    """What goes before a hash. Anything but a web address could run as a script."""
    project = history.project
    url = str(project.config.get("show_commit_url") or project.git.commit_url())
    return url if re.fullmatch(r"https?://[^\s\"'<>]+", url) else ""


class Viewer:
    """Collects one history's sound result files, and has asv publish them."""

    def __init__(self, history: History, scratch: Path) -> None:
        self._history, self._results = history, Path(tempfile.mkdtemp(dir=scratch), "results")
        self._results.mkdir()
        # Parameter values are in the result files too, and the two must go on matching.
        self._catalogue = {n: about for n, about in history.catalogue.items() if escaped(n) == n}
        self._odd_values = any(
            escaped(about["params"]) != about["params"] for about in self._catalogue.values()
        )
        self.empty = True

    def add(self, path: Path, header: dict[str, Any]) -> None:
        folder = self._results / path.parent.name
        if not folder.exists():
            folder.mkdir()
            # The same fields are in every result file, so a lost machine file costs nothing.
            machine = self._history.store.machine(folder.name) or header["params"]
            named = machine | {"machine": header["params"].get("machine"), "version": 1}
            (folder / MACHINE).write_text(json.dumps(escaped(named)))
        if self._odd_values or escaped(header) != header:
            (folder / path.name).write_text(json.dumps(escaped(json.loads(path.read_bytes()))))
        else:
            (folder / path.name).symlink_to(path.resolve())
        self.empty = not self._catalogue

    def publish(self, target: Path, local_scripts: bool) -> None:
        project, catalogue = self._history.project, escaped(self._catalogue) | {"version": 2}
        (self._results / CATALOGUE).write_text(json.dumps(catalogue))
        config = {
            **{name: v for name, v in project.config.items() if name not in ("plugins", "dvcs")},
            "repo": str(project.git.root),
            "branches": [project.tip],
            "results_dir": str(self._results),
            "html_dir": str(target),
            "project": escaped(str(project.config.get("project", "project"))),
            "project_url": "../index.html",
            "show_commit_url": commit_url(self._history) or "#",
        }
        publish(config, self._results.parent, project.state / "asv.log")
        index = json.loads((target / "index.json").read_bytes())
        (target / "index.json").write_text(json.dumps(index | {"tags": escaped(index["tags"])}))
        for page in target.glob("*.html"):
            text = page.read_text(encoding="utf-8")
            if FIRST_TAB in text:
                text = text.replace(FIRST_TAB, OUR_TABS + FIRST_TAB)
                text = text.replace("</head>", f"{UNESCAPE}</head>")
            if local_scripts:
                text = CDN_LINK.sub(lambda m: f'{m[1]}="../static/asv/{local_name(m[2])}"', text)
            page.write_text(text, encoding="utf-8")
        shutil.rmtree(self._results.parent)
