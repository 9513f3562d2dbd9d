"""Lists a project's declarations, by importing its benchmark files in a process of their own.

So nothing that those files import or change stays in this process, or meets another project's.
"""

import inspect
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module, util
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ..asv.internals import describe_methods
from ..backends.catalogue import FRAMEWORKS
from ..errors import UserError
from ..model.declaration import Declaration
from .discovery import Reader
from .task import task_digest

LAUNCH = "import sys; from phasebench.project.listing import main; main(*sys.argv[1:])"


class NoBenchmarks(UserError):
    pass


@dataclass
class DeclarationList:
    declarations: list[Declaration] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str = ""


def _import_error(error: BaseException, folder: Path) -> UserError:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    where = f"{own[-1].filename}, line {own[-1].lineno}" if own else folder
    if isinstance(error, UserError):
        return UserError(f"{where}: {error}")
    cause = str(error)
    if isinstance(error, SyntaxError):
        where, cause = f"{error.filename}, line {error.lineno or 1}", error.msg
    message = f"The benchmarks do not import: {where}: {type(error).__name__}: {cause}."
    if isinstance(error, ImportError):
        message += " Import frameworks and your own package inside the methods that use them."
    return UserError(message)


def _our_modules(folder: Path, reader: Reader, warn: Callable[[str], None]) -> Iterator[str]:
    for file in sorted(folder.rglob("*.py")):
        parts = (folder.name, *file.relative_to(folder).with_suffix("").parts)
        try:
            if not any("." in part for part in parts) and reader.is_ours(file):
                yield ".".join(parts).removesuffix(".__init__")
        except (SyntaxError, ValueError) as error:
            if b"phasebench" in file.read_bytes().replace(b"\0", b""):
                if not isinstance(error, SyntaxError) or not error.filename:
                    raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
                raise _import_error(error, folder) from None
            warn(f"{file} is not valid Python, so any workload in it is left out: {error}")


def _names_used(code: CodeType) -> set[str]:
    inner = (_names_used(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _stray_programs(definition: type) -> list[str]:
    """Return the methods that look like a program, are for no framework, and are never called."""
    methods = dict(inspect.getmembers(definition, inspect.isfunction))
    called = {name for method in methods.values() for name in _names_used(method.__code__)}
    return [
        name
        for name, method in methods.items()
        if list(inspect.signature(method).parameters)[1:] == ["mode"]
        and not (name in FRAMEWORKS or name in called or name.startswith("_"))
        and method not in (methods.get(framework) for framework in FRAMEWORKS)
    ]


def _import_modules(folder: Path, names: Sequence[str]) -> list[ModuleType]:
    spec = util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None and spec.loader is not None
    package = sys.modules[folder.name] = util.module_from_spec(spec)
    try:
        # Its own imports are the plain benchmarks' concern, unless a class turns out to need them.
        with suppress(ImportError):
            spec.loader.exec_module(package)
        return [import_module(name) for name in names]
    except (Exception, SystemExit) as error:
        raise _import_error(error, folder) from None


def _declared_classes(module: ModuleType) -> Iterator[Any]:
    for name, member in vars(module).items():
        is_own = getattr(member, "__module__", None) == module.__name__ and not name.startswith("_")
        if not (is_own and isinstance(getattr(member, "declaration", None), Declaration)):
            continue
        if not isinstance(member, type):
            raise UserError(
                f"A decorator has made a function of {name} in {module.__name__}, which hides it "
                "from asv. Put @benchmark above any other decorator."
            )
        yield member


def _list(folder: Path, sources: list[Path], found: DeclarationList) -> None:
    names = list(_our_modules(folder, Reader([folder.parent, *sources]), found.warnings.append))
    for module in _import_modules(folder, names):
        for owner in _declared_classes(module):
            declaration = owner.declaration.as_data(describe_methods(owner))
            found.declarations.append(replace(declaration, digest=task_digest(owner, declaration)))
            found.warnings += [
                f"The method {name} of {owner.declaration.name} is not measured, since phasebench "
                f"knows no framework of that name. It knows {', '.join(FRAMEWORKS)}."
                for name in _stray_programs(owner)
            ]


def main(output: str, folder: str, *sources: str) -> None:
    """This runs in the other process."""
    # A benchmark file may import its project at the top, or parse its command line.
    sys.path += sources
    del sys.argv[1:]
    found = DeclarationList()
    try:
        _list(Path(folder), list(map(Path, sources)), found)
    except UserError as error:
        found.error = str(error)
    Path(output).write_bytes(pickle.dumps(found))


def load_declarations(
    folder: Path, sources: Sequence[Path], warn: Callable[[str], None]
) -> list[Declaration]:
    """`sources` hold the project's own packages, in which a shared decorator may live."""
    if not (folder / "__init__.py").exists():
        raise UserError(f"{folder} is not a package of benchmarks. Run `phasebench init`.")
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "declarations")
        done = subprocess.run(
            [sys.executable, "-P", "-c", LAUNCH, output, folder, *sources],
            cwd=folder.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not output.exists():
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise UserError(f"Importing the benchmarks in {folder} ended the process: {cause}")
        found: DeclarationList = pickle.loads(output.read_bytes())
    for text in found.warnings:
        warn(text)
    if found.error:
        raise UserError(found.error)
    if not found.declarations:
        raise NoBenchmarks(
            f"{folder} holds no phasebench class. `phasebench init` adds an example of one."
        )
    return found.declarations
