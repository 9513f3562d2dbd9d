"""Where a repository's package is, and where its workloads can go."""

from pathlib import Path

from ...errors import UserError
from ..git import Git
from ..packaging import package_name

# The first that holds nothing of the user's.
BENCHMARK_FOLDERS = ("benchmarks", "phase_benchmarks")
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
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    folders = {Path(name).parent for name in listed.split("\0") if name}
    below = sorted(f for f in folders if ASIDE.isdisjoint(f.parts) and package_name(root / f))
    if len(below) > 1:
        names = ", ".join(map(str, below))
        raise UserError(f"There are several packages here: {names}. Choose one with --package.")
    return root / below[0] if below else root


def benchmark_folder(root: Path, here: Path, named: str | None) -> Path:
    """asv imports every file there, so it cannot be one that holds other scripts."""
    choices = (
        [_inside(root, here, named, "--benchmarks")]
        if named
        else [root / n for n in BENCHMARK_FOLDERS]
    )
    for folder in choices:
        has_dots = any("." in part for part in folder.relative_to(root).parts)
        if not folder.name.isidentifier() or folder == root or has_dots:
            raise UserError(
                f"--benchmarks {named} must end in a name that Python can import, and have no dot."
            )
        locator = folder / "__init__.py"
        is_ours = locator.is_file() and b"phasebench" in locator.read_bytes()
        if is_ours or not (folder.is_file() or any(folder.rglob("*.py"))):
            return folder
    raise UserError(
        f"{choices[-1]} holds files that asv would run. Name a new folder with --benchmarks."
    )
