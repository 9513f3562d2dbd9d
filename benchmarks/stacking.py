"""Why does stacking many tensors take a minute?"""

from phasebench.backends import BACKENDS
from phasebench.measure import phases
from phasebench.measure.benchmark import Benchmark


class Stack(Benchmark):
    workload = "phasebench_suite.stacking:Stack"
    version = "1"
    backends = [name for name in BACKENDS if name != "scipy"]
    axes = {
        "count": [10, 100, 300, 1000, 3000, 10000],
        "strategy": ["device", "host", "chunked", "concatenate"],
    }
    phases = (*phases.COMMON, phases.NEW_LENGTH)

    @staticmethod
    def profile(backend: str, count: int, strategy: str) -> str:
        if backend.startswith("nabla"):
            # Every nabla graph is a long compile.
            if "compile" not in backend or count not in (10, 100):
                return "full"
            if (count, strategy) == (100, "concatenate"):
                # Its compile needs over 20 GiB.
                return "full"
            return "quick" if count == 100 and strategy in ("device", "host") else "standard"
        if count > 1000:
            return "full"
        sampled = count in (100, 300) and strategy in ("device", "host")
        return "quick" if sampled else "standard"
