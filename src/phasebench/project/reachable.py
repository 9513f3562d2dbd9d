"""Which of the suite's code can one framework's cells of one workload run?

Names are matched without scopes or types, so the answer may hold too much but not too little.
Code that looks names up at run time defeats that, and then the answer is everything.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..backends.catalogue import FRAMEWORKS
from .pins import SUITE

PACKAGE = PurePosixPath(SUITE).name
DYNAMIC = {"getattr", "globals", "vars", "eval", "exec", "import_module", "__import__", "__dict__"}


class InDoubt(Exception):
    pass


@dataclass(frozen=True)
class Piece:
    """A statement at the top of a module or class."""

    place: str
    node: ast.AST
    name: str | None = None  # it runs only if something uses this name; without one, always


def _is_inert(node: ast.AST) -> bool:
    """Whether defining it calls nothing."""
    if isinstance(node, ast.FunctionDef):
        plain = all(ast.unparse(d) in ("property", "staticmethod") for d in node.decorator_list)
        return plain and _is_inert(node.args)
    return not any(isinstance(child, ast.Call) for child in ast.walk(node))


def _defined_name(node: ast.stmt) -> str | None:
    match node:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name if _is_inert(node) else None
    return None


def _pieces(module: str, tree: ast.Module, framework: str) -> Iterator[Piece]:
    for node in tree.body:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        if not isinstance(node, ast.ClassDef):
            yield Piece(module, node, _defined_name(node))
            continue
        place = f"{module}:{node.name}"
        for part in (*node.decorator_list, *node.bases, *node.keywords):
            yield Piece(place, part)
        for member in node.body:
            name = _defined_name(member)
            if name in FRAMEWORKS.keys() - {framework}:
                # Every program says `jax` or `numpy`, and means the library.
                yield Piece(place, member, f"method {name}")
            else:
                # The instrument itself calls the public members, and Python the special ones.
                private = name is not None and name.startswith("_") and not name.endswith("__")
                yield Piece(place, member, name if private else None)


def _used_names(node: ast.AST) -> Iterator[str]:
    for child in ast.walk(node):
        if isinstance(child, ast.Name):
            yield child.id
        elif isinstance(child, ast.alias) and child.asname:
            yield child.name
        elif isinstance(child, ast.Attribute):
            yield child.attr
            if ast.unparse(child.value) != "jax":
                yield f"method {child.attr}"


def _names_in_class_scope(piece: Piece) -> Iterator[str]:
    """Outside a method's body, a bare name can mean another method, as in `scipy = numpy`."""
    node = piece.node
    parts = [node.args, *node.decorator_list] if isinstance(node, ast.FunctionDef) else [node]
    for part in parts if ":" in piece.place else ():
        yield from (child.id for child in ast.walk(part) if isinstance(child, ast.Name))


def _imported_modules(module: str, is_package: bool, tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = module.split(".") + (["__init__"] if is_package else [])
            origin = ".".join([*parts[: -node.level], *filter(None, [node.module])])
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def _modules(files: Mapping[str, bytes], start: str) -> dict[str, ast.Module]:
    trees: dict[str, ast.Module] = {}
    pending = [start]
    while pending:
        module = pending.pop()
        if module in trees or module.partition(".")[0] != PACKAGE:
            continue
        pending.append(module.rpartition(".")[0])
        stem = PurePosixPath(*module.split(".")[1:])
        for path, is_package in ((str(stem / "__init__.py"), True), (f"{stem}.py", False)):
            if path in files:
                try:
                    trees[module] = ast.parse(files[path])
                except (SyntaxError, ValueError):
                    raise InDoubt from None
                pending += _imported_modules(module, is_package, trees[module])
                break
    return trees


def reachable_code(files: Mapping[str, bytes], workload: str, framework: str) -> list[str]:
    """That code in a form without comments or layout. `files` are by path within the suite."""
    module = workload.partition(":")[0]
    if module.partition(".")[0] != PACKAGE:
        raise InDoubt
    trees = sorted(_modules(files, module).items())
    pieces = [piece for name, tree in trees for piece in _pieces(name, tree, framework)]
    used: set[str | None] = {None, workload.partition(":")[2]}
    while True:
        reached = [piece for piece in pieces if piece.name in used]
        names = {name for piece in reached for name in _used_names(piece.node)}
        names |= {f"method {name}" for piece in reached for name in _names_in_class_scope(piece)}
        if names & DYNAMIC:
            raise InDoubt
        if names <= used:
            return [f"{piece.place} {ast.dump(piece.node)}" for piece in reached]
        used |= names
