"""Reads the exact framework pins that belong to a commit."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..backends.catalogue import FRAMEWORKS
from ..backends.framework import BASE_PINS
from ..errors import UserError
from ..model.machine import wants_gpu

SUITE = "src/phasebench_suite"
PINS = f"{SUITE}/pins"
ANSWERS = f"{SUITE}/answers"
OLDER_PYTHON = "older-python.pins"


def frameworks_loading(package: str) -> set[str]:
    claimed = {
        name for name, framework in FRAMEWORKS.items() if package.startswith(framework.loads)
    }
    return claimed or set(FRAMEWORKS)


def by_environment(frameworks: Iterable[str] = FRAMEWORKS) -> dict[str, list[str]]:
    """Group the frameworks that can be installed here. Those that share have the key ""."""
    found: dict[str, list[str]] = {"": []}
    for name in sorted(name for name in frameworks if not FRAMEWORKS[name].obstacle()):
        key = name if FRAMEWORKS[name].own_environment else ""
        found.setdefault(key, []).append(name)
    return found


def files_to_install(frameworks: Iterable[str]) -> list[str]:
    """Return the pin files of frameworks that share one environment."""
    chosen = [FRAMEWORKS[name] for name in frameworks]
    names = [framework.pin_file for framework in chosen]
    names += [each.gpu_pin_file for each in chosen if each.gpu_pin_file and wants_gpu()]
    names.sort()
    if not any(framework.own_environment for framework in chosen):
        names.insert(0, BASE_PINS)
    return list(dict.fromkeys(names))


def lines_of(content: bytes) -> list[str]:
    """Return the lines without their comments."""
    text = content.decode("utf-8-sig", "replace")
    return [line.partition("#")[0].strip() for line in text.splitlines()]


def parse(content: bytes, source: str) -> list[Requirement]:
    requirements = []
    for number, text in enumerate(lines_of(content), 1):
        if not text:
            continue
        try:
            requirement = Requirement(text)
            exact = [clause.operator for clause in requirement.specifier] == ["=="]
        except InvalidRequirement:
            exact = False
        if not exact or "*" in str(requirement.specifier):
            raise UserError(
                f"{source}, line {number}: {text!r} is not an exact pin. Write NAME==VERSION, "
                "with an optional marker after a semicolon, and save the file as UTF-8."
            )
        requirements.append(requirement)
    return requirements


def markers_of(python: str) -> dict[str, str]:
    """Return what a requirement's markers need to know of a Python such as "3.12"."""
    return {"python_version": python, "python_full_version": f"{python}.0"}


def applicable(requirements: Iterable[Requirement], python: str | None = None) -> dict[str, str]:
    """Return each package's version here, for a Python such as "3.12" or the running one."""
    markers = markers_of(python) if python else None
    found: dict[str, str] = {}
    for requirement in requirements:
        if requirement.marker is None or requirement.marker.evaluate(markers):
            name = canonicalize_name(requirement.name)
            version = next(iter(requirement.specifier)).version
            if found.setdefault(name, version) != version:
                raise UserError(
                    f"{name} is pinned to both {found[name]} and {version} in {PINS}. "
                    "Remove one, or give them markers that exclude each other."
                )
    return found


def versions(
    files: Mapping[str, bytes], frameworks: Iterable[str], python: str | None
) -> dict[str, str]:
    """Return the versions of one environment's packages. `files` are by name."""

    def read(*names: str) -> dict[str, str]:
        return applicable((pin for n in names for pin in parse(files.get(n, b""), n)), python)

    names = files_to_install(frameworks)
    older = read(OLDER_PYTHON) if BASE_PINS in names else {}
    return {package: older.get(package, version) for package, version in read(*names).items()}


def install_step(
    checkout: Path, frameworks: Sequence[str], python: str | None, alone: bool = False
) -> list[str]:
    """No dependencies are installed: the pins are complete, and PyPI lacks nabla's own.

    `alone` leaves out the pins that these frameworks do not load.
    """
    files = {path.name: path.read_bytes() for path in (checkout / PINS).glob("*.*")}
    wanted = [
        f"{name}=={version}"
        for name, version in sorted(versions(files, frameworks, python).items())
        if not (alone and frameworks_loading(name).isdisjoint(frameworks))
    ]
    return ["--no-deps", *wanted] if wanted else []
