"""A digest of what a class's benchmark files say its task is.

It leaves out comments, docstrings, layout, the programs, and whatever the class does not use.
"""

import ast
import inspect
from collections.abc import Iterator, Sequence
from hashlib import file_digest
from pathlib import Path

from ..backends.catalogue import FRAMEWORKS
from ..model.declaration import Declaration
from ..model.source import class_in, digest_of, statements_used


class WithoutPrograms(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # The axes are in each cell's name, and an axis may gain values.
        node.decorator_list = []
        node.body = [each for each in node.body if getattr(each, "name", "") not in FRAMEWORKS]
        return self.generic_visit(node)


def _parse(file: Path) -> ast.Module:
    module: ast.Module = WithoutPrograms().visit(ast.parse(file.read_bytes()))
    return module


def _imported_files(code: Sequence[ast.AST], file: Path, folder: Path) -> Iterator[Path]:
    for node in (node for each in code for node in ast.walk(each)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, origin = getattr(node, "level", 0), getattr(node, "module", None) or ""
            root = file.parents[level - 1] if level else folder.parent
            for alias in node.names:
                whole = root.joinpath(*filter(None, f"{origin}.{alias.name}".split(".")))
                for stem in (whole, whole.parent):
                    for path in (Path(f"{stem}.py"), stem / "__init__.py"):
                        if path.is_file() and path.is_relative_to(folder):
                            yield path


def _data_files(code: Sequence[ast.AST], folder: Path) -> Iterator[tuple[str, str]]:
    """Yield each file beside the benchmarks that the code's texts name, or name a folder of."""
    nodes = (node for each in code for node in ast.walk(each) if isinstance(node, ast.Constant))
    named = {
        part for node in nodes if isinstance(node.value, str) for part in node.value.split("/")
    }
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        is_data = path.suffix not in (".py", ".pyc") and path.is_file()
        if is_data and not named.isdisjoint(
            {*relative.parts, path.suffix or "/", f"*{path.suffix}"}
        ):
            with path.open("rb") as stream:
                yield relative.as_posix(), file_digest(stream, "sha256").hexdigest()


def task_digest(owner: type, declaration: Declaration) -> str:
    folder, file = Path(declaration.folder), Path(inspect.getfile(owner))
    module = _parse(file)
    own = class_in(module, owner.__name__)
    code: list[ast.AST] = [own, *statements_used(module, [own])] if own else [module]
    pending, seen = list(_imported_files(code, file, folder)), {file}
    while pending:
        if (path := pending.pop()) not in seen:
            seen.add(path)
            code.append(_parse(path))
            pending += _imported_files(code[-1:], path, folder)
    # As text, since the form of the tree differs between releases of Python.
    texts = [
        ast.unparse(each) for each in code if not isinstance(each, ast.Import | ast.ImportFrom)
    ]
    return digest_of((texts, list(_data_files(code, folder)), sorted(declaration.env.items())))
