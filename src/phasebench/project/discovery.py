"""Finds the benchmark files that are ours, without importing any."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..model.source import names_in


class Reader:
    """Follows imports through the project's source, to see which lead to phasebench."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots

    def _imports(self, file: Path, tree: ast.Module) -> Iterator[tuple[str, list[Path]]]:
        """Yield each name that an import binds, with the project's files it may come from."""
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
        """It imports phasebench, or a class's decorator or base is from a module that does."""
        tree = ast.parse(file.read_bytes(), str(file))
        if self._imports_phasebench(tree):
            return True
        classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        used = {
            name
            for c in classes
            for node in (*c.decorator_list, *c.bases)
            for name in names_in(node)
        }
        # A decorator may be made, at the top of the file, from one that was imported.
        for node in reversed(tree.body):
            defines = isinstance(node, ast.FunctionDef) and node.name in used
            if defines or (isinstance(node, ast.Assign) and names_in(node.targets[0]) & used):
                used |= names_in(node)
        return bool(used) and any(
            name in {*used, "*"} and self._leads_to_phasebench(files)
            for name, files in self._imports(file, tree)
        )
