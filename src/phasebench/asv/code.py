"""The code that asv's page shows for a phase."""

import ast
import inspect
import textwrap
from contextlib import suppress
from functools import cache
from importlib import util
from pathlib import Path

from ..methods import Phases
from ..model.phases import Phase
from ..model.source import class_in, statements_used


def _text_of(statement: ast.stmt, lines: list[str]) -> str:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return textwrap.dedent("\n".join(lines[first - 1 : statement.end_lineno]))


@cache
def _class_with_helpers(name: str) -> str:
    """The module is read and not imported, since it may need what only a worker has."""
    module_name, _, class_name = name.partition(":")
    with suppress(ImportError, OSError, SyntaxError, ValueError):
        spec = util.find_spec(module_name)
        if spec and spec.origin:
            text = util.decode_source(Path(spec.origin).read_bytes())
            module, lines = ast.parse(text), text.split("\n")
            if own := class_in(module, class_name):
                helpers = [each for each in statements_used(module, [own]) if each is not own]
                shown = [e for e in helpers if not isinstance(e, ast.Import | ast.ImportFrom)]
                return "\n\n".join(_text_of(each, lines) for each in (own, *shown))
    return f"# The source of {name} is not in this commit."


def timed_code(phase: Phase, classes: list[str]) -> str:
    """`classes` are written "module:Class"."""
    sources = [_class_with_helpers(name) for name in dict.fromkeys(filter(None, classes))]
    if hasattr(Phases, phase.method):
        sources.insert(0, f"# {phase.method}: {inspect.getdoc(getattr(Phases, phase.method))}")
    return "\n\n".join(sources)
