"""A results folder. A file that cannot be read is named and set aside, and the rest still works."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from ..errors import UserError
from .files import OtherFormat, ResultFile, canonical, read_json, write_bytes, write_json
from .pairing import PAIRING_SUFFIX, Pairing
from .record import Record
from .sheet import DETAILS_SUFFIX, Details, Sheet

CATALOGUE, MACHINE, LOCK = "benchmarks.json", "machine.json", ".lock"
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, SyntaxError)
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
    def __init__(self, root: Path, warn: Callable[[str], None], read_only: bool = False) -> None:
        self.root, self._warn, self._read_only = root, warn, read_only
        self.unread: set[Path] = set()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        # Two checkouts can share one folder, and each holds only its own `.asv`.
        with FileLock(self.root / LOCK, is_singleton=True):
            yield

    def _load(self, path: Path, read: Callable[[Path], Content]) -> Content | None:
        try:
            return read(path)
        except FileNotFoundError:
            return None
        except OtherFormat as error:
            raise UserError(f"{path} cannot be read: {error}.") from None
        except DAMAGE as error:
            problem = f"{path} is damaged ({type(error).__name__}: {error})"
        if self._read_only:
            self.unread.add(path)
            self._warn(f"{problem}, and was not read.")
        else:
            aside = path.rename(path.with_name(damaged_name(path)))
            self._warn(f"{problem}. It is set aside as {aside.name}, and the rest still works.")
        return None

    def files(self, machine: str | None = None, commit: str = "") -> list[Path]:
        folders = [self.root / machine] if machine else self.root.glob("*/")
        found = (file for folder in folders for file in folder.glob(f"{commit[:8]}*-*.json"))
        return sorted(found)

    def sheet(self, path: Path) -> Sheet | None:
        if (file := self._load(path, ResultFile.read)) is None:
            return None
        details = self._load(path.with_suffix(DETAILS_SUFFIX), Details.read)
        journal = self.root / "journal" / f"{file.header['commit_hash']}.jsonl"
        details = details or self._load(journal, partial(Details.from_journal, file=file))
        return Sheet.of(file, details or Details())

    def stored(self, machine: str, commit: str) -> dict[str, Record]:
        sheets = filter(None, map(self.sheet, self.files(machine, commit)))
        return {name: record for sheet in sheets for name, record in sheet.current.items()}

    def latest_costs(self, machine: str) -> dict[str, float]:
        """The seconds that each cell took when it was last measured, by asv's name for a phase."""
        files = self.files(machine)
        latest = self.sheet(max(files, key=lambda path: path.stat().st_mtime)) if files else None
        return {name: r.entry.spent for name, r in latest.current.items()} if latest else {}

    def add(self, machine: str, name: str, addition: Sheet) -> None:
        path = self.root / machine / name
        with self._writing():
            sheet = self.sheet(path) or Sheet(addition.header)
            if not path.exists() and path.with_suffix(DETAILS_SUFFIX).exists():
                # They outlived a damaged result file.
                details = self._load(path.with_suffix(DETAILS_SUFFIX), Details.read)
                sheet.superseded = details.superseded if details else []
            sheet.absorb(addition)
            sheet.write(path)

    def catalogue(self) -> dict[str, Any]:
        """asv's description of each benchmark method."""
        return self._load(self.root / CATALOGUE, _read_catalogue) or {}

    def add_to_catalogue(self, methods: dict[str, Any]) -> None:
        """A method that is gone keeps its description, without which asv would hide its results."""
        with self._writing():
            write_json(self.root / CATALOGUE, self.catalogue() | methods | {"version": 2})

    def machine(self, name: str) -> dict[str, Any] | None:
        return self._load(self.root / name / MACHINE, _read_machine)

    def describe_machine(self, name: str, fields: dict[str, Any]) -> None:
        with self._writing():
            write_json(self.root / name / MACHINE, fields | {"version": 1})

    def pairings(self, machine: str) -> list[Pairing]:
        files = (self.root / machine).glob(f"*{PAIRING_SUFFIX}")
        found = filter(None, (self._load(path, Pairing.read) for path in sorted(files)))
        return sorted(found, key=lambda pairing: pairing.measured_at)

    def add_pairing(self, machine: str, pairing: Pairing) -> None:
        """Named by its content, so that merging only has to copy it."""
        content = canonical(pairing.to_json()).encode()
        name = f"{pairing.base[:8]}-{pairing.head[:8]}-{sha256(content).hexdigest()[:8]}"
        self.add_file(Path(machine, name + PAIRING_SUFFIX), content)

    def add_file(self, relative: Path, content: bytes) -> None:
        with self._writing():
            write_bytes(self.root / relative, content)
