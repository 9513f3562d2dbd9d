"""Reads the exact framework pins that belong to a commit."""

import os
import platform
import sys
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from .errors import UserError

SUITE = "src/phasebench_suite"
PINS = f"{SUITE}/pins"
BASE_FILE, NABLA_FILE, GPU_FILE = (f"requirements{part}.txt" for part in ("", "-nabla", "-gpu"))


def max_has_a_build() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    library, version = platform.libc_ver()
    return (
        platform.machine() in ("x86_64", "aarch64")
        and library == "glibc"
        and Version(version) >= Version("2.34")
    )


def wants_gpu() -> bool:
    return os.environ.get("PHASEBENCH_GPU") == "1"


def files_to_install() -> list[str]:
    return [BASE_FILE] + [NABLA_FILE] * max_has_a_build() + [GPU_FILE] * wants_gpu()


def parse(content: bytes, source: str) -> list[Requirement]:
    # Windows PowerShell redirects output as UTF-16, and pip accepts that.
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    requirements = []
    for number, line in enumerate(content.decode(encoding, "replace").splitlines(), 1):
        if not (text := line.partition("#")[0].strip()):
            continue
        try:
            requirement = Requirement(text)
            exact = [clause.operator for clause in requirement.specifier] == ["=="]
        except InvalidRequirement:
            exact = False
        if not exact or "*" in str(requirement.specifier):
            raise UserError(
                f"{source}, line {number}: {text!r} is not an exact pin. Write NAME==VERSION, "
                "with an optional marker after a semicolon."
            )
        requirements.append(requirement)
    return requirements


def applicable(requirements: Iterable[Requirement], python: str | None = None) -> dict[str, str]:
    """Each package's version on this platform, for a Python such as "3.12" or the running one."""
    markers = {"python_version": python, "python_full_version": f"{python}.0"} if python else None
    versions: dict[str, str] = {}
    for requirement in requirements:
        if requirement.marker is None or requirement.marker.evaluate(markers):
            name = canonicalize_name(requirement.name)
            version = next(iter(requirement.specifier)).version
            if versions.setdefault(name, version) != version:
                raise UserError(
                    f"{name} is pinned to both {versions[name]} and {version} in {PINS}. "
                    "Remove one, or give them markers that exclude each other."
                )
    return versions
