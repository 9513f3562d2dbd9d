"""Adds phasebench to the user's own repository."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from ..errors import UserError
from ..project import starter
from ..project.config import CONFIG, config_in, find_config
from ..project.git import Git
from ..project.instrument import link_instrument
from ..project.layout import Kind, Project, bundle
from ..project.packaging import Packaging
from ..project.starter.places import benchmark_folder, package_folder
from ..results.files import write_bytes
from .options import InitOptions
from .reporter import Reporter

# Inside a benchmarks package that has an `__init__.py` of its own already.
SUBPACKAGE = "phases"
# It is told what was done with each file: "wrote", "kept" or "edited".
Tell = Callable[[str, Path], None]


def _create(path: Path, text: str, tell: Tell) -> bool:
    if os.path.lexists(path):
        tell("kept", path)
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as stream:
        stream.write(text)
    tell("wrote", path)
    return True


def _package_for_workloads(benchmarks: Path) -> Path:
    own = benchmarks / "__init__.py"
    foreign = own.exists() and b"phasebench" not in own.read_bytes()
    return benchmarks / SUBPACKAGE if foreign else benchmarks


def _extend_config(path: Path, options: InitOptions) -> str:
    """This is the one change that is made to a file which exists, and only on request."""
    if options.benchmarks or options.package:
        raise UserError(f'{path} exists. Set "benchmark_dir" or "repo_subdir" there instead.')
    if not (options.extra or options.group):
        return "kept"
    project = Project.find(path.parent)
    if (old := Packaging.in_config(project.config)) is None or not old.commands:
        raise UserError(
            f'{path} has its own "install_command". Add the dependencies to that, '
            "or delete the file and run `init` again."
        )
    extras = tuple(dict.fromkeys([*old.extras, *options.extra]))
    groups = tuple(dict.fromkeys([*old.groups, *options.group]))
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
    return "edited"


def init(options: InitOptions, reporter: Reporter, tell: Tell) -> None:
    git = Git.around(options.project)
    root = git.root
    config = find_config(options.project) or config_in(root) or root / CONFIG
    # An existing config is read first, so that a damaged one stops this before anything is written.
    if config.exists() and Project.find(config.parent).kind is not Kind.PACKAGE:
        raise UserError("This is phasebench's own project. Run `init` in your repository.")
    if config.exists():
        tell(_extend_config(config, options), config)
    else:
        source = package_folder(git, options.project, options.package)
        packaging = Packaging.of(source, tuple(options.extra), tuple(options.group))
        benchmarks = benchmark_folder(root, options.project, options.benchmarks)
        _create(config, starter.config(root, source, packaging, benchmarks), tell)
    project = Project.find(config.parent)
    package = _package_for_workloads(project.benchmarks)
    first_time = _create(
        package / "__init__.py", starter.locator(package, project.instrument), tell
    )
    # Someone who has deleted the example does not want it back.
    if first_time or (package / "example.py").exists():
        _create(package / "example.py", starter.example(), tell)
    if not project.git.ignores(package / "__pycache__/example.pyc"):
        _create(package / ".gitignore", "__pycache__/\n", tell)
    origin = starter.public_source()
    for name, text in starter.workflows(bundle(), origin).items():
        path = root / ".github/workflows" / f"phasebench-{name}"
        _create(path, text.replace("Benchmark", "phasebench"), tell)
    link_instrument(project.instrument)
    plugin = starter.plugin_name(config.parent, package)
    if plugin not in project.config.get("plugins", ()):
        reporter.warn(
            f'For plain asv, add "{plugin}" to "plugins" in {config.name}. It gives '
            "`asv continuous` independent samples, and leaves empty rows out of asv's tables."
        )
    if not origin:
        reporter.warn(
            "phasebench is not on PyPI. For the workflows, set the repository variable "
            "PHASEBENCH_SOURCE to where pip can get it, such as git+https://HOST/PATH@COMMIT."
        )
