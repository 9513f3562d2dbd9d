"""The base of every asv class. A subclass says which cells exist, and inherits the measuring."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

from ..errors import UserError
from . import phases as catalogue
from .cell import Cell, Value
from .host import may_have_gpu
from .methods import asv_method
from .phases import Phase
from .settings import Settings


class Benchmark:
    # "module:Class", looked up in the commit that is measured, so nothing here imports the suite.
    workload: ClassVar[str] = ""
    # The workload itself, where `@benchmark` made this class from it.
    definition: ClassVar[type | None] = None
    # The workload's. asv starts a new series when it changes.
    version: ClassVar[str]
    backends: ClassVar[Sequence[str]]
    # Values may be added. A new axis would orphan all history.
    axes: ClassVar[dict[str, Sequence[Value]]] = {}
    phases: ClassVar[Sequence[Phase]] = catalogue.COMMON

    params: ClassVar[list[list[Value]]]
    param_names: ClassVar[list[str]]

    def __init_subclass__(cls) -> None:
        try:
            settings = Settings.read()
        except UserError as error:
            raise SystemExit(f"phasebench: {error}") from None
        cls.params = [list(values) for values in (cls.backends, *cls.axes.values())]
        cls.param_names = ["backend", *cls.axes]
        for phase in cls.phases:
            setattr(cls, phase.method, asv_method(cls, phase, settings))

    @staticmethod
    def profile(*params: Any) -> str:
        """The smallest profile that runs the cell with these parameters."""
        return "quick"

    @staticmethod
    def exclusion(*params: Any) -> str | None:
        """Why there is no such cell, if there is none."""
        return None

    @classmethod
    def cell(cls, backend: Any, *values: Value) -> Cell:
        name = ".".join([*cls.__module__.split(".")[1:], cls.__name__])
        root = Path(inspect.getfile(cls)).parents[cls.__module__.count(".")]
        axes = tuple(zip(cls.axes, values, strict=True))
        return Cell(name, cls.workload, cls.version, backend, axes, str(root))

    @classmethod
    def cells(cls) -> Iterator[Cell]:
        return (cls.cell(*params) for params in product(*cls.params))

    @classmethod
    def obstacle(cls, cell: Cell, phase: Phase) -> str | None:
        """Why this phase is skipped in every profile, where that is known without a worker."""
        if reason := cls.exclusion(*cell.params.values()):
            return reason
        if cell.backend.device == "gpu" and not may_have_gpu():
            return "this machine has no GPU"
        return None if phase.applies(cell.backend) else phase.otherwise
