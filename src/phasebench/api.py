"""`run`, `compare` and `load`: the commands, for a script or a notebook."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from .analysis.verdict import Comparison
from .errors import UserError
from .model.redaction import without_secrets
from .project.config import config_in
from .project.layout import Project
from .report.measurements import Measurements
from .report.reporter import TerminalReporter
from .results.rows import row_with_samples
from .session import compare as comparing
from .session import run as running
from .session.options import CompareOptions, Options, RunOptions
from .session.reporter import Reporter
from .session.stored import find_results, project_rows, store_rows

Texts = str | Sequence[str]
Kind = TypeVar("Kind", bound=Options)


class WarningReporter(Reporter):
    def warn(self, text: str) -> None:
        warnings.warn(without_secrets(text), stacklevel=2)

    def error(self, text: str) -> None:
        self.warn(text)


def _reporter(progress: bool) -> Reporter:
    return TerminalReporter() if progress else WarningReporter()


def _listed(texts: Texts) -> list[str]:
    if isinstance(texts, str):
        return [texts]
    listed = list(texts) if isinstance(texts, Iterable) else [texts]
    if not all(isinstance(each, str) for each in listed):
        raise UserError(
            f"{texts!r} is not a text or a list of texts. Give it as the command would."
        )
    return listed


def _folder(name: str | Path) -> Path:
    folder = Path(name).expanduser().resolve()
    if not folder.is_dir():
        raise UserError(f"{name} is not a folder. Name the project's folder, or one inside it.")
    return folder


def _as_its_flag_gives_it(name: str, given: Any, default: object) -> Any:
    if name == "shard":
        return "/".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    if default == () and isinstance(given, Mapping):
        return [f"{key}={value}" for key, value in given.items()]
    if default == ():
        return _listed(given)
    return str(given) if isinstance(given, Path) else given


def _options(kind: type[Kind], project: str | Path, keywords: Mapping[str, Any]) -> Kind:
    defaults = {each.name: each.default for each in fields(kind)}
    given = {
        name: _as_its_flag_gives_it(name, value, defaults.get(name))
        for name, value in keywords.items()
        if value is not None
    }
    return kind(project=_folder(project), **given)


def run(
    range: str | None = None, *, project: str | Path = ".", progress: bool = False, **keywords: Any
) -> Measurements:
    """Measure a commit (HEAD by default) or a range of them, as `phasebench run` does.

    The keywords are the command's options. `project` names the project's folder, and `progress`
    prints the command's progress and tables. With `here`, the working tree is measured in the
    current environment, and nothing is kept.

        measured = phasebench.run(here=True, bench="steady")
        pandas.DataFrame(measured.results)

    A cell that fails is a row with its `status` and `reason`. `UserError` is raised where the
    command would stop with a message, and if a commit could not be installed.
    """
    options = _options(RunOptions, project, {"range": range, **keywords})
    reporter = _reporter(progress)
    recorded = running.run(options, reporter)
    if recorded.results and not (options.here or options.no_site):
        # Only now, because its libraries are slow to import.
        from .report.site.build import build_site

        build_site(recorded.project, reporter)
    if recorded.uninstallable:
        raise UserError("\n".join(recorded.uninstallable.values()))
    return Measurements.of(recorded, row_with_samples)


def compare(
    base: str | None = None,
    head: str | None = None,
    *,
    project: str | Path = ".",
    progress: bool = False,
    **keywords: Any,
) -> Comparison:
    """Say whether `head` is slower than `base`, as `phasebench compare` does.

    The keywords are the command's options, with `with_packages` for `--with`. `threshold` and
    `limit` are in percent, by phase. `project` names the project's folder, and `progress` prints
    how it goes.

        comparison = phasebench.compare("main", here=True, threshold={"steady": 5})
        assert comparison.verdict == "pass", comparison.summary

    The comparison has the fields of the command's JSON, such as `verdict` and `cells`. `UserError`
    is raised where the command's verdict would be `error`.
    """
    options = _options(CompareOptions, project, {"base": base, "head": head, **keywords})
    return comparing.compare(options, _reporter(progress))


def load(folder: str | Path = ".") -> list[dict[str, Any]]:
    """Return every stored result of a project, or of a results folder, as a row.

    The rows are those of `phasebench export`, except that `samples` holds the samples themselves.

        pandas.DataFrame(phasebench.load("my-project"))
    """
    path, reporter = _folder(folder), WarningReporter()
    if config_in(path) or (path / ".asv").is_dir():
        return list(project_rows(Project.find(path), reporter, row_with_samples))
    return list(store_rows(find_results(path, reporter), row_with_samples))
