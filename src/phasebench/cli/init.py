"""`phasebench init`: add phasebench to the user's own repository."""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import UserError
from ..project import starter
from ..project.config import CONFIG, config_in, find_config
from ..project.git import Git
from ..project.instrument import link_instrument
from ..project.layout import Kind, Project, bundle
from ..project.packaging import Packaging
from ..project.starter.places import benchmark_folder, package_folder
from ..report.terminal import say, warn
from ..results.files import write_bytes
from .options import add_repeatable

# Inside a benchmarks package that has an `__init__.py` of its own already.
SUBPACKAGE = "phases"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--benchmarks", metavar="FOLDER", help="where the workloads are to go")
    parser.add_argument("--package", metavar="FOLDER", help="where your package is")
    add_repeatable(parser, "--extra", metavar="NAME", help="also install this extra")
    add_repeatable(parser, "--group", metavar="NAME", help="also install this dependency group")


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


def _extend_config(path: Path, arguments: Namespace) -> None:
    """The one change that is made to a file which exists, and only on request."""
    if arguments.benchmarks or arguments.package:
        raise UserError(f'{path} exists. Set "benchmark_dir" or "repo_subdir" there instead.')
    if not (arguments.extra or arguments.group):
        return say(f"kept   {os.path.relpath(path)}")
    project = Project.find(path.parent)
    if (old := Packaging.in_config(project.config)) is None or not old.commands:
        raise UserError(
            f'{path} has its own "install_command". Add the dependencies to that, '
            "or delete the file and run `init` again."
        )
    extras = tuple(dict.fromkeys([*old.extras, *arguments.extra]))
    groups = tuple(dict.fromkeys([*old.groups, *arguments.group]))
    changed = Packaging.of(project.sources[-1], extras, groups).to_config()
    try:
        settings = json.loads(path.read_bytes())
    except ValueError:
        raise UserError(
            f"{path} has comments, which would be lost. Set these there yourself:\n"
            f"{json.dumps(changed, indent=4)}"
        ) from None
    settings |= changed
    write_bytes(path, f"{json.dumps(settings, indent=4)}\n".encode())
    return say(f"edited {os.path.relpath(path)}")


def main(arguments: Namespace) -> int:
    root = (git := Git.around(Path.cwd())).root
    config = find_config(Path.cwd()) or config_in(root) or root / CONFIG
    # An existing config is read first, so that a damaged one stops this before anything is written.
    if config.exists() and Project.find(config.parent).kind is not Kind.PACKAGE:
        raise UserError("This is phasebench's own project. Run `init` in your repository.")
    if config.exists():
        _extend_config(config, arguments)
    else:
        source = package_folder(git, arguments.package)
        packaging = Packaging.of(source, tuple(arguments.extra), tuple(arguments.group))
        benchmarks = benchmark_folder(root, arguments.benchmarks)
        _create(config, starter.config(root, source, packaging, benchmarks))
    project = Project.find(config.parent)
    package = _package_for_workloads(project.benchmarks)
    first_time = _create(package / "__init__.py", starter.locator(package, project.instrument))
    # Someone who has deleted the example does not want it back.
    if first_time or (package / "example.py").exists():
        _create(package / "example.py", starter.example())
    if not project.git.ignores(package / "__pycache__/example.pyc"):
        _create(package / ".gitignore", "__pycache__/\n")
    origin = starter.public_source()
    for name, text in starter.workflows(bundle(), origin).items():
        path = root / ".github/workflows" / f"phasebench-{name}"
        _create(path, text.replace("Benchmark", "phasebench"))
    link_instrument(project.instrument)
    if not origin:
        warn(
            "phasebench is not on PyPI. For the workflows, set the repository variable "
            "PHASEBENCH_SOURCE to where pip can get it, such as git+https://HOST/PATH@COMMIT."
        )
    say("Next: `phasebench run --here` tries the example, and `phasebench run` measures HEAD.")
    return 0
