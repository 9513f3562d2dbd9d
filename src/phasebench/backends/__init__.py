"""A file per framework. The names here are what a backend from another package is made of."""

from .backend import Backend
from .framework import Framework
from .numpy import HostRuntime
from .runtime import Counts, Runtime

__all__ = ["Backend", "Counts", "Framework", "HostRuntime", "Runtime"]
