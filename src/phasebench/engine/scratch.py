"""The folder in which one command keeps what it needs only while it runs."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil


def _owner_name(process: psutil.Process) -> str:
    return f"{process.pid}-{int(process.create_time())}"


def claim(state: Path, owner: psutil.Process) -> Path:
    """The owner's folder under `.asv/scratch`. Those of dead owners are cleared away."""
    folder = state / "scratch" / _owner_name(owner)
    if not folder.exists():
        for other in folder.parent.glob("[0-9]*-*"):
            with suppress(psutil.NoSuchProcess):
                if _owner_name(psutil.Process(int(other.name.partition("-")[0]))) == other.name:
                    continue
            shutil.rmtree(other, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
    return folder
