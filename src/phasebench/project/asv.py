"""Drives asv through its command line, with a config of its own in a scratch folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import asv_internals
from ..errors import UserError
from ..install import UNFINISHED
from ..pins import wants_gpu
from .config import quoted
from .interpreter import Interpreter
from .layout import INSTALL_SCRIPT, Kind, Project


class Asv:
    """One project's asv, with a scratch folder for its config, machine file and results."""

    def __init__(self, project: Project, scratch: Path) -> None:
        self._project = project
        self.folder = Path(tempfile.mkdtemp(prefix="asv-", dir=scratch))
        self.results, self.log = self.folder / "results", project.state / "asv.log"
        self.variables: dict[str, str] = {}
        self.config = project.config | {
            "repo": str(project.git.root),
            "branches": [project.tip],
            "benchmark_dir": str(project.benchmarks),
            "results_dir": str(self.results),
        }

    def run(self, *arguments: str, tick: Callable[[], None] = lambda: None) -> int:
        config = self.folder / "asv.conf.json"
        config.write_text(json.dumps(self.config))
        asv = [sys.executable, "-P", "-m", asv_internals.__name__, asv_internals.TIED]
        machines = str(self.folder / "machines.json")
        with self.log.open("w") as log:
            # In a session of its own, it outlives whatever kills us for long enough to clear up.
            process = subprocess.Popen(
                [*asv, machines, *arguments, "--config", str(config)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | self.variables,
                start_new_session=True,
            )
        # Leaving this block closes the pipe that keeps it alive.
        with process:
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
                tick()
        return process.returncode

    def failure(self, what: str) -> UserError:
        lines = [line.strip(" ·") for line in self.log.read_text(errors="replace").splitlines()]
        telling = [line for line in lines if re.match(r"phasebench: |ERROR: |\w*Error: ", line)]
        shown = list(dict.fromkeys(telling or filter(None, lines)))[-4:]
        causes = "".join(f"\n  {line[:300]}" for line in shown)
        return UserError(f"{what}:{causes}\nThe whole log is in {self.log}.")


class Environment(Asv):
    """An asv that measures, in an environment that it builds and keeps under `.asv`."""

    def __init__(
        self,
        project: Project,
        scratch: Path,
        interpreter: Interpreter,
        machine: Mapping[str, str],
        name: str,
    ) -> None:
        super().__init__(project, scratch)
        self._interpreter, self._machine = interpreter, machine["machine"]
        # A user's config may build other environments in `.asv/env`.
        self._home = project.state / (
            f"phasebench-{name}" if project.kind is Kind.PACKAGE else name
        )
        self.config |= {"env_dir": str(self._home), "pythons": [interpreter.version]}
        if project.kind is Kind.SUITE:
            # In the command, so that asv installs again when it changes.
            gpu = f"PHASEBENCH_GPU={int(wants_gpu())}"
            command = f"{gpu} python -I {quoted(INSTALL_SCRIPT)} {{build_dir}}"
            self.config["install_command"] = [command]
        # asv looks for pythonX.Y on PATH, even when it runs under that version itself.
        (programs := self.folder / "bin").mkdir()
        (programs / f"python{interpreter.version}").symlink_to(interpreter.path.resolve())
        self.variables["PATH"] = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        machines: dict[str, Any] = {"version": 1, self._machine: machine}
        (self.folder / "machines.json").write_text(json.dumps(machines))

    def _target(self, commit: str) -> list[str]:
        return [f"{commit}^!"]

    def _benchmark(self, commit: str, *options: str, tick: Callable[[], None]) -> int:
        common = ("--no-pull", "--machine", self._machine)
        return self.run("run", *self._target(commit), *common, *options, tick=tick)

    def _verify(self, python: Path, checkout: Path) -> bool:
        """asv trusts its own note of what is installed. The script looks, and repairs."""
        if self._project.kind is Kind.PACKAGE:
            return True
        arguments: list[Path | str] = [checkout]
        if self._project.kind is Kind.FRAMEWORK:
            arguments = [self._project.state / "suite", "--framework", checkout]
        with self.log.open("a") as log:
            command = list(map(str, [python, "-I", INSTALL_SCRIPT, *arguments]))
            return not subprocess.call(command, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

    def install(self, commit: str) -> Path:
        """Build the environment if need be, put the commit in it, and return its interpreter."""
        for marker in list(self._home.glob(f"*/{UNFINISHED}")):
            shutil.rmtree(marker.parent)
        code = self._benchmark(commit, "--bench=just-discover", tick=lambda: None)
        # When one commit does not install, asv tries another and reports success.
        found = asv_internals.find_install(self._home, self._interpreter.version, commit)
        if code or found is None:
            raise self.failure(f"Commit {commit[:8]} could not be installed")
        if not self._verify(*found):
            raise self.failure(f"The environment does not match commit {commit[:8]}")
        return found[0]

    def measure(self, commit: str, pattern: str, tick: Callable[[], None]) -> None:
        options = ("--record-samples", "--attribute=rounds=1", f"--bench={pattern}")
        # 2 means that some cell failed, and the journal says which.
        if self._benchmark(commit, *options, tick=tick) not in (0, 2):
            raise self.failure("asv could not run the benchmarks")


class CurrentEnvironment(Environment):
    """The interpreter's own environment, in which nothing is built or installed."""

    def _target(self, commit: str) -> list[str]:
        return [f"--environment=existing:{self._interpreter.path}", f"--set-commit-hash={commit}"]
