"""What differs between two commits, and which cells that can affect."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..analysis.verdict import PinChange
from ..backends.catalogue import FRAMEWORKS
from ..errors import UserError
from ..model.cell import Cell
from ..model.settings import SUPPORTED_PYTHONS
from . import pins
from .layout import PROSE, Kind, Project
from .reachable import InDoubt, reachable_code
from .selection import Plan


def pin_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[PinChange]:
    return [
        PinChange(name, old.get(name), new.get(name))
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


@dataclass
class Diff:
    """The suite at both commits. Nothing else of a commit is installed, so nothing else counts."""

    base: Mapping[str, bytes]
    head: Mapping[str, bytes]
    # Code other than the suite differs, and there is no telling which cells it reaches.
    everything: bool = False
    frameworks: set[str] = field(default_factory=set)  # those that the sides' own settings reach
    _known: dict[tuple[str, str, str], bool] = field(default_factory=dict)

    @classmethod
    def between(cls, project: Project, base: str, head: str) -> "Diff":
        git = project.git
        if project.kind is Kind.SUITE:
            return cls(git.files(base, pins.SUITE), git.files(head, pins.SUITE))
        return cls({}, {}, everything=bool(git.changed(base, head, ".", *PROSE)))

    def _changed_pins_of(self, frameworks: Sequence[str], python: str) -> list[PinChange]:
        old, new = (
            {path.removeprefix("pins/"): file for path, file in side.items() if "pins/" in path}
            for side in (self.base, self.head)
        )
        if old == new:
            return []
        return pin_changes(*(pins.versions(side, frameworks, python) for side in (old, new)))

    def changed_pins(self, python: str) -> list[PinChange]:
        groups = pins.by_environment().values()
        return list(
            dict.fromkeys(pin for own in groups for pin in self._changed_pins_of(own, python))
        )

    def affected(self, plans: Iterable[Plan], python: str) -> list[Plan]:
        narrowed = (plan.only(lambda cell: self.affects(cell, python)) for plan in plans)
        return [plan for plan in narrowed if plan.cells]

    def _hidden_packages(self, python: str) -> list[str]:
        everywhere = {
            pin.package for other in SUPPORTED_PYTHONS for pin in self.changed_pins(other)
        }
        return sorted(everywhere - {pin.package for pin in self.changed_pins(python)})

    def best_python(self, preferred: str) -> str:
        """The version under which the most changed pins apply."""
        return min(
            (preferred, *SUPPORTED_PYTHONS), key=lambda python: len(self._hidden_packages(python))
        )

    def require_pins_apply(self, python: str) -> None:
        if hidden := self._hidden_packages(python):
            needed = self.best_python(python)
            remedy = f"Compare under Python {needed}: add --python python{needed}."
            if self._hidden_packages(needed):
                remedy = (
                    "No one Python sees all the changed pins, so change them in separate commits."
                )
            raise UserError(
                f"The pin of {', '.join(hidden)} changed, but not for Python {python}. {remedy}"
            )

    def affects(self, cell: Cell, python: str) -> bool:
        key = cell.workload, cell.backend.framework, python
        if key not in self._known:
            self._known[key] = self._affects(*key)
        return self.everything or self._known[key] or cell.backend.framework in self.frameworks

    def _affects(self, workload: str, framework: str, python: str) -> bool:
        own = FRAMEWORKS[framework].own_environment
        moved = self._changed_pins_of([framework] if own else pins.by_environment()[""], python)
        if any(own or framework in pins.frameworks_loading(pin.package) for pin in moved):
            return True
        changed = [
            path
            for path in self.base.keys() | self.head.keys()
            if self.base.get(path) != self.head.get(path) and not path.startswith("pins/")
        ]
        if not changed:
            return False
        if not all(path.endswith(".py") for path in changed):
            return True
        try:
            old, new = (
                reachable_code(side, workload, framework) for side in (self.base, self.head)
            )
        except InDoubt:
            return True
        return old != new
