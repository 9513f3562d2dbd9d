"""The asv command that started this process, and where it keeps its results."""

import os
import pickle
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

import psutil

from ..engine import scratch
from ..results.files import Columns, ResultFile, file_name, write_bytes
from ..results.result import Subject


def _config_in(folder: Path, asv: psutil.Process) -> Path:
    parser = ArgumentParser(add_help=False)
    parser.add_argument("--config", default="asv.conf.json")
    path = folder / Path(parser.parse_known_args(asv.cmdline())[0].config).name
    return path if path.exists() else path.with_suffix(".jsonc")


@dataclass(frozen=True)
class Invocation:
    project: Path  # the folder of the config
    scratch: Path  # it lasts as long as the command
    results: Path
    machine: str  # asv's name for it

    @classmethod
    def current(cls) -> "Invocation":
        asv = next(
            parent
            for parent in psutil.Process().parents()
            if not any(part.endswith("asv/benchmark.py") for part in parent.cmdline())
        )
        project = Path(os.environ.get("ASV_CONF_DIR") or asv.cwd())
        folder = scratch.claim(project / ".asv", asv)
        # Reading the config is slow, and asv starts a process for every cell.
        kept = folder / "invocation"
        if not kept.exists():
            import json5

            config = json5.loads(_config_in(project, asv).read_text(encoding="utf-8"))
            results = project / config.get("results_dir", "results")
            # asv describes its machine anew as a command starts, and tells benchmarks nothing.
            described = sorted(results.glob("*/machine.json"), key=os.path.getmtime)
            machine = described[-1].parent.name if described else ""
            write_bytes(kept, pickle.dumps(cls(project, folder, results, machine)))
        invocation: Invocation = pickle.loads(kept.read_bytes())
        return invocation

    @property
    def commit(self) -> str:
        return os.environ.get("ASV_COMMIT", "existing")

    @property
    def file(self) -> Path:
        """The result file that asv is about to write, from the results folder."""
        header = {"commit_hash": self.commit, "env_name": os.environ.get("ASV_ENV_NAME", "")}
        return Path(self.machine, file_name(header))

    def stored(self, subject: Subject, version: str) -> Columns:
        """Return what that file holds already about this phase of this cell."""
        if not (self.results / self.file).exists():
            return {}
        row = ResultFile.read(self.results / self.file).rows.get(subject.method)
        if row is None or row.shared.get("version") != version:
            return {}
        return row.cells.get(subject.asv_params, {})
