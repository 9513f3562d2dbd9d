"""What measuring needs from a started framework: place, compile, wait and count."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module, util
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Blame, Lacking, ProofFailed, Unsupported
from ..model.trees import Array, Tree, is_tensor, map_arrays
from .backend import Backend
from .inspector import Inspector

Positions = tuple[int, ...]


class Counts(NamedTuple):
    compiled: int = 0
    cache_hits: int = 0  # programs loaded from the disk cache
    fallbacks: int = 0  # work done outside the mode that was asked for

    def since(self, earlier: "Counts") -> "Counts":
        return Counts(*(now - then for now, then in zip(self, earlier, strict=True)))


class Traced(NamedTuple):
    operations: int
    constants: list[Array]  # on the host


def require(module: str) -> Any:
    if not util.find_spec(package := module.partition(".")[0]):
        reason = f"{package} is not installed in the environment that is measured"
        raise Lacking(reason, Blame.ABSENT)
    return import_module(module)


def require_waitable(array: Array, *packages: str) -> bool:
    """For the caller's own process, where an array of any framework can turn up."""
    package = type(array).__module__.partition(".")[0]
    if is_tensor(array) and array.is_cpu:
        return True
    if hasattr(array, "__dlpack__") and package not in ("numpy", *packages):
        raise ProofFailed(
            f"the function returns a {package} array, and its work cannot be waited for here. "
            "Import JAX before timing a function that uses it. For another framework, return "
            "NumPy arrays, or declare a workload"
        )
    return True


def tensors_to_numpy(tree: Tree) -> Tree:
    def convert(tensor: Array) -> Array:
        # NumPy has no bfloat16.
        return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy(force=True)

    return map_arrays(lambda array: convert(array) if is_tensor(array) else array, tree)


class Runtime(ABC):
    device_name = "cpu"
    caveat = ""  # what `doctor` should point out
    facts: dict[str, Any] = {}  # what each result should record besides
    # Whether the workload's own imports come first, so that they can configure the framework.
    starts_after_imports = False

    @classmethod  # noqa: B027 - most need nothing
    def before_imports(cls, backend: Backend) -> None:
        """Set what the framework must find if the workload's imports load it."""

    def __init__(self, backend: Backend, cache: Path) -> None:
        """Imports and starts the framework, with `cache` as its only disk cache."""
        self.backend = backend

    def compile(self, function: Callable[..., Tree], static: Positions, donate: Positions) -> Any:
        """Asked only of a mode that compiles whole functions."""
        raise NotImplementedError

    @abstractmethod
    def to_device(self, tree: Tree) -> Tree: ...

    @abstractmethod
    def to_host(self, tree: Tree) -> Tree: ...

    @abstractmethod
    def wait(self, tree: Tree) -> None:
        """Return once every array in the tree is computed."""

    @abstractmethod
    def is_ready(self, array: Array) -> bool: ...

    @abstractmethod
    def is_on_device(self, array: Array) -> bool: ...

    def waiter(self, example: Tree) -> Callable[[Tree], object]:
        """The cheapest `wait` for trees like this one, as it runs inside the clock."""
        return self.wait

    def counts(self) -> Counts:
        return Counts()

    def notes(self) -> list[str]:
        """What a reader of the figures should know, once the program has run."""
        return []

    def inspector(self) -> Inspector:
        return Inspector()

    def cache_misses(self) -> AbstractContextManager[list[str]]:
        """Collects the framework's own account of each function that it traces again."""
        return nullcontext([])

    def is_donated(self, array: Array) -> bool:
        return False

    def allow_64_bits(self) -> bool:
        """Keep 64-bit inputs as they are. Returns whether that changed a setting."""
        return False

    def removed_work(self, function: Any, arguments: tuple[Tree, ...]) -> str:
        """Return what the compiler did with the function's work, if it left next to none.

        It raises `Unsupported` where work could have been removed and that cannot be seen.
        """
        return ""

    def traced(self, function: Any, arguments: tuple[Tree, ...]) -> Traced:
        raise Unsupported(f"{self.backend.framework} does not show what it traced")

    def watch_programs(self) -> None:  # noqa: B027 - only for `removed_work`
        """Keep what is compiled from now on, since the first call is about to be made."""

    def stop_watching_programs(self) -> None:  # noqa: B027
        """The first call has been made."""

    def claim_cache(self) -> None:  # noqa: B027 - only where code can name another
        """Make the cell's folder the disk cache again."""

    def why_uncached(self) -> str:
        """Return why the framework never keeps the program on disk, if that is known."""
        return ""

    def remedy(self, error: Exception, function: Any, arguments: tuple[Tree, ...]) -> str:
        """For an error from a first call that the framework's own message does not help with."""
        return ""

    def lowerer(self, function: Any) -> Callable[..., Any] | None:
        """What traces and lowers the function without running it, if anything can."""
        return None

    def forget(self) -> None:  # noqa: B027 - only for a backend that can_forget
        """Drop everything traced or compiled that is held in memory."""

    def use_disk_cache(self, enabled: bool) -> None:  # noqa: B027 - as for forget
        """Switch the cell's disk cache, which starts on."""

    def peak_device_memory(self) -> int:
        raise Unsupported(f"{self.backend.framework} does not report its peak device memory")
