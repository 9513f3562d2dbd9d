"""From what size does JAX beat NumPy?"""

from phasebench import Backend, Phases, benchmark

from . import FULL_PRECISION, JAX, JAX_GPU, TORCH


def _profile(backend: Backend, n: int, dtype: str, data: str) -> str:
    if n > 1000:
        return "full"
    eager = backend.compiles and not backend.compiles_functions
    return "quick" if (dtype, data) == ("float32", "device") and not eager else "standard"


@benchmark(
    workload="phasebench_suite.eigh:Eigh",
    env=FULL_PRECISION,
    backends=["numpy", "scipy", *JAX, *TORCH, *JAX_GPU],
    n=[10, 30, 100, 300, 1000, 3000, 10000],
    dtype=["float32", "float64"],
    data=["device", "host"],
    profile=_profile,
    extra_phases=["transfer", "generate", "first_call"],
)
class Eigh(Phases):
    """Eigenvalues and eigenvectors of a symmetric matrix of n rows. nabla has no eigh.

    time_setup: drawing the matrix with NumPy, and placing it on the device.
    time_compile: tracing and compiling eigh for that shape, with empty caches.
    time_steady: one warm eigh. With the data "host", that includes the trip there and back.
    """

    version = "1"
