"""What does compiling a training step buy?"""

from phasebench.backends import BACKENDS
from phasebench.measure import phases
from phasebench.measure.benchmark import Benchmark

_BACKENDS = [name for name in BACKENDS if name != "scipy"]


class DeepMLP(Benchmark):
    workload = "phasebench_suite.mlp_deep:DeepMLP"
    version = "1"
    backends = _BACKENDS


class WideMLP(Benchmark):
    workload = "phasebench_suite.mlp_wide:WideMLP"
    version = "1"
    backends = _BACKENDS
    phases = (*phases.COMMON, phases.WHOLE_RUN)

    @staticmethod
    def profile(backend: str) -> str:
        return "standard"
