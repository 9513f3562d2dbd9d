"""Declares the benchmarks that a project has already. It runs in the process that lists them."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import util
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any

from ..asv.internals import described, plain_benchmarks
from ..methods import Phases
from ..model import phases
from ..model.attributes import Attributes
from ..model.cell import Cell
from ..model.declaration import Declaration
from ..model.existing import SETUP_CACHE, ExistingCell, literal, public_params
from ..model.phases import Phase
from ..model.redaction import public_name
from ..model.source import digest_of
from ..model.task import code_digest

# What asv, pytest and unittest call before a benchmark.
SET_UPS = (
    *("__init__", "setup", "setup_cache", "setUp", "setUpClass"),
    *("setup_method", "setup_class", "setup_function", "setup_module"),
)


@dataclass(frozen=True, eq=False)
class ExistingDeclaration(Declaration):
    """One of asv's functions with all its parameters, or one test."""

    own_cells: Sequence[ExistingCell] = field(default=())
    skip: str = ""  # why it never runs

    @classmethod
    def of(
        cls, cells: Sequence[ExistingCell], about: Mapping[str, Any], skip: str = ""
    ) -> "ExistingDeclaration":
        """`about` is asv's description of it."""
        first = cells[0]
        measured = [first.main_phase]
        methods = {first.method(first.main_phase): about}
        is_call = first.main_phase is phases.STEADY and "timeraw_" not in first.benchmark.lower()
        if is_call and util.find_spec("jax"):
            measured.append(phases.FIRST_COMPILE)
            name = first.method(phases.FIRST_COMPILE)
            methods[name] = {**about, "name": name, "pretty_name": name}
        return cls(
            name=first.benchmark,
            folder=first.folder,
            workload=first.workload,
            version=first.version,
            declared_backends=(),
            axes={},
            declared_phases=measured,
            profile=str,
            exclude=str,
            env={},
            agree=(),
            optional=frozenset(),
            owner=first.owner,
            attributes=first.attributes,
            title=first.title,
            expected_seconds={},
            digest=first.code,
            methods=methods,
            own_cells=cells,
            skip=skip,
        )

    def cells(self) -> Iterator[Cell]:
        return (replace(cell, digest=self.digest) for cell in self.own_cells)

    def catalogue(self) -> dict[str, Any]:
        return dict(self.methods)

    def profile_of(self, cell: Cell) -> str:
        return "quick"

    def obstacle(self, cell: Cell, phase: Phase) -> str | None:
        return self.skip or None


def _timeouts(benchmark: Any, default: float) -> dict[str, Attributes]:
    """As under asv, its set-up is held to the same limit, unless `setup_cache` has its own."""
    own, of_cache = float(benchmark.timeout or default), float(benchmark.setup_cache_timeout or 0)
    limits = {"": own + of_cache if own else 0, phases.STEADY.name: own, SETUP_CACHE: of_cache}
    return {name: Attributes(timeout=seconds) for name, seconds in limits.items()}


def _code_of(benchmark: Any, module: ModuleType, folder: Path) -> str:
    function, instance = benchmark.func, getattr(benchmark.func, "__self__", None)
    set_ups = [getattr(module, name) for name in SET_UPS if hasattr(module, name)]
    set_ups += [getattr(function, name) for name in SET_UPS if hasattr(function, name)]
    names = [getattr(function, "__name__", ""), *SET_UPS]
    return code_digest(
        folder, folder, None if instance is None else type(instance), names, [function, *set_ups]
    )


def declared_for_asv(
    module: ModuleType, folder: Path, timeout: float
) -> Iterator[ExistingDeclaration]:
    for benchmark in plain_benchmarks(module, left_out=Phases):
        benchmark.params = public_params(benchmark.params)
        benchmark.param_names = list(map(public_name, benchmark.param_names))
        benchmark.unit = public_name(str(benchmark.unit))
        code = _code_of(benchmark, module, folder)
        cells = [
            ExistingCell(
                benchmark=benchmark.name,
                workload=module.__name__,
                version=benchmark.version,
                backend_name="",
                axes=tuple(zip(benchmark.param_names, map(literal, reprs), strict=True)),
                folder=str(folder),
                owner=module.__name__,
                attributes=_timeouts(benchmark, timeout),
                reprs=reprs,
                unit=benchmark.unit,
                code=code,
            )
            for reprs in product(*benchmark.params)
        ]
        if cells:
            yield ExistingDeclaration.of(cells, described(benchmark))


def declared_test(
    name: str, test: Any, root: Path, folder: Path, arguments: Sequence[str]
) -> ExistingDeclaration:
    from _pytest.skipping import evaluate_skip_marks

    code = ""
    with suppress(OSError, TypeError, AttributeError):
        code = inspect.getsource(test.function)
    fixtures = [each.func for own in test._fixtureinfo.name2fixturedefs.values() for each in own]
    members = [test.originalname, *SET_UPS, *test.fixturenames]
    fixtures += [getattr(test.module, each) for each in SET_UPS if hasattr(test.module, each)]
    module = ".".join(Path(test.nodeid.partition("::")[0]).with_suffix("").parts)
    cell = ExistingCell(
        benchmark=name,
        workload=module,
        version=digest_of(code),
        backend_name="",
        axes=(),
        folder=str(folder),
        owner=module,
        code=code_digest(root, folder, test.cls, members, [test.function, *fixtures]),
        pytest_root=str(root),
        pytest_arguments=tuple(arguments),
    )
    about = {"name": cell.method(phases.STEADY), "type": "time", "unit": "seconds", "code": ""}
    about |= {"version": cell.version}
    skip = evaluate_skip_marks(test)
    reason = f"pytest skips it: {skip.reason}"[:200] if skip else ""
    return ExistingDeclaration.of([cell], {**about, "params": [], "param_names": []}, reason)
