"""Keeps a worker from running what a file of the working tree held before its latest edit.

Python goes by a file's size and by the whole second in which it was written. A script that edits
and measures in turn can change neither.
"""

from contextlib import suppress

from .git import NO_REPOSITORY
from .layout import Project


def drop_outdated_bytecode(project: Project) -> None:
    # An unpacked copy of the suite is no repository.
    names = project.git.working_files("*.py", accepted=(0, NO_REPOSITORY))
    files = [project.git.root / name for name in names]
    # git may ignore the benchmarks.
    for folder in {file.parent for file in (*files, *project.benchmarks.rglob("*.py"))}:
        for bytecode in folder.glob("__pycache__/*.pyc"):
            source = folder / f"{bytecode.name.partition('.')[0]}.py"
            with suppress(OSError):
                if source.stat().st_mtime_ns > bytecode.stat().st_mtime_ns:
                    bytecode.unlink()
