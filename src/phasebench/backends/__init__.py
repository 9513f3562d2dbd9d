"""The catalogue of backends. Importing it loads no framework."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .runtime import Runtime


@dataclass(frozen=True)
class Backend:
    name: str
    framework: str
    mode: str = "eager"
    device: str = "cpu"

    @property
    def compiles(self) -> bool:
        return self.framework in ("jax", "nabla")

    @property
    def can_forget(self) -> bool:
        """Whether one process can take more than one cold sample."""
        return self.framework == "jax"

    def start(self, cache: Path) -> "Runtime":
        """Import and start the framework, with `cache` as its only disk cache."""
        module = import_module(f".{self.framework if self.compiles else 'host'}_runtime", __name__)
        runtime: Runtime = module.start(self, cache)
        return runtime


BACKENDS = {
    backend.name: backend
    for backend in (
        Backend("numpy", "numpy"),
        Backend("scipy", "scipy"),
        Backend("jax-eager", "jax"),
        Backend("jax-jit", "jax", "compiled"),
        Backend("nabla-eager", "nabla"),
        Backend("nabla-eager-graph", "nabla", "eager-graph"),
        Backend("nabla-compile", "nabla", "compiled"),
        Backend("jax-eager-gpu", "jax", "eager", "gpu"),
        Backend("jax-jit-gpu", "jax", "compiled", "gpu"),
        Backend("nabla-compile-gpu", "nabla", "compiled", "gpu"),
    )
}
FRAMEWORKS = {backend.framework for backend in BACKENDS.values()}
