"""From what size does JAX beat NumPy?"""

from phasebench import Backend, benchmark

from . import FULL_PRECISION, JAX, JAX_GPU, TORCH


def _profile(backend: Backend, n: int, dtype: str, data: str) -> str:
    if n > 1000:
        return "full"
    eager = backend.compiles and not backend.compiles_functions
    return "quick" if (dtype, data) == ("float32", "device") and not eager else "standard"


@benchmark(
    workload="phasebench_suite.eigh:Eigh",
    env=FULL_PRECISION,
    backends=["numpy", "scipy", *JAX, *TORCH, *JAX_GPU, "nabla-compile"],
    n=[10, 30, 100, 300, 1000, 3000, 10000],
    dtype=["float32", "float64"],
    data=["device", "host"],
    profile=_profile,
    exclude=lambda backend, **_: backend.framework == "nabla" and "nabla has no eigh",
    extra_phases=["transfer", "generate", "first_call"],
)
class Eigh:
    version = "1"
