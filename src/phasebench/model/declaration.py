"""What `@benchmark` declares: which cells a workload has, and which of them each profile runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ..backends import Backend
from ..backends.catalogue import BACKENDS, FRAMEWORKS
from ..errors import UserError
from .attributes import Attributes
from .cell import Cell, Value
from .machine import may_have_gpu
from .phases import PLANNED, Phase
from .settings import PROFILES, Profile, opted_in


@dataclass(frozen=True)
class RecordedAnswers:
    """It stands in for one of the user's functions, outside the process that imported it."""

    answers: Mapping[tuple[Value, ...], str | bool | UserError]  # by a cell's parameters

    def __call__(self, /, backend: Backend, **axes: Value) -> Any:
        answer = self.answers[backend.name, *axes.values()]
        if isinstance(answer, UserError):
            raise answer
        return answer


@dataclass(frozen=True, eq=False)
class Declaration:
    name: str  # asv's name for the class
    folder: str  # the benchmarks package
    workload: str  # "module:Class", looked up on the target; empty if only imports are timed
    version: str  # the workload's. asv starts a new series when it changes
    declared_backends: Sequence[str]
    axes: Mapping[str, Sequence[Value]]  # values may be added, but a new axis orphans all history
    declared_phases: Sequence[Phase]
    profile: Callable[..., str]
    exclude: Callable[..., str | None]
    env: Mapping[str, str]
    agree: Sequence[str]  # the axes whose variants must give the same result
    optional: frozenset[str]  # the backends that it has only when they are asked for
    owner: str  # these three are as in `Cell`
    attributes: Mapping[str, Attributes]
    title: str
    expected_seconds: Mapping[str, float]  # of a cell, by framework
    # These two are known once it has been listed. The second is asv's entry for each method.
    digest: str = ""
    methods: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def backends(self) -> list[str]:
        absent = self.optional - set(opted_in())
        return [name for name in self.declared_backends if name not in absent]

    @property
    def phases(self) -> list[Phase]:
        """Under plain asv each costs a process for every cell, so unused ones are left out."""
        plans = not all(BACKENDS[name].executes for name in self.backends)
        return [phase for phase in self.declared_phases if plans or phase not in PLANNED]

    def asking_for(self, backends: Iterable[str]) -> "Declaration":
        return replace(self, optional=self.optional - set(backends))

    @property
    def params(self) -> list[list[Value]]:
        return [list(values) for values in (self.backends, *self.axes.values())]

    def cell(self, backend: Any, *values: Value) -> Cell:
        axes = tuple(zip(self.axes, values, strict=True))
        env = tuple(self.env.items())
        agreed = tuple((axis, self.axes[axis][0]) for axis in self.agree)
        return Cell(
            benchmark=self.name,
            workload=self.workload,
            version=self.version,
            backend_name=backend,
            axes=axes,
            folder=self.folder,
            env=env,
            agreed=agreed,
            owner=self.owner,
            attributes=self.attributes,
            title=self.title,
            digest=self.digest,
            expected_seconds=self.expected_seconds.get(BACKENDS[backend].framework, 0),
        )

    def cells(self) -> Iterator[Cell]:
        return (self.cell(*params) for params in product(*self.params))

    def _ask(self, option: str, cell: Cell) -> Any:
        try:
            return getattr(self, option)(backend=cell.backend, **dict(cell.axes))
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                f"The function {option} of {self.name} raised {type(error).__name__}: {error}. "
                f"It is called with these keywords: {', '.join(cell.params)}."
            ) from None

    def _recorded(self, option: str) -> RecordedAnswers:
        answers: dict[tuple[Value, ...], str | bool | UserError] = {}
        for cell in self.asking_for(self.optional).cells():
            try:
                answer = self._ask(option, cell)
                answer = str(answer) if isinstance(answer, str) else bool(answer)
            except UserError as error:
                # It matters only if this cell is chosen.
                answer = error
            answers[tuple(cell.params.values())] = answer
        return RecordedAnswers(answers)

    def as_data(self, methods: Mapping[str, Mapping[str, Any]]) -> "Declaration":
        """Return a copy that holds none of the user's code."""
        profile, exclude = self._recorded("profile"), self._recorded("exclude")
        return replace(self, profile=profile, exclude=exclude, methods=methods)

    def catalogue(self) -> dict[str, Any]:
        params = [list(map(repr, values)) for values in self.params]
        unused = [f"{self.name}.{phase.method}" for phase in PLANNED if phase not in self.phases]
        used = {name: about for name, about in self.methods.items() if name not in unused}
        return {name: {**about, "params": params} for name, about in used.items()}

    def profile_of(self, cell: Cell) -> str:
        """Return the smallest profile that runs the cell."""
        if (name := self._ask("profile", cell)) not in tuple(PROFILES):
            raise UserError(
                f"The profile of {cell.label} is {name!r}. Choose from: {', '.join(PROFILES)}."
            )
        return str(name)

    def obstacle(self, cell: Cell, phase: Phase) -> str | None:
        """Return why the phase is skipped in every profile, if that is known without a worker."""
        if reason := self._ask("exclude", cell):
            return reason if isinstance(reason, str) else "its declaration excludes it"
        if cell.attributes_of(phase.name).skipped:
            return "skip_benchmark marks it"
        if tuple(cell.params.values()) in cell.attributes_of(phase.name).skip_params:
            return "skip_for_params lists it"
        if reason := FRAMEWORKS[cell.backend.framework].obstacle():
            return reason
        if cell.backend.device == "gpu" and not may_have_gpu():
            return "this machine has no GPU"
        return phase.obstacle(cell.backend) or None

    def smallest_profile(self, cell: Cell, phase: Phase) -> Profile:
        needed = PROFILES[self.profile_of(cell)], PROFILES[phase.profile]
        return max(needed, key=lambda profile: profile.rank)

    def phases_in(self, profile: Profile, cell: Cell) -> list[Phase]:
        return [
            phase
            for phase in self.phases
            if profile.includes(self.smallest_profile(cell, phase).name)
            and not self.obstacle(cell, phase)
        ]
