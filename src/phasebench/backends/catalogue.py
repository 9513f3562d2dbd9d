"""Every framework and backend, ours and other packages'. Importing it loads no framework."""

from importlib import metadata

from .framework import Framework
from .jax import JAX
from .nabla import NABLA
from .nabla25 import NABLA25
from .numpy import NUMPY, SCIPY
from .torch import TORCH

GROUP = "phasebench.backends"
FRAMEWORKS = {each.name: each for each in (NUMPY, SCIPY, JAX, NABLA, NABLA25, TORCH)}
BUILT_IN = frozenset(FRAMEWORKS)
PLUG_INS: list[metadata.EntryPoint] = []
REFUSED: dict[str, str] = {}  # plug-ins, each with the reason


def _register(framework: object) -> None:
    if not isinstance(framework, Framework):
        raise TypeError(f"it names a {type(framework).__name__}, and not a Framework")
    taken = {*FRAMEWORKS, *(b.name for each in FRAMEWORKS.values() for b in each.backends)}
    if clash := taken & {framework.name, *(backend.name for backend in framework.backends)}:
        raise ValueError(f"the name {min(clash)} is taken")
    if any(backend.framework != framework.name for backend in framework.backends):
        raise ValueError(f"each of its backends must have the framework {framework.name!r}")
    FRAMEWORKS[framework.name] = framework


for _entry in sorted(metadata.entry_points(group=GROUP), key=lambda entry: entry.name):
    try:
        _register(_entry.load())
        PLUG_INS.append(_entry)
    except Exception as _error:
        REFUSED[_entry.value] = f"{type(_error).__name__}: {_error}"

_ALL = (backend for framework in FRAMEWORKS.values() for backend in framework.backends)
BACKENDS = {backend.name: backend for backend in sorted(_ALL, key=lambda b: b.device != "cpu")}
FOR_ABSENT_GPUS = [name for name, backend in BACKENDS.items() if not backend.executes]
PACKAGES = {p.name: (framework, p) for framework in FRAMEWORKS.values() for p in framework.packages}
