"""What asv gets when it makes an instance of a benchmark class.

asv times a method with the method's `timer`. Here that is a clock which each call moves on by one
sample, so asv's statistics, result files and comparisons all work on the worker's numbers.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from ..errors import UserError
from ..methods import Phases
from ..model import phases
from ..model.cell import Cell, Value
from ..model.declaration import Declaration
from ..model.phases import Phase, Sampling
from ..model.settings import LONGEST_DEADLINE, Settings
from . import comparing, internals
from .plugin import protocol


def _settings(profile: str | None = None) -> Settings:
    try:
        return Settings.read(profile)
    except UserError as error:
        raise SystemExit(f"phasebench: {error}") from None


class Replay:
    """One phase of one cell, in the process that asv started for it."""

    def __init__(self, declaration: Declaration, phase: Phase) -> None:
        self._declaration, self._phase = declaration, phase
        self.samples: list[float] = []
        self.ready = False
        self.now = 0.0

    def prepare(self, params: tuple[Value, ...]) -> None:
        if sys.platform == "darwin" and "run_server" in sys.argv:
            internals.fail("Forking is unsafe on macOS. Add --launch-method=spawn.")
        # Imported only now, since asv's discovery needs none of the engine.
        from .handover import Handover

        declaration, phase = self._declaration, self._phase
        cell, settings = declaration.cell(*params), _settings()
        needed = declaration.smallest_profile(cell, phase).name
        self._obstacle = declaration.obstacle(cell, phase)
        if not settings.profile.includes(needed):
            if protocol.is_active():
                # The plug-in lets such a cell through only if `-b` asked for it.
                settings = _settings(needed)
            elif not self._obstacle:
                self._obstacle = f"it is outside the profile. Set PHASEBENCH_PROFILE={needed}"
        wanted = declaration.phases_in(settings.profile, cell)
        self.handover = Handover(cell, wanted, settings)
        self._refill()
        self.ready = True

    def _refill(self) -> None:
        if self._obstacle:
            self.samples = self.handover.without_a_figure(self._phase, f"skipped: {self._obstacle}")
        else:
            self.samples = self.handover.samples(self._phase)
        if not self.samples:
            raise internals.skip()

    def next_value(self) -> float:
        # It runs out when asv is told to repeat more often than the profile does.
        if not self.samples:
            self._refill()
        value = self.samples.pop(0)
        self.now += value
        return value

    def next_answer(self) -> Any:
        """Return what a method of this kind has to, for asv to record the next sample."""
        if profiler := internals.running_profiler():
            return internals.replace_profile(profiler, self.handover.profile(self._phase))
        value = self.next_value()
        if self._phase is phases.IMPORT:
            # asv runs this in a new interpreter, and takes what that prints for the time.
            return "", f"print({value!r}); raise SystemExit"
        if self._phase.method.startswith("peakmem_"):
            internals.report_peak_memory(int(value))
        return value


def _rounds(declaration: Declaration, phase: Phase, settings: Settings) -> int:
    if comparing.is_compared(declaration.attributes, phase):
        return comparing.ROUNDS
    usual = settings.profile.rounds if phase.judged and phase.sampling is Sampling.TURNS else 1
    return declaration.attributes[phase.name].rounds or usual


def _need(declaration: Declaration, cell: Cell, phase: Phase, settings: Settings) -> int | str:
    """Return how many profiles larger the cell is than the one in use, or why it cannot run."""
    if cell.backend_name not in declaration.backends:
        return f"{cell.backend_name} runs only if PHASEBENCH_BACKENDS names it"
    if reason := declaration.obstacle(cell, phase):
        return reason
    return max(0, declaration.smallest_profile(cell, phase).rank - settings.profile.rank)


class StandIn:
    """asv makes this in place of the class, whose own code runs only in a worker."""

    def __init__(self, declaration: Declaration, definition: type) -> None:
        # asv replaces a method's whole row, so with the plug-in every backend keeps its place.
        listed = declaration.asking_for(declaration.optional if protocol.is_active() else ())
        self.version = declaration.version
        self.params, self.param_names = listed.params, ["backend", *declaration.axes]
        self._replays = {phase.name: Replay(declaration, phase) for phase in declaration.phases}
        settings = _settings()
        for phase in declaration.phases:
            method = self._method(declaration, phase)
            vars(method)["rounds"] = _rounds(declaration, phase, settings)
            # asv's page shows this in place of the method's own code, which is not the workload's.
            vars(method)["pretty_source"] = inspect.getdoc(definition) or ""
            if protocol.is_active() and not internals.is_running_benchmarks():
                needs = [_need(declaration, cell, phase, settings) for cell in listed.cells()]
                vars(method)[protocol.NEEDS] = {declaration.name: needs}
            setattr(self, phase.method, method)

    def _sample(self, phase: str) -> Any:
        return self._replays[phase].next_answer()

    def _method(self, declaration: Declaration, phase: Phase) -> Callable[..., Any]:
        replay = self._replays[phase.name]

        def method(*params: Value) -> Any:
            if ordinary := getattr(Phases, phase.method, None):
                return ordinary(self, *params)
            return self._sample(phase.name)

        def setup(*params: Value) -> None:
            # asv calls this again before every sample.
            if not replay.ready:
                replay.prepare(params)
                vars(method)["repeat"] = len(replay.samples)

        vars(method).update(
            # As a partial it stays out of the source that asv's site shows.
            setup=partial(setup),
            timer=lambda: replay.now,
            number=1,
            warmup_time=0,
            # The worker is held to the cell's deadline, and to any `timeout` of the class.
            timeout=LONGEST_DEADLINE,
            unit=phase.unit,
        )
        if pretty_name := declaration.attributes[phase.name].pretty_name:
            vars(method)["pretty_name"] = pretty_name
        return method


def _shown_to_asv(ordinary: Callable[..., Any], is_shown: bool) -> Callable[..., Any]:
    @wraps(ordinary)
    def method(self: Phases, *params: Value) -> Any:
        return ordinary(self, *params)

    vars(method)["skip_benchmark"] = not is_shown
    return method


def asv_members(declaration: Declaration, definition: type) -> dict[str, Any]:
    """Return the members that make asv find the declared phases of a class, and no others."""
    stand_in = cache(partial(StandIn, declaration, definition))

    def new(cls: type, *arguments: Any, **axes: Any) -> Any:
        # asv would run the class's `setup` and the user's own methods in its own process.
        if internals.is_asv(inspect.currentframe()):
            return stand_in()
        return object.__new__(cls)

    members: dict[str, Any] = {"__new__": staticmethod(new)}
    for name, phase in phases.BY_METHOD.items():
        ordinary = getattr(definition, name, getattr(Phases, name))
        members[name] = _shown_to_asv(ordinary, phase in declaration.phases)
    return members
