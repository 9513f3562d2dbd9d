"""Finds and reads an asv config."""

import shlex
from pathlib import Path
from typing import Any

import json5

from ..asv.internals import Matrix
from ..errors import UserError
from ..model.settings import LONGEST_DEADLINE

CONFIG = "asv.conf.json"
# asv would install its newest runner, and the runner's versions time differently.
RUNNER_PIN = {"pip+asv_runner": ["0.3.2"]}
COMMANDS = ("build_command", "install_command", "uninstall_command")
TEXTS = ("project", "repo", "repo_subdir", "benchmark_dir", "results_dir", "show_commit_url")
# What the settings that phasebench relies on must be: in words, as types, and their names.
KINDS = (
    ("text", (str,), TEXTS),
    ("a list of commands", (list, str), COMMANDS),
    ("a number, without quotes", (int, float), ("version", "install_timeout", "build_cache_size")),
    ("an object", (dict,), ("matrix", "phasebench")),
)


def config_in(folder: Path) -> Path | None:
    return next((path for name in (CONFIG, f"{CONFIG}c") if (path := folder / name).exists()), None)


def find_config(start: Path) -> Path | None:
    """Look in this folder and above, and a level below the root, where many projects keep it."""
    for folder in (start, *start.parents):
        if found := config_in(folder):
            return found
        if (folder / ".git").exists():
            own = [sub for sub in sorted(folder.glob("[!.]*/")) if not (sub / ".git").exists()]
            return next(filter(None, map(config_in, own)), None)
    return None


def _matrix_sections(config: dict[str, Any]) -> dict[str, Any]:
    """asv also takes a matrix that lists requirements directly."""
    matrix: dict[str, Any] = config.get("matrix", {})
    return matrix if matrix.keys() <= set(Matrix._fields) else {"req": matrix}


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = json5.loads(path.read_text(encoding="utf-8-sig"))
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


def _first_values(section: dict[str, Any]) -> dict[str, str]:
    first = {name: (v or [""])[0] if isinstance(v, list) else v for name, v in section.items()}
    return {name: str(value) for name, value in first.items() if value is not None}


def first_environment(config: dict[str, Any], with_numpy: bool) -> Matrix:
    """Return the first value of each entry in the config's matrix."""
    matrix = _matrix_sections(config)
    found = Matrix(*(_first_values(matrix.get(name, {})) for name in Matrix._fields))
    named = {name.removeprefix("pip+").lower().replace("-", "_"): name for name in found.req}
    # Only asv's own processes need its runner.
    found.req.pop(named.get("asv_runner", ""), None)
    if with_numpy and "numpy" not in named:
        found.req["pip+numpy"] = ""
    return found


def quoted(path: Path) -> str:
    """Return the path as a word of a command that asv splits like a shell and then formats."""
    return shlex.quote(str(path)).replace("{", "{{").replace("}", "}}")
