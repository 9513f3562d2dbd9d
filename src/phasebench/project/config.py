"""Finds and reads an asv config."""

import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import json5

from ..asv.internals import Matrix, environments_in
from ..errors import UserError
from ..model.settings import LONGEST_DEADLINE
from .git import Git

CONFIG = "asv.conf.json"
# asv would install its newest runner, and the runner's versions time differently.
RUNNER_PIN = {"pip+asv_runner": ["0.3.2"]}
COMMANDS = ("build_command", "install_command", "uninstall_command")
TEXTS = ("project", "repo", "repo_subdir", "benchmark_dir", "results_dir", "show_commit_url")
NUMBERS = ("version", "install_timeout", "build_cache_size", "default_benchmark_timeout")
# These say what a commit is installed with.
INSTALLING = (*COMMANDS, "matrix", "include", "exclude", "phasebench")
# What the settings that phasebench relies on must be: in words, as types, and their names.
KINDS = (
    ("text", (str,), TEXTS),
    ("a list of commands", (list, str), COMMANDS),
    ("a number, without quotes", (int, float), NUMBERS),
    ("an object", (dict,), ("matrix", "phasebench")),
)


def config_in(folder: Path) -> Path | None:
    return next((path for name in (CONFIG, f"{CONFIG}c") if (path := folder / name).exists()), None)


def _tracked_config(root: Path) -> Path | None:
    """Return the repository's only one. Several may be the data of its tests."""
    patterns = f":(glob)**/{CONFIG}", f":(glob)**/{CONFIG}c"
    with suppress(UserError):
        files = [root / name for name in Git(root).working_files(*patterns, untracked=False)]
        return files[0] if len(files) == 1 and files[0].exists() else None
    return None


def find_config(start: Path) -> Path | None:
    """Look in this folder and above, and then below the root, where many projects keep it."""
    for folder in (start, *start.parents):
        if found := config_in(folder):
            return found
        if (folder / ".git").exists():
            own = [sub for sub in sorted(folder.glob("[!.]*/")) if not (sub / ".git").exists()]
            return next(filter(None, map(config_in, own)), None) or _tracked_config(folder)
    return None


def other_configs(root: Path) -> list[str]:
    """Return the repository's files that seem to be configs, whatever their names."""
    keys = '"(benchmark_dir|environment_type)"'
    return Git(root).files_with(keys, "*.json", "*.json[c.]*", untracked=False)


def _matrix_sections(config: dict[str, Any]) -> dict[str, Any]:
    """asv also takes a matrix that lists requirements directly."""
    matrix: dict[str, Any] = config.get("matrix", {})
    return matrix if matrix.keys() <= set(Matrix._fields) else {"req": matrix}


def read_config(path: Path) -> dict[str, Any]:
    return parse_config(path.read_bytes(), path)


def parse_config(content: bytes, path: object) -> dict[str, Any]:
    try:
        config = json5.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None
    except ValueError as error:
        cause = str(error).replace("<string>:", "line ")
        raise UserError(f"{path} is not JSON: {cause}. Correct it.") from None
    if not isinstance(config, dict):
        raise UserError(f"{path} must hold one JSON object. Restore it from git.")
    config = {key: value for key, value in config.items() if value is not None}
    for words, kind, keys in KINDS:
        for key in keys:
            if key in config and not isinstance(config[key], kind):
                raise UserError(f'"{key}" in {path} is {config[key]!r}. Make it {words}.')
    for name, section in _matrix_sections(config).items():
        if not isinstance(section, dict):
            raise UserError(
                f'"{name}" in the "matrix" of {path} is {section!r}. Make it an object, as in '
                '{"jax": []}.'
            )
    if not 0 < config.get("install_timeout", 1) <= LONGEST_DEADLINE:
        raise UserError(
            f'"install_timeout" in {path} must be from 1 to {LONGEST_DEADLINE} seconds.'
        )
    return config


def _environments(config: dict[str, Any], python: str) -> list[tuple[str, Matrix]]:
    named = config.get("pythons", [python])
    return environments_in(config, list(map(str, named if isinstance(named, list) else [named])))


def first_environment(config: dict[str, Any], python: str, with_numpy: bool) -> Matrix:
    """Return the config's first for this Python. Failing that, pins for another may not install."""
    every = _environments(config, python) or [(python, Matrix({}, {}, {}))]
    first_by_python = dict(reversed(every))
    if python in first_by_python:
        found = first_by_python[python]
    else:
        found = min((each for _, each in every), key=lambda each: sum(map(bool, each.req.values())))
    named = {name.removeprefix("pip+").lower().replace("-", "_"): name for name in found.req}
    # Only asv's own processes need its runner.
    found.req.pop(named.get("asv_runner", ""), None)
    if with_numpy and "numpy" not in named:
        found.req["pip+numpy"] = ""
    return found


def pythons_of(config: dict[str, Any], running: str) -> list[str]:
    return list(dict.fromkeys(python for python, _ in _environments(config, running)))


def departures(config: dict[str, Any], python: str) -> list[str]:
    """Return what a config asks for that phasebench does otherwise."""
    found = []
    if (kind := config.get("environment_type") or "virtualenv") not in ("virtualenv", "uv"):
        found.append(
            f"The asv config asks for {kind}. phasebench makes a virtual environment instead, and "
            "installs the matrix from your pip's index."
        )
    if len(_environments(config, python)) > 1:
        found.append(
            "The asv config has several environments. phasebench measures one: the first for its "
            "Python, or else the one with the fewest pins."
        )
    if re.search(r"://|@.*:", config.get("repo", "")):
        found.append(
            'The asv config names an address as its "repo". phasebench measures the commits of '
            "the repository that the config is in."
        )
    return found


def values_of_asv(
    config: dict[str, Any], folder: Path, environment: Path, commit: str
) -> dict[str, str]:
    """Return what asv fills into a command, for the config in this folder."""
    return {
        "project": str(config.get("project", "project")),
        "conf_dir": str(folder),
        "env_name": environment.name,
        "env_dir": str(environment),
        "env_type": "virtualenv",
        "commit": commit,
    }


def as_variables(values: dict[str, str]) -> dict[str, str]:
    return {"ASV": "true"} | {f"ASV_{name.upper()}": each for name, each in values.items() if each}


def quoted(path: Path) -> str:
    """Return the path as a word of a command that asv splits like a shell and then formats."""
    return shlex.quote(str(path)).replace("{", "{{").replace("}", "}}")
