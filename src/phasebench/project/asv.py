"""Drives asv through its command line, with a config of its own in a scratch folder."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from .. import asv_internals
from ..errors import UserError
from ..pins import wants_gpu
from .interpreter import Interpreter
from .layout import INSTRUMENT, Project

INSTALL_SCRIPT = INSTRUMENT / "install.py"


def _end_with_descendants(process: "subprocess.Popen[bytes]") -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        for member in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Asv:
    def __init__(
        self,
        project: Project,
        interpreter: Interpreter,
        machine: Mapping[str, str],
        folder: Path,
        environments: str = "env",
    ) -> None:
        self._project, self._interpreter, self._folder = project, interpreter, folder
        self._machine = machine["machine"]
        self._environments = project.state / environments
        self.results = folder / "results"
        self.log = project.state / "asv.log"
        # asv looks for pythonX.Y on PATH, even when it runs under that version itself.
        (folder / "bin").mkdir(parents=True)
        (folder / "bin" / f"python{interpreter.version}").symlink_to(interpreter.path)
        (folder / "machines.json").write_text(json.dumps({"version": 1, self._machine: machine}))

    def _config(self, results: Path) -> Path:
        script = shlex.quote(str(INSTALL_SCRIPT)).replace("{", "{{").replace("}", "}}")
        # In the command, so that asv installs again when it changes.
        gpu = int(wants_gpu())
        config = self._project.config | {
            "repo": str(self._project.git.root),
            "benchmark_dir": str(self._project.benchmarks),
            "env_dir": str(self._environments),
            "results_dir": str(results),
            "html_dir": str(self._folder / "html"),
            "pythons": [self._interpreter.version],
            "install_command": [f"PHASEBENCH_GPU={gpu} python -I {script} {{build_dir}}"],
        }
        path = self._folder / "asv.conf.json"
        path.write_text(json.dumps(config))
        return path

    def _command(self, arguments: list[str], results: Path) -> list[str]:
        asv = [sys.executable, "-P", "-m", asv_internals.__name__]
        machines = str(self._folder / "machines.json")
        return [*asv, machines, *arguments, "--config", str(self._config(results))]

    def _run(
        self,
        command: list[str],
        variables: Mapping[str, str] | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> int:
        path = os.pathsep.join([str(self._folder / "bin"), os.environ.get("PATH", os.defpath)])
        with self.log.open("w") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(variables or {}), "PATH": path},
            )
        try:
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
                tick()
        finally:
            if process.poll() is None:
                _end_with_descendants(process)
        return process.returncode

    def failure(self, what: str) -> UserError:
        lines = [line.strip(" ·") for line in self.log.read_text(errors="replace").splitlines()]
        telling = [line for line in lines if re.match(r"phasebench: |ERROR: |\w*Error: ", line)]
        shown = list(dict.fromkeys(telling or filter(None, lines)))[-4:]
        causes = "".join(f"\n  {line[:300]}" for line in shown)
        return UserError(f"{what}:{causes}\nThe whole log is in {self.log}.")

    def _asv_run(self, commit: str, *options: str) -> list[str]:
        arguments = ["run", f"{commit}^!", "--no-pull", "--machine", self._machine, *options]
        return self._command(arguments, self.results)

    def install(self, commit: str) -> Path:
        """Build the environment if need be, put the commit in it, and return its interpreter."""
        code = self._run(self._asv_run(commit, "--bench=just-discover"))
        # When one commit does not install, asv tries another and reports success.
        version = self._interpreter.version
        found = asv_internals.find_install(self._environments, version, commit)
        if code or found is None:
            raise self.failure(f"Commit {commit[:8]} could not be installed")
        # asv trusts its own note of what is installed. The script looks, and repairs.
        python, checkout = found
        if self._run([str(python), "-I", str(INSTALL_SCRIPT), str(checkout)]):
            raise self.failure(f"The environment does not match commit {commit[:8]}")
        return python

    def measure(
        self,
        commit: str,
        patterns: Iterable[str],
        variables: Mapping[str, str],
        tick: Callable[[], None],
    ) -> None:
        benches = [f"--bench={pattern}" for pattern in patterns]
        command = self._asv_run(commit, "--record-samples", "--attribute=rounds=1", *benches)
        # 2 means that some cell failed, and the journal says which.
        if self._run(command, variables, tick) not in (0, 2):
            raise self.failure("asv could not run the benchmarks")

    def publish(self) -> None:
        """asv deletes its folder first, so it builds elsewhere and the result is moved in."""
        if self._run(self._command(["publish", "--no-pull"], self._project.results)):
            raise self.failure("The results are saved, but asv could not build the site")
        with suppress(FileNotFoundError):
            self._project.html.rename(self._folder / "previous-html")
        (self._folder / "html").rename(self._project.html)
