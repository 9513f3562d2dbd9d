"""Which of a repository's files could a benchmark use?

Every file counts, with two exceptions. A module of a package counts only if a chain of mentions
leads to it, and tests, docs and prose only if the code on that chain names them. Names are matched
as words, without reading the code, so the answer errs towards too much.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property
from pathlib import PurePosixPath as Path

ASIDE_FOLDERS = ("tests", "test", "docs", "doc", "examples", ".github")
PROSE_SUFFIXES = (".md", ".rst")
# Code with one of these words may load a module whose name it never spells out.
DYNAMIC = {
    *("import_module", "__import__", "iter_modules", "walk_packages", "spec_from_file_location"),
    *("exec", "runpy", "subprocess"),
}
URL = re.compile(r"https?://\S+")


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _import_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


def _names_folder(text: str, name: str) -> bool:
    name = re.escape(name)
    imported = rf"(?m)^\s*(import [\w., ]*|from [\w.]*)\b{name}\b"
    return bool(re.search(rf"""{imported}|["'/]{name}["'/.]""", text))


class Mentions:
    def __init__(
        self,
        sources: Mapping[str, str],
        roots: Collection[Path],
        in_other_files: Callable[[Collection[str], Collection[Path]], set[str]],
    ) -> None:
        """`sources` holds the Python files and the links, and `roots` the tops of the project.

        `in_other_files` says which of some words occur in the remaining files, outside some places.
        """
        self._texts = {Path(path): URL.sub("", text) for path, text in sources.items()}
        self._roots, self._in_other_files = roots, in_other_files
        self._packages = {path.parent for path in self._texts if path.name == "__init__.py"}
        self._aside = [
            root / name for root in roots if root not in self._packages for name in ASIDE_FOLDERS
        ]
        self._reached = cache(self._reach)

    def _aside_folder(self, path: Path) -> Path | None:
        return next((folder for folder in self._aside if path.is_relative_to(folder)), None)

    def _is_module(self, path: Path) -> bool:
        return path.suffix == ".py" and path.parent in self._packages and path.stem.isidentifier()

    def _is_named(self, path: Path, words: set[str], around: set[Path]) -> bool:
        """From outside its package, a module cannot be imported without naming that too."""
        if _import_name(path) not in words:
            return False
        folder = path.parent
        on_path = folder in self._roots or folder.name == "src" or not self._is_module(path)
        return on_path or path.stem == "__init__" or folder in around or folder.name in words

    @cached_property
    def _modules_named_elsewhere(self) -> set[str]:
        """A config, a pickle or a build script can have a module loaded."""
        modules = {_import_name(path) for path in self._texts if self._is_module(path)}
        named = self._in_other_files(modules, self._aside)
        for path, text in self._texts.items():
            if not (self._is_module(path) or self._aside_folder(path)):
                named |= modules & _words(text)
        return named

    def _reach(self, start: frozenset[str]) -> tuple[set[Path], set[Path]]:
        """Return the sources that these modules lead to, and the folders aside that those name."""
        words = {part for module in start for part in module.split(".")}
        endings = [Path(*module.split(".")).parts for module in start]
        reached = {
            path
            for path in self._texts
            if any(path.with_suffix("").parts[-len(ending) :] == ending for ending in endings)
            or (path.suffix != ".py" and not self._aside_folder(path))
        }
        opened: set[Path] = set()
        new = set(reached)
        while True:
            for path in new:
                words |= _words(self._texts[path])
                opened |= {
                    folder
                    for folder in self._aside
                    if path.is_relative_to(folder) or _names_folder(self._texts[path], folder.name)
                }
            around = {folder for path in reached for folder in path.parents}
            new = {
                path
                for path in self._texts.keys() - reached
                if self._aside_folder(path) in (None, *opened)
                and (
                    self._is_named(path, words, around)
                    or (path.stem == "__init__" and path.parent in around)
                    or (self._is_module(path) and not DYNAMIC.isdisjoint(words))
                    or (
                        self._is_module(path)
                        and _import_name(path) in self._modules_named_elsewhere
                    )
                )
            }
            if not new:
                return reached, opened
            reached |= new

    def can_use(self, modules: Collection[str], file: str) -> bool:
        """Whether importing and running these modules could depend on the file."""
        path = Path(file)
        folder = self._aside_folder(path)
        is_prose = path.suffix in PROSE_SUFFIXES and path.parent in self._roots
        if not (folder or is_prose or self._is_module(path)):
            return True
        reached, opened = self._reached(frozenset(modules))
        if self._is_module(path):
            return path in reached
        names = (f"{path.name}'", f'{path.name}"', f"*{path.suffix}" if is_prose else "\0")
        return folder in opened or any(n in self._texts[each] for each in reached for n in names)
