"""Finds what to measure: the checkout around a folder, or else the installed suite."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import json5
import psutil
from filelock import FileLock, Timeout

from ..errors import UserError
from ..measure import scratch
from ..pins import SUITE
from .git import Git

INSTRUMENT = Path(__file__).resolve().parents[1]
CONFIG = "asv.conf.json"


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json5.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is not JSON in UTF-8: {error}. Correct it.") from None
    if not isinstance(config, dict):
        raise UserError(f"{path} must hold one JSON object. Restore it from git.")
    return config


def _bundle() -> Path:
    """Where `benchmarks/` and the config are: the source tree if installed editable."""
    source = INSTRUMENT.parents[1]
    return source if (source / CONFIG).exists() else INSTRUMENT.with_name("phasebench_bundle")


def _commit_installed_suite(git: Git) -> None:
    """asv measures commits, so each installed build of the suite becomes one."""
    target = git.root / SUITE
    shutil.rmtree(target, ignore_errors=True)
    source = INSTRUMENT.with_name(target.name)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    git("init", "--quiet")
    git("add", "--all", "--force")
    if git("status", "--porcelain"):
        settings = ("user.name=phasebench", "user.email=", "commit.gpgsign=0", "core.hooksPath=")
        options = [word for setting in settings for word in ("-c", setting)]
        git(*options, "commit", "--quiet", "--message=The installed suite")


@dataclass(frozen=True)
class Project:
    state: Path  # .asv
    git: Git
    benchmarks: Path
    config: dict[str, Any]
    managed: bool  # whether phasebench owns the repository

    @classmethod
    def find(cls, start: Path) -> "Project":
        for folder in (start, *start.parents):
            if (folder / CONFIG).exists():
                config = _read_config(folder / CONFIG)
                benchmarks = folder / config.get("benchmark_dir", "benchmarks")
                return cls(folder / ".asv", Git(folder), benchmarks, config, managed=False)
        state, bundle = start / ".asv", _bundle()
        config = _read_config(bundle / CONFIG)
        return cls(state, Git(state / "suite"), bundle / "benchmarks", config, managed=True)

    @property
    def results(self) -> Path:
        return self.state / "results"

    @property
    def html(self) -> Path:
        return self.state / "html"

    @contextmanager
    def claim(self) -> Iterator[Path]:
        """Sole use of the environments and results, and a scratch folder for that long."""
        self.state.mkdir(exist_ok=True)
        lock = FileLock(self.state / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"Another phasebench is at work in {self.state}, and the two would disturb each "
                "other's timings. Wait for it to end."
            ) from None
        folder = scratch.claim(self.state, psutil.Process())
        try:
            if self.managed:
                _commit_installed_suite(self.git)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.release()
