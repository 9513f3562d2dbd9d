"""Where a repository's package is, and where its workloads can go."""

import re
from pathlib import Path

from ...errors import UserError
from ..git import Git
from ..pyproject import is_package, package_name, read_pyproject, tool_table

# The first that holds nothing of the user's, and that breaks no build.
BENCHMARK_FOLDERS = ("benchmarks", "phase_benchmarks", "_phase_benchmarks")
IGNORED_BY_SETUPTOOLS = {"benchmark", "benchmarks", "ci", "scripts", "test", "tests", "tools"}
# A package in one of these is not what the repository is about.
ASIDE = {"docs", "doc", "examples", "example", "tests", "test", "third_party", "vendor"}


def _inside(root: Path, here: Path, name: str, option: str) -> Path:
    if not (folder := (here / name).resolve()).is_relative_to(root):
        raise UserError(f"{option} {name} is outside the repository, which is {root}.")
    return folder


def package_folder(git: Git, here: Path, named: str | None) -> Path:
    root, here = git.root, here.resolve()
    if named:
        if not (folder := _inside(root, here, named, "--package")).is_dir():
            raise UserError(f"--package {named} is not a folder.")
        return folder
    around = (folder for folder in (here, *here.parents) if folder.is_relative_to(root))
    if found := next(filter(package_name, around), None):
        return found
    patterns = [
        f":(glob){'*/' * n}{name}" for n in (1, 2) for name in ("pyproject.toml", "setup.py")
    ]
    folders = {Path(name).parent for name in git.working_files(*patterns)}
    below = sorted(f for f in folders if ASIDE.isdisjoint(f.parts) and package_name(root / f))
    if len(below) > 1:
        names = ", ".join(map(str, below))
        raise UserError(f"There are several packages here: {names}. Choose one with --package.")
    return root / below[0] if below else root


def _would_break_build(folder: Path, source: Path) -> bool:
    """Whether setuptools, left to find a flat project's package, would find this one too."""
    if not folder.is_relative_to(source) or not is_package(source) or (source / "src").is_dir():
        return False
    top = folder.relative_to(source).parts[0]
    backend = read_pyproject(source).get("build-system", {}).get("build-backend", "setuptools")
    scripts = (source / name for name in ("setup.py", "setup.cfg"))
    lists_them = {"packages", "py-modules"} & tool_table(source, "setuptools").keys() or any(
        re.search(rb"packages|py.modules", file.read_bytes()) for file in scripts if file.exists()
    )
    is_inside_package = (source / top / "__init__.py").exists()
    is_ignored = top.startswith("_") or top in IGNORED_BY_SETUPTOOLS
    return backend.startswith("setuptools") and not (lists_them or is_ignored or is_inside_package)


def benchmark_folder(root: Path, here: Path, source: Path, named: str | None) -> Path:
    """asv imports every file there, so it cannot be one that holds other scripts."""
    choices = [root / name for name in BENCHMARK_FOLDERS]
    if named:
        choices = [_inside(root, here, named, "--benchmarks")]
    for folder in choices:
        has_dots = any("." in part for part in folder.relative_to(root).parts)
        if not folder.name.isidentifier() or folder == root or has_dots:
            raise UserError(
                f"--benchmarks {named} must end in a name that Python can import, and have no dot."
            )
        locator = folder / "__init__.py"
        if locator.is_file() and b"phasebench" in locator.read_bytes():
            return folder
        if folder.is_file() or any(folder.rglob("*.py")):
            continue
        if not _would_break_build(folder, source):
            return folder
        if named:
            raise UserError(
                f"setuptools would take {named} for a second package, and no longer build this "
                f"one. Give --benchmarks _{named}, or list your packages in pyproject.toml."
            )
    raise UserError(
        f"{choices[-1]} holds files that asv would run. Name a new folder with --benchmarks."
    )
