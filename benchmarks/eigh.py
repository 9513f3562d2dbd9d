"""From what size does JAX beat NumPy?"""

from phasebench.backends import BACKENDS
from phasebench.measure import phases
from phasebench.measure.benchmark import Benchmark


class Eigh(Benchmark):
    workload = "phasebench_suite.eigh:Eigh"
    version = "1"
    backends = [name for name in BACKENDS if not name.startswith("nabla")] + ["nabla-compile"]
    axes = {
        "n": [10, 30, 100, 300, 1000, 3000, 10000],
        "dtype": ["float32", "float64"],
        "data": ["device", "host"],
    }
    phases = (*phases.COMMON, phases.TRANSFER, phases.GENERATE, phases.FIRST_CALL)

    @staticmethod
    def profile(backend: str, n: int, dtype: str, data: str) -> str:
        if n > 1000:
            return "full"
        sweep = (dtype, data) == ("float32", "device") and "eager" not in backend
        return "quick" if sweep else "standard"

    @staticmethod
    def exclusion(backend: str, n: int, dtype: str, data: str) -> str | None:
        return "nabla has no eigh" if backend.startswith("nabla") else None
