"""Why does stacking many tensors take a minute?"""

from phasebench import Backend, Phases, benchmark

from . import EVERY_MODE


def _profile(backend: Backend, count: int, strategy: str) -> str:
    if backend.framework == "nabla":
        # Every nabla graph is a long compile.
        if not backend.compiles_functions or count not in (10, 100):
            return "full"
        if (count, strategy) == (100, "concatenate"):
            # Its compile needs over 20 GiB.
            return "full"
        return "quick" if count == 100 and strategy in ("device", "host") else "standard"
    # The cliff needs the largest of these, and one backend that compiles is enough to show it.
    counts = (100, 300, 1000, 3000) if backend.name in ("numpy", "jax-jit") else (100, 300)
    if count in counts and strategy in ("device", "host"):
        return "quick"
    return "full" if count > 1000 else "standard"


@benchmark(
    workload="phasebench_suite.stacking:Stack",
    backends=EVERY_MODE,
    count=[10, 100, 300, 1000, 3000, 10000],
    strategy=["device", "host", "chunked", "concatenate"],
    profile=_profile,
    extra_phases=["new_length"],
)
class Stack(Phases):
    """Stacking many vectors into one array.

    time_setup: drawing the vectors, and placing them on the device unless the strategy is "host".
    time_compile: tracing and compiling a program with that many arguments, with empty caches.
    time_steady: one warm stack.
    """

    version = "1"
    expected_seconds = {"jax": 5, "nabla": 10}
