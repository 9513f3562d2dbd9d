"""Adds phasebench to the user's own repository."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..model.settings import SUPPORTED_PYTHONS
from ..project import starter
from ..project.config import CONFIG, config_in, find_config, pythons_of, read_config
from ..project.git import Git
from ..project.instrument import link_phasebench
from ..project.layout import Kind, Project
from ..project.packaging import Packaging
from ..project.pending import MOST_SHARDS
from ..project.pyproject import read_pyproject
from ..project.starter.places import benchmark_folder, package_folder
from ..project.starter.suites import benchmark_tests, has_plain_benchmarks, needs_of_tests
from ..project.starter.workflows import (
    CACHE,
    CHECK,
    COMMENT,
    HISTORY,
    WITHOUT_SOURCE,
    Workflows,
    install_step,
    project_python,
    public_source,
)
from ..results.files import write_bytes
from ..targets.interpreter import Interpreter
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
    """A config that exists is changed only on request."""
    if options.benchmarks or options.package:
        raise UserError(f'{path} exists. Set "benchmark_dir" or "repo_subdir" there instead.')
    if not (options.extra or options.group):
        return "kept"
    project = Project.find(path.parent)
    if (old := Packaging.in_config(project.config)) is None or old.as_asv_does:
        raise UserError(
            f'{path} has its own "install_command". Add the dependencies to that, '
            "or delete the file and run `init` again."
        )
    extras = tuple(dict.fromkeys([*old.extras, *options.extra]))
    groups = tuple(dict.fromkeys([*old.groups, *options.group]))
    packaging = Packaging(extras, groups)
    packaging.require_offered(project.sources[-1])
    changed = packaging.to_config(project.config.get("benchmark_dir", "benchmarks"))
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


def _workflows(
    root: Path, source: Path, config: dict[str, Any], options: InitOptions
) -> Workflows | None:
    if options.no_ci:
        if options.source or options.history or options.shards != 1:
            raise UserError("--no-ci writes no workflow. Leave it out, or the options for those.")
        return None
    if not 1 <= options.shards <= MOST_SHARDS:
        raise UserError(f"--shards must be from 1 to {MOST_SHARDS}.")
    install = install_step(options.source or public_source())
    python = project_python([source, root], Interpreter.find(None).version)
    asked = [version for version in pythons_of(config, python) if version in SUPPORTED_PYTHONS]
    if asked and python not in asked:
        python = asked[0]
    attributes = root / ".gitattributes"
    lfs = attributes.is_file() and b"filter=lfs" in attributes.read_bytes()
    return Workflows(install, [python], options.shards, lfs, (root / ".gitmodules").exists())


def _write_workflows(
    folder: Path, workflows: Workflows, options: InitOptions, reporter: Reporter, tell: Tell
) -> None:
    """One that exists may have been edited, so another is offered beside it."""
    names = [CHECK, COMMENT, CACHE]
    if options.history or (folder / HISTORY).exists():
        names.append(HISTORY)
    for path in (folder / name for name in names):
        text = workflows.render(path.name)
        if _create(path, text, tell):
            continue
        old = path.read_bytes()
        completed = old.replace(WITHOUT_SOURCE.encode(), workflows.install.encode())
        if completed != old:
            write_bytes(path, completed)
            tell("edited", path)
        if (options.source or options.shards > 1) and completed != text.encode():
            write_bytes(offered := path.with_suffix(".yml.new"), text.encode())
            reporter.warn(
                f"{offered.name} is today's workflow. To take it, rename it to {path.name}."
            )
    if WITHOUT_SOURCE.encode() in (folder / CHECK).read_bytes():
        reporter.warn(
            "The workflows cannot install phasebench yet, since it is not on PyPI. Say where pip "
            "gets it: phasebench init --source git+https://HOST/PATH@COMMIT"
        )


def _name_tests(project: Project, tests: Path, reporter: Reporter, tell: Tell) -> None:
    file = project.git.root / project.settings.file
    line = f"pytest = {json.dumps(os.path.relpath(tests, file.parent), ensure_ascii=False)}"
    if "phasebench" in read_pyproject(file.parent).get("tool", {}):
        reporter.warn(f"To measure your tests, add this under [tool.phasebench]: {line}")
        return
    old = file.read_bytes() if file.exists() else b""
    ending = b"\r\n" if b"\r\n" in old else b"\n"
    lines = [old, b"[tool.phasebench]", line.encode(), b""]
    write_bytes(file, ending.join(lines if old else lines[1:]))
    tell("edited" if old else "wrote", file)


def init(options: InitOptions, reporter: Reporter, tell: Tell) -> bool:
    """Return whether the project has benchmarks already."""
    git = Git.around(options.project)
    root = git.root
    config = find_config(options.project) or config_in(root) or root / CONFIG
    # An existing config is read first, so that a damaged one stops this before anything is written.
    if config.exists() and Project.find(config.parent).kind is not Kind.PACKAGE:
        raise UserError("This is phasebench's own project. Run `init` in your repository.")
    if config.exists():
        source = Project.find(config.parent).sources[-1]
    else:
        source = package_folder(git, options.project, options.package)
    workflows = _workflows(root, source, read_config(config) if config.exists() else {}, options)
    tests = None if config.exists() else benchmark_tests(git)
    if config.exists():
        tell(_extend_config(config, options), config)
    else:
        packaging = Packaging(tuple(options.extra), tuple(options.group))
        if tests and packaging == Packaging():
            packaging = needs_of_tests(source)
        packaging.require_offered(source)
        benchmarks = benchmark_folder(root, options.project, source, options.benchmarks)
        _create(config, starter.config(root, source, packaging, benchmarks), tell)
    project = Project.find(config.parent)
    package = _package_for_workloads(project.benchmarks)
    first_time = _create(package / "__init__.py", starter.locator(package, project.links), tell)
    # Someone who has deleted the example does not want it back.
    has_suite = bool(tests or project.settings.pytest) or has_plain_benchmarks(project.benchmarks)
    if tests and not project.settings.pytest:
        _name_tests(project, tests, reporter, tell)
    if (first_time and not has_suite) or (package / "example.py").exists():
        _create(package / "example.py", starter.example(), tell)
    if not project.git.ignores(package / "__pycache__/example.pyc"):
        _create(package / ".gitignore", "__pycache__/\n", tell)
    if workflows:
        _write_workflows(root / ".github/workflows", workflows, options, reporter, tell)
    link_phasebench(project.links)
    plugin = starter.plugin_name(config.parent, package)
    has_workloads = any(file.name != "__init__.py" for file in package.glob("*.py"))
    if has_workloads and plugin not in project.config.get("plugins", ()):
        reporter.warn(
            f'For plain asv, add "{plugin}" to "plugins" in {config.name}. It gives '
            "`asv continuous` independent samples, and runs only the cells of the profile."
        )
    return has_suite
