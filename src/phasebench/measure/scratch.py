"""The folder that all processes of one run share, and the plan that `phasebench run` puts in it."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Scratch:
    cells: Path
    journal: Path
    # asv's names of the phases to measure. Under plain asv there is none, and the profile decides.
    plan: frozenset[str] | None = None

    @classmethod
    def planned(cls, folder: Path, names: Iterable[str] | None = None) -> "Scratch":
        """Read the plan in a folder, after writing it if names are given."""
        file = folder / "plan.json"
        if names is not None:
            folder.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(list(names)))
        plan = frozenset(json.loads(file.read_text()))
        return cls(folder / "cells", folder / "journal.jsonl", plan)

    @classmethod
    def of_plain_asv(cls) -> "Scratch":
        asv = next(
            parent
            for parent in psutil.Process().parents()
            if not any(part.endswith("asv/benchmark.py") for part in parent.cmdline())
        )
        state = Path(os.environ.get("ASV_CONF_DIR") or asv.cwd()) / ".asv"
        commit = os.environ.get("ASV_COMMIT", "existing")
        journal = state / "results" / "journal" / f"{commit}.jsonl"
        return cls(claim(state, asv) / f"{commit}-{os.environ.get('ASV_ENV_NAME', '')}", journal)
