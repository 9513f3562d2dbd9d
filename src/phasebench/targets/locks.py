"""Has a project's own tool say exactly what to install, in the standard form of pylock.toml.

That names each file with its address and hash, so no index can put another in its place.
"""

import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w
from packaging.markers import Marker
from packaging.utils import canonicalize_name

from ..model.source import digest_of
from ..project import pyproject
from ..project.packaging import Packaging, among
from ..project.pins import markers_of
from ..project.pyproject import PYLOCK, PYPROJECT, parse_toml, read_pyproject, read_toml, tool_table
from .environments import BY_POETRY, LOCKED, Environments
from .installer import PROJECT_LINK, run_install_step, run_poetry, run_uv

MEMBERS = "members.json"
# The first that can export pylock.toml. PDM does not start with its dependencies' newest releases.
POETRY, PDM = ["poetry>=2.3", "poetry-plugin-export>=1.10"], ["pdm[locked]>=2.25"]
Exporter = Callable[[Environments, Path, Packaging], str]


@dataclass(frozen=True)
class Resolved:
    folder: Path  # it holds a pylock.toml of the packages from outside the commit
    step: list[str]  # it installs those
    identity: str
    names: frozenset[str]
    members: list[Path]  # the commit's other packages that the project needs


def _flags(option: str, names: Iterable[str]) -> list[str]:
    return [f"--{option}={name}" for name in names]


def _tool(environments: Environments, name: str, requirements: list[str]) -> Path:
    return environments.with_packages([requirements], None, [], name).with_name(name)


def _export_uv_lock(environments: Environments, source: Path, packaging: Packaging) -> str:
    chosen = [*_flags("extra", packaging.extras), *_flags("group", packaging.groups)]
    options = ["--frozen", "--no-default-groups", "--format=pylock.toml", *chosen]
    return run_uv(["export", *options], environments.interpreter, source)


def _resolve_with_uv(environments: Environments, source: Path, packaging: Packaging) -> str:
    """Unlike pip, it knows the workspace's members, and the indexes that the project names."""
    options = [PYPROJECT, "--format=pylock.toml", *_flags("extra", packaging.extras)]
    own = among(packaging.groups, pyproject.declared_groups(source))
    for group in packaging.groups:
        folder = source if group in own else pyproject.workspace_root(source) or source
        options.append(f"--group={folder / PYPROJECT}:{group}")
    return run_uv(["pip", "compile", *options], environments.interpreter, source)


def _export_poetry(environments: Environments, source: Path, packaging: Packaging) -> str:
    tool = _tool(environments, "poetry", POETRY)
    lock = source / pyproject.POETRY_LOCK
    original = source / "phasebench-original.lock"
    if lock.exists():
        shutil.copy2(lock, original)
    try:
        # This keeps the locked versions, and brings an older file into the form that exports.
        if read_toml(lock).get("metadata", {}).get("lock-version", "") < "2.1":
            run_poetry([str(tool), "lock"], tool.parents[1], source)
        chosen = [*_flags("extras", packaging.extras), *_flags("with", packaging.groups)]
        command = [str(tool), "export", "--format=pylock.toml", *chosen]
        return run_poetry(command, tool.parents[1], source)
    finally:
        lock.unlink(missing_ok=True)
        if original.exists():
            original.rename(lock)


def _poetry_step(environments: Environments, packaging: Packaging) -> list[str]:
    poetry = str(_tool(environments, "poetry", POETRY))
    chosen = [*_flags("extras", packaging.extras), *_flags("only", ["main", *packaging.groups])]
    return [BY_POETRY, poetry, "install", "--no-root", "--no-directory", *chosen]


def _export_pdm(environments: Environments, source: Path, packaging: Packaging) -> str:
    pdm = _tool(environments, "pdm", PDM)
    variables = {"PDM_CHECK_UPDATE": "false", "PDM_PYTHON": str(pdm.with_name("python"))}
    return run_install_step([pdm, "export", "--format=pylock"], source, variables)


