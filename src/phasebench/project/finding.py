"""Imports a project's benchmark files, or collects its tests, and declares what they hold.

This runs in a process of its own, so nothing that those files import or change stays behind.
"""

import inspect
import os
import pickle
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module, util
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from asv_runner._aux import update_sys_path

from ..asv.internals import describe_methods
from ..backends.catalogue import FOR_ABSENT_GPUS, FRAMEWORKS
from ..errors import UserError
from ..model.declaration import Declaration
from ..model.existing import public_ids
from ..model.settings import opted_in
from ..model.task import task_digest
from .existing import declared_for_asv, declared_test
from .inventory import Inventory, Query, Tests


class NeedsTarget(Exception):
    """What a file holds depends on the project's own packages."""


def _cause(error: BaseException, file: Path, folder: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    where = f"{own[-1].filename}, line {own[-1].lineno}" if own else file
    if isinstance(error, UserError):
        return f"{where}: {error}"
    cause = str(error)
    if isinstance(error, SyntaxError):
        where, cause = f"{error.filename or file}, line {error.lineno or 1}", error.msg
    return f"{where}: {type(error).__name__}: {cause}"


def _mentions_phasebench(file: Path) -> bool:
    return b"phasebench" in file.read_bytes()


def _module_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """As in asv, a folder without an `__init__.py` is left alone, unless it holds a workload."""
    for file in sorted(folder.rglob("*.py")):
        relative = file.relative_to(folder)
        parts = (folder.name, *relative.with_suffix("").parts)
        in_package = all((folder / each / "__init__.py").exists() for each in relative.parents)
        if not any("." in part for part in parts) and (in_package or _mentions_phasebench(file)):
            yield ".".join(parts).removesuffix(".__init__"), file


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


def _add_workloads(module: ModuleType, found: Inventory) -> None:
    for owner in _declared_classes(module):
        declaration = owner.declaration.as_data(describe_methods(owner))
        folder = Path(declaration.folder)
        found.declarations.append(
            replace(declaration, digest=task_digest(owner, folder, declaration.env))
        )
        found.warnings += [
            f"The method {name} of {owner.declaration.name} is not measured, since phasebench "
            f"knows no framework of that name. It knows {', '.join(FRAMEWORKS)}."
            for name in _stray_programs(owner)
        ]


def _list_package(folder: Path, query: Query, found: Inventory) -> None:
    in_target = query.in_target
    update_sys_path(str(folder))
    plain: dict[str, Declaration] = {}
    for name, file in _module_files(folder):
        try:
            module = import_module(name)
            plain |= {each.name: each for each in declared_for_asv(module, folder, query.timeout)}
        except (Exception, SystemExit) as error:
            cause, is_ours = _cause(error, file, folder), _mentions_phasebench(file)
            if isinstance(error, UserError):
                raise UserError(cause) from None
            if not in_target and (isinstance(error, ImportError) or not is_ours):
                raise NeedsTarget from None
            if is_ours:
                raise UserError(f"The benchmarks do not import: {cause}.") from None
            found.unlisted[file.relative_to(folder.parent).as_posix()] = cause
            continue
        if plain and not in_target:
            raise NeedsTarget
        _add_workloads(module, found)
    found.declarations += plain.values()


def _list_tests(tests: Tests, modules: frozenset[str], found: Inventory) -> None:
    from ..worker.existing.collecting import Collector

    class Lister(Collector):
        def use(self, collected: Sequence[Any]) -> None:
            names = public_ids([test.nodeid for test in collected])
            for name, test in zip(names, collected, strict=True):
                declared = declared_test(name, test, tests.root, tests.folder, tests.arguments)
                found.declarations.append(declared)

    lister = Lister()
    lister.run(tests.root, tests.arguments, modules)
    if lister.failure:
        remedy = ". Name the group or extra that has it, with `phasebench init --group NAME`"
        raise UserError(lister.failure + (remedy if "No module named" in lister.failure else ""))
    found.unlisted |= lister.errors


def main() -> None:
    """The file that it is given holds the query, and then the listing."""
    file = Path(sys.argv[1])
    query: Query = pickle.loads(file.read_bytes())
    file.unlink()
    # A benchmark file may import its project at the top, or parse its command line.
    sys.path += map(str, query.sources)
    del sys.argv[1:]
    # Or asv would not describe the phases that only these have.
    os.environ["PHASEBENCH_BACKENDS"] = ",".join([*opted_in(), *FOR_ABSENT_GPUS])
    found = Inventory()
    try:
        if isinstance(query.subject, Path):
            _list_package(query.subject, query, found)
        elif util.find_spec("pytest"):
            _list_tests(query.subject, query.modules, found)
        else:
            raise UserError(f"pytest is not installed for {sys.executable}. Install it there.")
    except NeedsTarget:
        found = Inventory(needs_target=True)
    except UserError as error:
        found.error = str(error)
    file.write_bytes(pickle.dumps(found))
