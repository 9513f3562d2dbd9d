"""Finds the benchmark files that are ours, without importing any that is not, and loads them."""

import ast
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module, util
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..errors import UserError
from ..model.declaration import Declaration


def _names_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


class Reader:
    """Follows imports through the project's source, to see which lead to phasebench."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots

    def _imports(self, file: Path, tree: ast.Module) -> Iterator[tuple[str, list[Path]]]:
        """Each name that an import binds, with the project's files that it may come from."""
        for node in ast.walk(tree):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            level, origin = getattr(node, "level", 0), getattr(node, "module", None) or ""
            roots = list(file.parents)[level - 1 : level] if level else self._roots
            for alias in node.names:
                parts = [part for part in f"{origin}.{alias.name}".split(".") if part]
                ends = range(0 if level else 1, len(parts) + 1)
                stems = [root.joinpath(*parts[:end]) for root in roots for end in ends]
                files = [p for stem in stems for p in (stem / "__init__.py", Path(f"{stem}.py"))]
                yield (
                    alias.asname or alias.name.partition(".")[0],
                    list(filter(Path.is_file, files)),
                )

    @staticmethod
    def _imports_phasebench(tree: ast.Module) -> bool:
        for node in ast.walk(tree):
            match node:
                case ast.alias(name) | ast.ImportFrom(str(name), level=0):
                    pass
                case ast.Call(call, [ast.Constant(str(name)), *_]) if "import" in ast.unparse(call):
                    pass
                case _:
                    continue
            if name.partition(".")[0] == "phasebench":
                return True
        return False

    def _leads_to_phasebench(self, files: list[Path]) -> bool:
        pending, seen = list(files), set(files)
        while pending:
            with suppress(SyntaxError, ValueError):
                tree = ast.parse((file := pending.pop()).read_bytes())
                if self._imports_phasebench(tree):
                    return True
                found = {path for _, paths in self._imports(file, tree) for path in paths} - seen
                pending += found
                seen |= found
        return False

    def is_ours(self, file: Path) -> bool:
        """It imports phasebench, or decorates a class with something from a module that does."""
        tree = ast.parse(file.read_bytes(), str(file))
        if self._imports_phasebench(tree):
            return True
        classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        used = {name for c in classes for node in c.decorator_list for name in _names_in(node)}
        # A decorator may be made, at the top of the file, from one that was imported.
        for node in reversed(tree.body):
            defines = isinstance(node, ast.FunctionDef) and node.name in used
            if defines or (isinstance(node, ast.Assign) and _names_in(node.targets[0]) & used):
                used |= _names_in(node)
        return bool(used) and any(
            name in {*used, "*"} and self._leads_to_phasebench(files)
            for name, files in self._imports(file, tree)
        )


def _import_error(error: Exception, folder: Path) -> UserError:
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


def load_declarations(
    folder: Path, sources: Sequence[Path] = (), warn: Callable[[str], None] = print
) -> list[Declaration]:
    """`sources` hold the project's own packages, in which a shared decorator may live."""
    if not (folder / "__init__.py").exists():
        raise UserError(f"{folder} is not a package of benchmarks. Run `phasebench init`.")
    names = list(_our_modules(folder, Reader([folder.parent, *sources]), warn))
    spec = util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None and spec.loader is not None
    package = sys.modules[folder.name] = util.module_from_spec(spec)
    try:
        # Its own imports are the plain benchmarks' concern, unless a class turns out to need them.
        with suppress(ImportError):
            spec.loader.exec_module(package)
        modules = [import_module(name) for name in names]
    except Exception as error:
        raise _import_error(error, folder) from None
    found = [
        declaration
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type)
        and isinstance(declaration := vars(member).get("declaration"), Declaration)
        and member.__module__ == module.__name__
    ]
    if not found:
        raise UserError(
            f"{folder} holds no phasebench class. `phasebench init` adds an example of one."
        )
    for declaration in found:
        for name in declaration.stray_programs():
            warn(
                f"The method {name} of {declaration.name} is not measured, since phasebench knows "
                f"no framework of that name. It knows {', '.join(FRAMEWORKS)}."
            )
    return found