def _read_pylock(environments: Environments, source: Path, packaging: Packaging) -> str:
    return tomli_w.dumps(read_toml(source / PYLOCK))


EXPORTERS: dict[str, Exporter] = {
    pyproject.UV_LOCK: _export_uv_lock,
    pyproject.POETRY_LOCK: _export_poetry,
    pyproject.PDM_LOCK: _export_pdm,
    PYLOCK: _read_pylock,
}


def _exporter_without_lock(source: Path, packaging: Packaging) -> Exporter | None:
    """Return None if pip can tell what the project needs."""
    poetry, is_package = tool_table(source, "poetry"), pyproject.is_package(source)
    if poetry and (packaging.groups or "source" in poetry or not is_package):
        return _export_poetry
    is_for_uv = pyproject.uv_settings(source) or not is_package
    if pyproject.workspace_root(source) or (is_for_uv and "project" in read_pyproject(source)):
        return _resolve_with_uv
    return None


def _selection(lock: dict[str, Any], packaging: Packaging) -> tuple[list[str], list[str]]:
    """Return the extras and groups to take from a lock that offers a choice."""
    groups = [
        *lock.get("default-groups", ()),
        *among(packaging.groups, lock.get("dependency-groups", ())),
    ]
    return list(among(packaging.extras, lock.get("extras", ()))), groups


def _write_export(text: str, source: Path, python: str, chosen: Packaging, folder: Path) -> None:
    """Set the commit's own packages apart, so that commits can share an environment."""
    lock = parse_toml(text.encode(), f"The exported {PYLOCK}")
    extras, groups = _selection(lock, chosen)
    markers: dict[str, Any] = markers_of(python)
    markers |= {"extras": frozenset(extras), "dependency_groups": frozenset(groups)}
    members, others = [], []
    for package in lock.get("packages", ()):
        if "directory" not in package:
            others.append(package)
        elif "marker" not in package or Marker(package["marker"]).evaluate(markers, "lock_file"):
            members.append(package["directory"]["path"])
        files = [package.get("archive", {}), package.get("sdist", {}), *package.get("wheels", ())]
        for file in (each for each in files if "path" in each):
            file["path"] = str((source / file["path"]).resolve())
    (folder / PYLOCK).write_text(tomli_w.dumps(lock | {"packages": others}), encoding="utf-8")
    (folder / MEMBERS).write_text(json.dumps(members))
    (folder / PROJECT_LINK).symlink_to(source)


def resolve(
    environments: Environments, source: Path, identity: str, packaging: Packaging, lock: Path | None
) -> Resolved | None:
    """Return None for a project without a lock whose requirements pip can read."""
    export = EXPORTERS[lock.name] if lock else _exporter_without_lock(source, packaging)
    if export is None:
        return None

    def build(folder: Path) -> None:
        text = export(environments, source, packaging)
        _write_export(text, source, environments.version, packaging, folder)

    # Without a lock, the answer changes as new versions are released.
    command_id = "" if lock else environments.command_id
    folder = environments.provide("lock", (source, identity, packaging, lock, command_id), build)
    content = read_toml(folder / PYLOCK)
    names = frozenset(canonicalize_name(package["name"]) for package in content["packages"])
    places = [(source / path).resolve() for path in json.loads((folder / MEMBERS).read_bytes())]
    members = [
        place
        for place in places
        if place != source.resolve() and pyproject.declared_as_package(place) is not False
    ]
    if lock:
        needs: object = content
    else:
        # As with pip, the environment keeps its versions until the requirements change.
        folders = [pyproject.workspace_root(source) or source, source, *places]
        needs = sorted(names), list(map(pyproject.read_pyproject, folders))
    extras, groups = _selection(content, packaging)
    step = [LOCKED, *_flags("extra", extras), *_flags("group", groups)]
    if lock and lock.name == pyproject.POETRY_LOCK:
        step = _poetry_step(environments, packaging)
    return Resolved(folder, step, digest_of((needs, pyproject.uv_settings(source))), names, members)
