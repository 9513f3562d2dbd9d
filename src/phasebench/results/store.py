"""A results folder. A file that cannot be read is named, and the rest still works."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

from filelock import FileLock

from ..errors import UserError
from ..model.redaction import Redactor
from . import journal
from .commit import DETAILS_SUFFIX, CommitResults, Details
from .evidence_files import redacted_archive
from .files import OtherFormat, ResultFile, canonical, file_name, read_json, write_bytes, write_json
from .pairing import PAIRING_SUFFIX, Pairing
from .redacting import redacted_commit, redacted_machine
from .result import Result
from .series import Series

CATALOGUE, MACHINE, LOCK = "benchmarks.json", "machine.json", ".lock"
EVIDENCE_SUFFIX = ".evidence.zip"
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, BadZipFile, EOFError)
Content = TypeVar("Content")


def _read_catalogue(path: Path) -> dict[str, Any]:
    content = read_json(path)
    del content["version"]
    return {name: {"param_names": [], "params": [], **about} for name, about in content.items()}


def _read_machine(path: Path) -> dict[str, Any]:
    content = read_json(path)
    return {**content, "machine": content["machine"]}


def damaged_name(path: Path) -> str:
    return f"{path.name}.{sha256(path.read_bytes()).hexdigest()[:8]}.damaged"


class Store:
    """Whatever is read or written passes the redactor. Reading changes nothing on disk."""

    def __init__(
        self, root: Path, warn: Callable[[str], None], redactor: Redactor | None = None
    ) -> None:
        self.root, self._warn, self.redactor = root, warn, redactor or Redactor()
        self.unread: set[Path] = set()
        self.written: set[Path] = set()  # what this object has added to
        self._catalogue: dict[str, Any] | None = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        # Two checkouts can share one folder, and each holds only its own `.asv`.
        with FileLock(self.root / LOCK, is_singleton=True):
            yield

    def _make_way(self, *paths: Path) -> None:
        """Call it before writing. A file that could not be read is kept under another name."""
        for path in self.unread.intersection(paths):
            aside = path.rename(path.with_name(damaged_name(path)))
            self._warn(f"New results take the place of {path.name}, which is kept as {aside.name}.")
        self.unread.difference_update(paths)
        self.written.update(paths)

    def _load(self, path: Path, read: Callable[[Path], Content]) -> Content | None:
        try:
            return read(path)
        except FileNotFoundError:
            return None
        except OtherFormat as error:
            raise UserError(f"{path} cannot be read: {error}.") from None
        except DAMAGE as error:
            if path not in self.unread:
                self._warn(
                    f"{path} is damaged ({type(error).__name__}: {error}), and was not read."
                )
            self.unread.add(path)
        return None

    def files(self, machine: str | None = None, commit: str = "") -> list[Path]:
        folders = [self.root / machine] if machine else self.root.glob("*/")
        found = (file for folder in folders for file in folder.glob(f"{commit[:8]}*-*.json"))
        return sorted(found)

    def read(self, path: Path, skips: bool = True) -> CommitResults | None:
        """Skips are most of a file's entries, so a reader of many files may leave them out."""
        if (file := self._load(path, ResultFile.read)) is None:
            return None
        catalogue, commit = self.catalogue(), file.header["commit_hash"]
        joined = partial(CommitResults.of, file, catalogue=catalogue, skips=skips)
        details, noted = path.with_suffix(DETAILS_SUFFIX), journal.path_of(self.root, commit)
        stored = (
            self._load(details, lambda found: joined(Details.read(found, catalogue)))
            or self._load(
                noted, lambda found: joined(Details.from_journal(journal.read(found, path), file))
            )
            or joined(Details())
        )
        return redacted_commit(stored, self.redactor)

    def read_together(self, paths: Sequence[Path], skips: bool = True) -> CommitResults | None:
        """Return the union of some files about one commit."""
        found = [each for path in paths if (each := self.read(path, skips))]
        for other in found[1:]:
            found[0].absorb(other)
        return found[0] if found else None

    def journal_series(self, path: Path, commit: str) -> str | None:
        """Return the name of the series in which plain asv measured this file's cells."""
        lines = self._load(journal.path_of(self.root, commit), partial(journal.read, file=path))
        return lines[-1].get("series_name") if lines else None

    def stored(self, machine: str, header: dict[str, Any]) -> dict[str, Result]:
        """Return the results of the commit and the environment that the header names."""
        found = self.read(self.root / machine / file_name(header))
        return found.current if found else {}

    def latest_costs(self, machine: str) -> dict[str, float]:
        """The seconds that each cell took when it was last measured, by asv's name for a phase."""
        files = self.files(machine)
        latest = self.read(max(files, key=lambda path: path.stat().st_mtime)) if files else None
        return {name: result.spent for name, result in latest.current.items()} if latest else {}

    def add(self, machine: str, name: str, addition: CommitResults) -> None:
        path = self.root / machine / name
        with self._writing():
            if (stored := self.read(path)) is None:
                # The details may have outlived a damaged result file.
                read = partial(Details.read, catalogue=self.catalogue())
                older = (self._load(path.with_suffix(DETAILS_SUFFIX), read) or Details()).superseded
                stored = CommitResults(addition.header, superseded=older)
            stored.absorb(redacted_commit(addition, self.redactor))
            self._make_way(path, path.with_suffix(DETAILS_SUFFIX))
            redacted_commit(stored, self.redactor).write(path)

    def save(self, series: Series, header: dict[str, Any], results: Sequence[Result]) -> None:
        """Adds one cell's results. A disproof also displaces the numbers of its other phases."""
        added = {result.subject.name: result for result in results}
        if fault := next((result for result in results if result.disproves), None):
            for name, old in self.stored(series.name, header).items():
                if old.ok and (old.subject.cell, old.task) == (fault.subject.cell, fault.task):
                    added.setdefault(name, replace(fault, subject=old.subject))
        shared = {r.subject.method: {"started_at": r.measured_at} for r in results}
        self.describe_machine(series.name, series.machine())
        addition = CommitResults(header, {"series": asdict(series)}, shared, added)
        self.add(series.name, file_name(header), addition)

    def catalogue(self) -> dict[str, Any]:
        """asv's description of each benchmark method."""
        if self._catalogue is None:
            self._catalogue = self._load(self.root / CATALOGUE, _read_catalogue) or {}
        return self._catalogue

    def add_to_catalogue(self, methods: dict[str, Any]) -> None:
        """A method that is gone keeps its description, without which asv would hide its results."""
        with self._writing():
            self._catalogue = None
            self._catalogue = self.catalogue() | methods
            self._make_way(self.root / CATALOGUE)
            write_json(self.root / CATALOGUE, self._catalogue | {"version": 2})

    def machine(self, name: str) -> dict[str, Any] | None:
        fields = self._load(self.root / name / MACHINE, _read_machine)
        return fields and redacted_machine(fields, self.redactor)

    def describe_machine(self, name: str, fields: dict[str, Any]) -> None:
        with self._writing():
            fields = (self.machine(name) or {}) | redacted_machine(fields, self.redactor)
            self._make_way(self.root / name / MACHINE)
            write_json(self.root / name / MACHINE, fields | {"version": 1})

    def pairings(self, machine: str) -> list[Pairing]:
        files = (self.root / machine).glob(f"*{PAIRING_SUFFIX}")
        found = filter(None, (self._load(path, Pairing.read) for path in sorted(files)))
        return sorted(map(self._redacted, found), key=lambda pairing: pairing.measured_at)

    def _redacted(self, pairing: Pairing) -> Pairing:
        cells = {name: self.redactor.content(each) for name, each in pairing.cells.items()}
        return replace(pairing, cells=cells)

    def add_pairing(self, machine: str, pairing: Pairing) -> None:
        """Named by its content, so that merging only has to copy it."""
        content = canonical(self._redacted(pairing).to_json()).encode()
        name = f"{pairing.base[:8]}-{pairing.head[:8]}-{sha256(content).hexdigest()[:8]}"
        self.add_file(Path(machine, name + PAIRING_SUFFIX), content)

    def evidence(self) -> Iterator[tuple[Path, bytes]]:
        for path in sorted(self.root.glob(f"*/*{EVIDENCE_SUFFIX}")):
            if content := self._load(
                path, lambda p: redacted_archive(p.read_bytes(), self.redactor)
            ):
                yield path, content

    def add_evidence(self, machine: str, archive: bytes) -> str:
        """Returns its name, which is that of its content."""
        name = f"{sha256(archive).hexdigest()[:16]}{EVIDENCE_SUFFIX}"
        self.add_file(Path(machine, name), archive)
        return name

    def add_file(self, relative: Path, content: bytes) -> None:
        with self._writing():
            self._make_way(self.root / relative)
            write_bytes(self.root / relative, content)
