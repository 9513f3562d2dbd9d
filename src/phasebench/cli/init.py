"""`phasebench init`: add phasebench to the user's own repository, overwriting nothing."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import UserError
from ..project import starter
from ..project.config import CONFIG, config_in, find_config
from ..project.git import Git
from ..project.instrument import link_instrument
from ..project.layout import Kind, Project, bundle
from ..report.terminal import say, warn

# Inside a benchmarks package that has an `__init__.py` of its own already.
SUBPACKAGE = "phases"


def add_arguments(parser: ArgumentParser) -> None:
    """It has none."""


def _create(path: Path, text: str) -> bool:
    shown = os.path.relpath(path)
    if os.path.lexists(path):
        say(f"kept   {shown}")
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as stream:
        stream.write(text)
    say(f"wrote  {shown}")
    return True


def _package_for_workloads(benchmarks: Path) -> Path:
    own = benchmarks / "__init__.py"
    foreign = own.exists() and b"phasebench" not in own.read_bytes()
    return benchmarks / SUBPACKAGE if foreign else benchmarks


def main(arguments: Namespace) -> int:
    root = Git.around(Path.cwd()).root
    config = find_config(Path.cwd()) or config_in(root) or root / CONFIG
    # An existing config is read first, so that a damaged one stops this before anything is written.
    if config.exists() and Project.find(config.parent).kind is not Kind.PACKAGE:
        raise UserError("This is phasebench's own project. Run `init` in your repository.")
    _create(config, "" if config.exists() else starter.config(root))
    project = Project.find(config.parent)
    package = _package_for_workloads(project.benchmarks)
    first_time = _create(package / "__init__.py", starter.locator(package, project.instrument))
    # Someone who has deleted the example does not want it back.
    if first_time or (package / "example.py").exists():
        _create(package / "example.py", starter.example())
    if not project.git.ignores(package / "__pycache__/example.pyc"):
        _create(package / ".gitignore", "__pycache__/\n")
    source = starter.public_source()
    for name, text in starter.workflows(bundle(), source).items():
        path = root / ".github/workflows" / f"phasebench-{name}"
        _create(path, text.replace("Benchmark", "phasebench"))
    link_instrument(project.instrument)
    if not source:
        warn(
            "phasebench is not on PyPI. For the workflows, set the repository variable "
            "PHASEBENCH_SOURCE to where pip can get it, such as git+https://HOST/PATH@COMMIT."
        )
    say("Next: `phasebench run --here` tries the example, and `phasebench run` measures HEAD.")
    return 0
