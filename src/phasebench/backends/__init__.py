"""The catalogue of backends, from a file per framework. Importing it loads no framework."""

from .backend import Backend
from .jax import JAX
from .nabla import NABLA
from .numpy import NUMPY, SCIPY

__all__ = ["BACKENDS", "FRAMEWORKS", "Backend"]

FRAMEWORKS = {framework.name: framework for framework in (NUMPY, SCIPY, JAX, NABLA)}
_ALL = (backend for framework in FRAMEWORKS.values() for backend in framework.backends)
BACKENDS = {backend.name: backend for backend in sorted(_ALL, key=lambda b: b.device != "cpu")}
